package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/api"
)

// follow shows a run's progress until it is done or awaits approval, and returns it as it then is.
func (s *session) follow(ctx context.Context, runID string) (run api.Run, err error) {
	p := progress{session: s, width: width(s.notes)}
	defer p.erase()
	for update, err := range s.Follow(ctx, runID, 0) {
		if p.erase(); err != nil {
			return run, s.lose(runID, err)
		}
		if update.Line != nil {
			p.showLine(*update.Line)
		} else if run = *update.Run; run.Done || run.Status == api.RunStatusAwaitingApproval {
			break
		} else {
			p.showRun(run)
		}
		p.draw()
	}
	return run, nil
}

// lose says that the error ends only the following.
func (s *session) lose(id string, err error) error {
	s.say(notable, "%s goes on without this command.", id)
	return err
}

// progress prints a line for each resource, and on a terminal keeps those under way in a last line.
type progress struct {
	*session

	width    int
	drawn    bool
	underWay []string
}

func (p *progress) showRun(run api.Run) {
	switch {
	case run.WaitingReason != "":
		p.say(faint, "%s", run.WaitingReason)
	case run.Status == api.RunStatusApplying:
		p.say(faint, "%s (%s)", run.Message, summarise(run.Changes))
	default:
		p.say(faint, "%s", run.Message)
	}
}

func (p *progress) showLine(line api.LogLine) {
	switch step := line.Step; {
	case step != nil && step.Stage == api.StageBegun:
		if p.underWay = append(p.underWay, step.Address); p.width == 0 {
			p.say(unstyled, "  … %s", line.Text)
		}
	case step != nil:
		p.underWay = slices.DeleteFunc(p.underWay, func(address string) bool { return address == step.Address })
		if step.Stage == api.StageFinished {
			p.say(good, "  ✓ %s", line.Text)
		} else {
			p.say(bad, "  ✗ %s", line.Text)
		}
	case line.Level == "error":
		p.say(bad, "%s", line.Text)
	case line.Level == "warn":
		p.say(notable, "%s", line.Text)
	}
}

func (p *progress) draw() {
	if p.drawn = p.width > 0 && len(p.underWay) > 0; p.drawn {
		fmt.Fprint(p.notes, unstyled.MaxWidth(p.width-1).Inline(true).Render(plain("  … "+strings.Join(p.underWay, ", "))))
	}
}

func (p *progress) erase() {
	if p.drawn {
		fmt.Fprint(p.notes, "\r\x1b[K")
		p.drawn = false
	}
}

// conclude says how a followed run stands and what comes next, and returns its exit code.
func (s *session) conclude(ctx context.Context, run api.Run) error {
	reads := run.Preview || run.Action == api.ActionDrift || run.Action == api.ActionRefresh
	if run.Status == api.RunStatusAwaitingApproval || reads && run.Status == api.RunStatusSucceeded {
		s.showAsked(run)
		plan, err := s.showPlan(ctx, run)
		if err != nil {
			return err
		}
		s.say(unstyled, "")
		if run.Preview && plan.Refusal != "" {
			s.say(bad, "%s", run.Message)
			return Exit(ExitFailed)
		}
	}
	if run.Status == api.RunStatusAwaitingApproval {
		s.say(notable, "%s", run.Message)
		s.say(unstyled, "  stackyard run approve %s --digest %s\n  stackyard run reject %s", run.ID, run.PlanDigest, run.ID)
		return Exit(ExitAwaitingApproval)
	}
	if run.Status != api.RunStatusSucceeded {
		s.say(bad, "%s", run.Message)
		s.showLeftovers(run)
		return Exit(ExitFailed)
	}
	s.say(good, "%s", run.Message)
	if run.Action == api.ActionDrift {
		found, err := s.GetStackWithResponse(ctx, run.StackID)
		if err == nil && found.JSON200.Drift.Status == api.DriftStatusDrifted {
			err = Exit(ExitDrifted)
		}
		return err
	}
	if s.json || reads {
		return nil
	}
	outputs, err := s.GetOutputsWithResponse(ctx, run.StackID, nil)
	if err == nil {
		s.showValues("Outputs", outputs.JSON200.Outputs)
	}
	return err
}

// await follows a run that a command has started or approved, and prints it as the command's result.
func (s *session) await(ctx context.Context, run api.Run, noWait bool) (err error) {
	var outcome error
	if !noWait {
		if run, err = s.follow(ctx, run.ID); err != nil {
			return err
		}
		outcome = s.conclude(ctx, run)
	}
	if err := s.result(run, func() {}); err != nil {
		return err
	}
	return outcome
}

// awaitStack is await for a command whose result is the run's stack.
func (s *session) awaitStack(ctx context.Context, stack *api.Stack, noWait bool) error {
	if noWait {
		return s.result(stack, func() {})
	}
	run, err := s.follow(ctx, stack.Run.ID)
	if err != nil {
		return err
	}
	outcome := s.conclude(ctx, run)
	latest, err := s.GetStackWithResponse(ctx, stack.ID)
	if err != nil {
		return err
	}
	return cmp.Or(s.result(latest.JSON200, func() {}), outcome)
}
