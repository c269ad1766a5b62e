package portal

import (
	"cmp"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store/db"
)

// maxLines is how much of a log's end a page shows.
const maxLines = 1000

// A report is all that a run's page shows.
type report struct {
	stack.Run

	stack    stack.Stack
	review   plan.Review
	digest   string // of the review; empty while there is no plan
	lines    []record.Line
	stages   map[string]engine.Stage // by stageID
	outputs  stack.Outputs
	affected stack.Dependents
	// whyNotApprove says why the person cannot approve the plan that waits, or is "".
	whyNotApprove string
}

func (s *Server) runPage(v *visit) (_ view, err error) {
	ctx, r := v.Context(), report{stages: map[string]engine.Stage{}}
	for progress, err := range s.Stacks.Log(ctx, v.actor, v.param("id"), 0, false) {
		if err != nil {
			return nil, err
		}
		for _, line := range progress.Lines {
			if line.Step != nil {
				r.stages[stageID(line.RunID, line.Step.Address)] = line.Step.Stage
			}
		}
		r.Run, r.lines = progress.Run, append(r.lines[max(0, len(r.lines)-maxLines):], progress.Lines...)
	}
	r.lines = r.lines[max(0, len(r.lines)-maxLines):]
	if r.review, r.digest, err = s.Stacks.Plan(ctx, v.actor, r.ID); err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	for i := range r.review.Resources {
		r.review.Resources[i].Claim.Conflict = v.named(r.review.Resources[i].Claim.Conflict)
	}
	r.affected, err = s.Stacks.AffectedDependents(ctx, v.actor, r.ID, r.review)
	if err != nil {
		return nil, err
	}
	if r.Status == lifecycle.AwaitingApproval {
		refusal := s.Stacks.CheckMayApprove(ctx, v.actor, r.ID)
		if f, isFault := errors.AsType[*fault.Error](refusal); isFault {
			r.whyNotApprove = f.Message
		} else if refusal != nil {
			return nil, refusal
		}
	}
	r.stack, err = s.findStack(v, r.StackID)
	if fault.Is(err, fault.NotFound) && r.MovesTo != "" { // it has yet to arrive where the person can see it
		r.stack, err = stack.Stack{ID: r.StackID, Name: r.StackName, Workspace: r.Workspace}, nil
	}
	if err == nil && r.isLatest() && r.Status == lifecycle.Succeeded && r.Action != lifecycle.Drift {
		r.outputs, err = s.Stacks.Outputs(ctx, v.actor, r.StackID, false)
	}
	return runView(v, r), err
}

func (r report) isLatest() bool { return r.stack.Run.ID == r.ID }

func (r report) tone() string {
	if r.Action == lifecycle.Drift && len(r.review.Drift) > 0 {
		return toneOf("drifted")
	}
	if r.Preview && r.review.Refusal() != "" {
		return toneOf("failed")
	}
	return toneOf(string(r.Status))
}

func (r report) lastLine() int32 {
	if len(r.lines) == 0 {
		return 0
	}
	return r.lines[len(r.lines)-1].Number
}

// retry is the action that takes up where a run that went wrong left off.
func (r report) retry() lifecycle.Action {
	if r.Action == lifecycle.Create {
		return lifecycle.Update
	}
	return r.Action
}

func (s *Server) downloadLog(v *visit) (view, error) {
	text, err := s.Stacks.LogText(v.Context(), v.actor, v.param("id"), 0)
	if err != nil {
		return nil, err
	}
	return v.download(v.param("id")+".log", "text/plain; charset=utf-8", text)
}

func (s *Server) downloadDebugLog(v *visit) (view, error) {
	text, err := s.Stacks.DebugLog(v.Context(), v.actor, v.param("id"))
	if err != nil {
		return nil, err
	}
	return v.download(v.param("id")+".debug.log", "text/plain; charset=utf-8", text)
}

func (s *Server) approve(v *visit) (string, error) {
	run, err := s.Stacks.Approve(v.Context(), v.actor, v.param("id"), v.verdict())
	return "/runs/" + run.ID, err
}

func (v *visit) verdict() stack.Verdict {
	return stack.Verdict{Digest: v.text("digest"), Comment: v.text("comment")}
}

func (s *Server) reject(v *visit) (string, error) {
	run, err := s.Stacks.Reject(v.Context(), v.actor, v.param("id"), v.verdict())
	return "/runs/" + run.ID, err
}

func (s *Server) cancel(v *visit) (string, error) {
	run, err := s.Stacks.GetRun(v.Context(), v.actor, v.param("id"))
	if err != nil {
		return "", err
	}
	if run.Applied && !run.Done() {
		const text = "The run is applying its plan. To cancel it now leaves the stack half changed, until someone tries again or destroys it."
		if err := v.ask(question{id: "cancel", text: text, yes: "Cancel the apply", back: "/runs/" + run.ID}); err != nil {
			return "", err
		}
	}
	run, err = s.Stacks.Cancel(v.Context(), v.actor, v.param("id"), false)
	return "/runs/" + run.ID, err
}

func (s *Server) runsPage(v *visit) (_ view, err error) {
	query := v.query("workspace", "status", "action")
	status, statusErr := chosen(v, "status", db.AllRunStatusValues())
	filter := stack.RunFilter{Workspace: v.text("workspace"), Status: lifecycle.RunStatus(status), Action: lifecycle.Action(v.text("action"))}
	filter.Since, filter.Until, err = v.period(query)
	if err := cmp.Or(statusErr, err); err != nil {
		return nil, err
	}
	runs, err := s.Stacks.SearchRuns(v.Context(), v.actor, filter, v.page())
	return runsView(v, runs, query), err
}
