package lifecycle

import (
	"cmp"
	"time"

	"github.com/stackyard/stackyard/internal/seal"
)

// A RunDraft describes a run that is yet to be made.
type RunDraft struct {
	Action  Action
	Mode    Mode
	Trigger Trigger
	Version string
	Inputs  seal.Values
	Options Options

	// HasComponents is set if the version has components or manifest outputs, or the stack still has any.
	HasComponents bool

	// KeepsCurrent is set if the stack's current run awaits approval, or has not succeeded. A run that only reads must not hide that one.
	KeepsCurrent bool

	WorkspaceID string // of a move; by default the stack's
	BatchID     string

	RequestedBy   string
	RequestedFor  string
	PreapprovedBy string

	Parent  *Run   // the run that coordinates it, from which it takes its mode, trigger and requester
	Address string // of its component within the parent's stack; empty for that stack's own module
}

// IsSecondary reports whether the run will be no stack's current run.
func (d RunDraft) IsSecondary() bool {
	if d.Parent != nil {
		return d.Address == "" || d.Parent.OnlyReads()
	}
	if d.Action.Traits().OnlyReads {
		return d.Trigger == BySchedule || d.KeepsCurrent
	}
	return d.Mode == Preview
}

// NewRun returns a stack's next run. Unless that is secondary, it becomes the current one, so the last must have ended.
func NewRun(stack *Stack, id string, d RunDraft, now time.Time) *Run {
	run := &Run{
		TenantID:      stack.TenantID,
		ID:            id,
		StackID:       stack.ID,
		WorkspaceID:   cmp.Or(d.WorkspaceID, stack.WorkspaceID),
		BatchID:       d.BatchID,
		Action:        d.Action,
		Mode:          d.Mode,
		Trigger:       d.Trigger,
		Version:       d.Version,
		Inputs:        d.Inputs,
		Options:       d.Options,
		Secondary:     d.IsSecondary(),
		Status:        Queued,
		Message:       "Waiting for a worker.",
		StackWas:      stack.Status,
		RequestedBy:   d.RequestedBy,
		RequestedFor:  d.RequestedFor,
		PreapprovedBy: d.PreapprovedBy,
		CreatedAt:     now,
		QueuedAt:      now,
	}
	before := stack.Inputs
	if d.Action == Create {
		before = nil
	}
	run.Options.Asked.Changes = InputChanges(before, d.Inputs, before.Differing(d.Inputs))
	if d.Parent != nil {
		run.placeUnder(d.Parent, d.Address)
	}
	if d.HasComponents && run.Place != OwnModule && d.Action.Traits().NeedsEngine {
		run.Coordinates = true
		run.Status = Coordinating
		run.Message = "Waiting on components."
	}
	if d.Action == Create {
		run.StackWas = StackFailed // if the first run never applies, what is left is a stack that failed
	}
	if stack.RunID == "" { // the stack of a preview has no other
		stack.RunID = id
	}
	if run.Secondary {
		return run
	}
	stack.RunID = id
	stack.Status = stackStatusDuring(run)
	if d.Action == Destroy && run.Place == Root { // beneath a user's run, the planner decides when it is too late to join
		stack.Leaving = true
	}
	return run
}

func (r *Run) placeUnder(parent *Run, address string) {
	r.Place = Component
	if address == "" {
		r.Place = OwnModule
	}
	r.ParentID = parent.ID
	r.RootID = parent.TreeID()
	r.Path = JoinAddress(parent.Path, address)
	r.Mode = parent.Mode
	r.Trigger = parent.Trigger
	r.RequestedBy = parent.RequestedBy
	r.RequestedFor = parent.RequestedFor
	r.PreapprovedBy = parent.PreapprovedBy
	r.Options.RootAction = cmp.Or(parent.Options.RootAction, parent.Action)
	r.Options.Harmless = parent.Options.Harmless
	r.Options.PassFreeze = parent.Options.PassFreeze
	r.Options.Debug = parent.Options.Debug
	r.Options.Operation = parent.Options.Operation
}
