package lifecycle

import (
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/module"
)

// DependencyChanged is why a plan that was made from older outputs is dropped.
const DependencyChanged = "An output of a dependency has changed"

// IsVisibleTo reports whether a workspace's stacks may depend on this one.
func (s *Stack) IsVisibleTo(workspaceID string) bool {
	return s.WorkspaceID == workspaceID || slices.Contains(s.VisibleTo, workspaceID)
}

// WhyNoDependent says why no further stack can come to depend on this one, as the end of a sentence about it; or returns "".
func (s *Stack) WhyNoDependent(current *Run) string {
	hasOutputs := s.Status == StackReady || s.OutputsNumber() > 0 && !s.Adopting || s.ManifestOutputs != nil
	switch {
	case !s.IsLive():
		return "is destroyed"
	case s.Kind == OwnedComponent, s.Kind == SharedComponent:
		return "is a component, which lives only as long as its blueprint wants it; depend on a stack that was ordered by itself"
	case !current.IsDone() && current.Action.Traits().EndsStack:
		return "is being destroyed"
	case !hasOutputs || s.Status == StackProvisioning:
		return "has no outputs yet, because no apply of it has succeeded"
	default:
		return ""
	}
}

// FollowsDependencies reports whether a run may still take newer outputs. A tree takes them only at its root,
// and while nothing beneath that is at work, so that all its components have the same.
func (r *Run) FollowsDependencies() bool {
	if r.Place != Root || r.IsDone() || r.HasApplied() || len(r.Options.Dependencies) == 0 {
		return false
	}
	return !r.Coordinates || r.Status == AwaitingApproval
}

// PlanAgainWith gives a run that awaits approval newer outputs, and has it planned again.
func PlanAgainWith(stack *Stack, run *Run, newer module.Upstreams, now time.Time) error {
	run.Options.Dependencies = newer
	next := run.Replan(DependencyChanged)
	if run.Coordinates {
		next.Status = Coordinating
	}
	return End(stack, run, next, now)
}

// MarkOutdated notes what has changed since the stack's last apply, and reports whether any of that is news.
func (s *Stack) MarkOutdated(by []string) (isNews bool) {
	isNews = slices.ContainsFunc(by, func(value string) bool { return !slices.Contains(s.OutdatedBy, value) })
	if !slices.Equal(by, s.OutdatedBy) {
		s.OutdatedBy = by
	}
	return isNews
}
