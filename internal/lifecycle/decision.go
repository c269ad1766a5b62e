package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
)

// A Decision is one person's approval or rejection of one plan.
type Decision struct {
	Person  string    `json:"person"`
	Digest  string    `json:"digest"`
	Rejects bool      `json:"rejects,omitempty"`
	Comment string    `json:"comment,omitempty"`
	Groups  []string  `json:"groups,omitempty"` // those of the groups that policies have named which the person is in
	At      time.Time `json:"at"`
}

// A Ballot is someone's wish to approve a plan.
type Ballot struct {
	Approver access.Actor
	Comment  string
	Groups   []string // of which the plan's policies want a member's approval
}

// Approvals returns those of the run's present plan.
func (r *Run) Approvals() []Decision {
	return slices.DeleteFunc(slices.Clone(r.Decisions), func(d Decision) bool { return d.Rejects || d.Digest != r.Plan.Digest })
}

// groupsLeft returns those of the groups of which no member has approved.
func (r *Run) groupsLeft(groups []string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
		return slices.ContainsFunc(r.Approvals(), func(d Decision) bool { return slices.Contains(d.Groups, group) })
	})
}

func (b Ballot) isIn(group string) bool {
	return b.Approver.OnBehalfOf == "" && slices.Contains(b.Approver.Groups, group)
}

// CheckBallot says why an approval of the run's plan would be refused, or returns nil.
func (r *Run) CheckBallot(w Workspace, b Ballot, now time.Time) error {
	if err := r.CheckAwaitsApproval(); err != nil {
		return err
	}
	if r.PlanHasExpired(now) {
		return fault.New(fault.PlanExpired,
			"The plan expired at %s. Start the run again, and review its new plan.", r.Plan.ExpiresAt.UTC().Format(time.RFC3339))
	}
	if err := w.For(r.Options).CheckNotFrozen(); err != nil {
		return err
	}
	person := b.Approver.Person()
	isRequester := strings.EqualFold(person, r.RequestedBy) || strings.EqualFold(person, r.RequestedFor)
	if w.SeparateApprover && isRequester {
		return fault.New(fault.Forbidden, "%s requested this run, and in this workspace someone else must approve it.", person)
	}
	given := r.Approvals()
	left := r.groupsLeft(b.Groups)
	isEnough := len(given) >= w.ApprovalsRequired && len(left) == 0 // the workspace has come to ask for fewer
	if !isEnough && slices.ContainsFunc(given, func(d Decision) bool { return strings.EqualFold(d.Person, person) }) {
		return fault.New(fault.WrongStatus, "%s has approved this plan already. It waits for someone else.", person)
	}
	if len(left) > 0 && !slices.ContainsFunc(left, b.isIn) && len(given)+len(left) >= w.ApprovalsRequired {
		return fault.New(fault.Forbidden, "A policy requires approval from a member of %s, and %s is not a member.", strings.Join(left, " and one of "), person)
	}
	return nil
}

// Approve records an approval. With the last one that the plan needs, it may be applied.
func Approve(stack *Stack, run *Run, w Workspace, b Ballot, now time.Time) error {
	if err := run.CheckBallot(w, b, now); err != nil {
		return err
	}
	groups := slices.DeleteFunc(slices.Clone(b.Groups), func(group string) bool { return !b.isIn(group) })
	run.decide(Decision{Person: b.Approver.Person(), Comment: b.Comment, Groups: groups, At: now})
	var people []string
	for _, approval := range run.Approvals() {
		people = append(people, approval.Person)
	}
	approved := "Approved by " + strings.Join(people, " and ")
	if left := run.groupsLeft(b.Groups); len(left) > 0 {
		run.Message = approved + ", and waiting for a member of " + strings.Join(left, " and one of ") + "."
		return nil
	}
	if len(people) < w.ApprovalsRequired {
		run.Message = fmt.Sprintf("%s, which makes %d of the %d approvals that it needs.", approved, len(people), w.ApprovalsRequired)
		return nil
	}
	run.Plan.ApprovedBy = b.Approver.Name
	run.Plan.ApprovedFor = b.Approver.OnBehalfOf
	if run.Coordinates {
		return Advance(stack, run, Coordinating, approved+".", now)
	}
	return Advance(stack, run, Queued, approved+", and waiting for a worker.", now)
}

// Reject ends a run that awaits approval.
func Reject(stack *Stack, run *Run, person, reason string, now time.Time) error {
	message := "Rejected by " + person + run.whatStays()
	if reason != "" {
		message += " The reason: " + reason
	}
	if err := Advance(stack, run, Rejected, message, now); err != nil {
		return err
	}
	run.decide(Decision{Person: person, Rejects: true, Comment: reason, At: now})
	return nil
}

func (r *Run) decide(d Decision) {
	d.Digest = r.Plan.Digest
	r.Decisions = append(slices.Clip(r.Decisions), d)
}
