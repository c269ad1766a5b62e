package stacktx

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
)

// runAt returns the place of a sealed column in a row that is keyed by a run.
func runAt(column string, run *lifecycle.Run) seal.Place {
	return seal.At(column, run.TenantID, run.ID)
}

// storedOptions is the column runs.options.
type storedOptions struct {
	lifecycle.Options

	Expiry bool `json:"expiry,omitempty"`
	Own    bool `json:"own,omitempty"`
}

func (r Reader) openRun(row db.Run) (*lifecycle.Run, error) {
	run := &lifecycle.Run{
		TenantID:    row.TenantID,
		ID:          row.ID,
		StackID:     row.StackID,
		WorkspaceID: row.WorkspaceID,
		Action:      lifecycle.Action(row.Action),
		Version:     row.Version,
		Coordinates: row.Coordinates,
		RootID:      row.RootID,
		Path:        row.Path,
		Secondary:   row.Aside,
		Status:      statusOf(row),
		Message:     row.Message,
		StackWas:    lifecycle.StackStatus(row.StackWas),
		Stop:        lifecycle.Stop{Reason: lifecycle.StopReason(row.StopReason), By: row.CancelledBy, Force: row.CancelForced},
		Failure:     row.Failure,
		Needed:      row.Needed,
		DoneSoFar:   row.DoneSoFar,
		Plan: lifecycle.PlanSummary{
			Digest:        row.PlanDigest,
			StateNumber:   row.PlannedState,
			Denied:        row.Denied,
			NeedsApproval: row.NeedsApproval,
			ApprovedBy:    row.ApprovedBy,
			ApprovedFor:   row.ApprovedFor,
			ExpiresAt:     row.ExpiresAt,
		},
		HasLeftovers:   row.Leftovers != nil,
		RequestedBy:    row.RequestedBy,
		RequestedFor:   row.RequestedFor,
		PreapprovedBy:  row.PreapprovedBy,
		BatchID:        row.BatchID,
		Fence:          row.Fence,
		LostLeases:     row.LostLeases,
		CreatedAt:      row.CreatedAt,
		QueuedAt:       row.QueuedAt,
		ApplyStartedAt: row.ApplyStartedAt,
		FinishedAt:     row.FinishedAt,
	}
	if err := json.Unmarshal(row.Changes, &run.Plan.Changes); err != nil {
		return nil, fmt.Errorf("read the run's changes: %w", err)
	}
	if err := json.Unmarshal(row.FormerDigests, &run.FormerDigests); err != nil {
		return nil, fmt.Errorf("read the run's former digests: %w", err)
	}
	if err := json.Unmarshal(row.Approvals, &run.Decisions); err != nil {
		return nil, fmt.Errorf("read the run's approvals: %w", err)
	}
	options, err := seal.OpenJSON[storedOptions](r.keys, runAt("runs.options", run), row.Options)
	if err != nil {
		return nil, err
	}
	run.Options = options.Options
	setKinds(run, row, options)
	run.Inputs, err = seal.OpenJSON[seal.Values](r.keys, runAt("runs.inputs", run), row.Inputs)
	return run, err
}

func statusOf(row db.Run) lifecycle.RunStatus {
	switch {
	case row.Status != db.RunStatusWaiting:
		return lifecycle.RunStatus(row.Status)
	case row.Coordinates:
		return lifecycle.Coordinating
	case row.Released:
		return lifecycle.Released
	default:
		return lifecycle.Held
	}
}

func setKinds(run *lifecycle.Run, row db.Run, options storedOptions) {
	if row.Preview {
		run.Mode = lifecycle.Preview
	}
	switch {
	case row.Scheduled:
		run.Trigger = lifecycle.BySchedule
	case options.Expiry:
		run.Trigger = lifecycle.ByExpiry
	}
	if row.ParentID == nil {
		return
	}
	run.ParentID = *row.ParentID
	run.Place = lifecycle.Component
	if options.Own {
		run.Place = lifecycle.OwnModule
	}
}

func (tx *Tx) sealOptions(run *lifecycle.Run) []byte {
	options := storedOptions{Options: run.Options, Expiry: run.Trigger == lifecycle.ByExpiry, Own: run.Place == lifecycle.OwnModule}
	return tx.keys.SealJSON(runAt("runs.options", run), options)
}

func (tx *Tx) insertRun(ctx context.Context, run *lifecycle.Run) (err error) {
	var parentID *string
	if run.ParentID != "" {
		parentID = &run.ParentID
	}
	run.CreatedAt, err = tx.Queries.CreateRun(ctx, db.CreateRunParams{
		TenantID:      run.TenantID,
		ID:            run.ID,
		StackID:       run.StackID,
		WorkspaceID:   run.WorkspaceID,
		ParentID:      parentID,
		RootID:        run.RootID,
		Path:          run.Path,
		Coordinates:   run.Coordinates,
		Action:        db.RunAction(run.Action),
		Preview:       run.IsPreview(),
		Aside:         run.Secondary,
		Scheduled:     run.Trigger == lifecycle.BySchedule,
		Status:        db.RunStatus(run.Status.Shown()),
		Message:       run.Message,
		Version:       run.Version,
		Inputs:        tx.keys.SealJSON(runAt("runs.inputs", run), run.Inputs),
		Options:       tx.sealOptions(run),
		StackWas:      db.StackStatus(run.StackWas),
		RequestedBy:   run.RequestedBy,
		RequestedFor:  run.RequestedFor,
		PreapprovedBy: run.PreapprovedBy,
		BatchID:       run.BatchID,
		PassesFreeze:  run.Options.PassFreeze != "",
	})
	return err
}

func (tx *Tx) updateRun(ctx context.Context, was, run *lifecycle.Run) error {
	if !run.Options.Dependencies.Equal(was.Options.Dependencies) {
		if err := tx.Queries.SaveRunOptions(ctx, tx.sealOptions(run), run.TenantID, run.ID); err != nil {
			return err
		}
	}
	changes, _ := json.Marshal(run.Plan.Changes) // numbers and text always encode
	decisions, _ := json.Marshal(append([]lifecycle.Decision{}, run.Decisions...))
	return tx.Queries.SaveRun(ctx, db.SaveRunParams{
		TenantID:       run.TenantID,
		ID:             run.ID,
		Status:         db.RunStatus(run.Status.Shown()),
		Released:       run.Status == lifecycle.Released,
		Message:        run.Message,
		Failure:        run.Failure,
		Needed:         run.Needed,
		DoneSoFar:      run.DoneSoFar,
		Fence:          run.Fence,
		LostLeases:     run.LostLeases,
		PlanDigest:     run.Plan.Digest,
		PlannedState:   run.Plan.StateNumber,
		Changes:        changes,
		Denied:         run.Plan.Denied,
		NeedsApproval:  run.Plan.NeedsApproval,
		ApprovedBy:     run.Plan.ApprovedBy,
		ApprovedFor:    run.Plan.ApprovedFor,
		Approvals:      decisions,
		WorkspaceID:    run.WorkspaceID,
		ExpiresAt:      run.Plan.ExpiresAt,
		FormerDigests:  encodeMap(run.FormerDigests),
		StopReason:     string(run.Stop.Reason),
		CancelledBy:    run.Stop.By,
		CancelForced:   run.Stop.Force,
		QueuedAt:       run.QueuedAt,
		ApplyStartedAt: run.ApplyStartedAt,
		FinishedAt:     run.FinishedAt,
	})
}
