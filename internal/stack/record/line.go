package record

import (
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Line is a line of a run's log, with secrets masked.
type Line struct {
	Number int32        `json:"number"` // from 1, without gaps
	Time   time.Time    `json:"time"`
	Level  string       `json:"level"`
	Text   string       `json:"text"`
	Step   *engine.Step `json:"step,omitempty"`
	RunID  string       `json:"run_id,omitempty"` // in the log of a run that coordinates: the run that it comes from
}

// Masked returns the line with the mask's secrets hidden.
func (l Line) Masked(mask seal.Mask) Line {
	l.Text = mask.Apply(l.Text)
	if l.Step != nil {
		l.Step = new(maskStep(*l.Step, mask))
	}
	return l
}

func maskStep(step engine.Step, mask seal.Mask) engine.Step {
	step.Address = mask.Address(step.Address)
	step.ID = mask.Apply(step.ID)
	return step
}

// From returns the line as the log of a root has it, under the address of the component that it comes from.
func (l Line) From(run *lifecycle.Run) Line {
	l.RunID = run.ID
	if run.Path != "" {
		l.Text = run.Path + ": " + l.Text
	}
	if l.Step != nil {
		step := *l.Step
		step.Address = lifecycle.JoinAddress(run.Path, step.Address)
		l.Step = &step
	}
	return l
}
