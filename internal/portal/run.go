package portal

import (
	"cmp"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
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
	r.affected, err = s.Stacks.AffectedDependents(ctx, v.actor, r.ID, r.review)
	if err != nil {
		return nil, err
	}
	if r.stack, err = s.Stacks.Get(ctx, v.actor, r.StackID); err == nil && r.isLatest() && r.Status == lifecycle.Succeeded && r.Action != lifecycle.Drift {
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
	run, err := s.Stacks.Approve(v.Context(), v.actor, v.param("id"), v.text("digest"))
	return "/runs/" + run.ID, err
}

func (s *Server) reject(v *visit) (string, error) {
	run, err := s.Stacks.Reject(v.Context(), v.actor, v.param("id"), v.text("digest"))
	return "/runs/" + run.ID, err
}

func (s *Server) cancel(v *visit) (string, error) {
	run, err := s.Stacks.Cancel(v.Context(), v.actor, v.param("id"), false)
	return "/runs/" + run.ID, err
}

func approver(run stack.Run) string { return person(cmp.Or(run.ApprovedFor, run.ApprovedBy)) }
