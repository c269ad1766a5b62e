package stack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
)

func showRun(ctx context.Context, r stacktx.Reader, run *lifecycle.Run) (Run, error) {
	shown, err := showRuns(ctx, r, []*lifecycle.Run{run})
	if err != nil {
		return Run{}, err
	}
	return shown[0], nil
}

func showRuns(ctx context.Context, r stacktx.Reader, runs []*lifecycle.Run) ([]Run, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	ids := make([]string, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	rows, err := r.Queries.DescribeRuns(ctx, runs[0].TenantID, ids)
	if err != nil {
		return nil, fmt.Errorf("name the runs' stacks: %w", err)
	}
	names := make(map[string]db.DescribeRunsRow, len(rows))
	for _, row := range rows {
		names[row.ID] = row
	}
	shown := make([]Run, len(runs))
	for i, run := range runs {
		shown[i], err = showNamedRun(ctx, r, run, names[run.ID])
		if err != nil {
			return nil, err
		}
	}
	return shown, nil
}

// showRepair masks the keys of addresses. Only a plan knows all secrets, so until then it shows none of them.
func showRepair(ctx context.Context, r stacktx.Reader, run *lifecycle.Run) (Repair, error) {
	options := run.Options
	repair := Repair{PassFreeze: options.PassFreeze}
	if !run.HasPlan() || len(options.Targets) == 0 && !options.EditsState() {
		return repair, nil
	}
	secrets, err := r.Secrets(ctx, run)
	if err != nil {
		return repair, err
	}
	mask := secrets.Mask()
	for _, address := range options.Targets {
		repair.Targets = append(repair.Targets, mask.Address(address))
	}
	for _, address := range options.Forget {
		repair.Forget = append(repair.Forget, mask.Address(address))
	}
	repair.Move = map[string]string{}
	for from, to := range options.Move {
		repair.Move[mask.Address(from)] = mask.Address(to)
	}
	return repair, nil
}

func showNamedRun(ctx context.Context, r stacktx.Reader, run *lifecycle.Run, names db.DescribeRunsRow) (Run, error) {
	repair, err := showRepair(ctx, r, run)
	if err != nil {
		return Run{}, err
	}
	leftovers, err := r.Leftovers(ctx, run)
	if err != nil {
		return Run{}, err
	}
	shown := Run{
		ID:            run.ID,
		StackID:       run.StackID,
		StackName:     names.StackName,
		Workspace:     names.Workspace,
		Item:          names.Item,
		Ticket:        cmp.Or(names.Ticket, names.ExternalRef),
		BatchID:       run.BatchID,
		Inputs:        run.Inputs.Shown(),
		Asked:         run.Options.Asked,
		Repair:        repair,
		Decisions:     run.Decisions,
		Dependencies:  run.Options.Dependencies.StackIDs(),
		Action:        run.Action.Shown(),
		Operation:     run.Options.Operation,
		Debug:         run.Options.Debug,
		Preview:       run.IsPreview(),
		Scheduled:     run.Trigger == lifecycle.BySchedule,
		Coordinates:   run.Coordinates,
		Denied:        run.Plan.Denied,
		Applied:       run.HasApplied(),
		RootID:        run.RootID,
		Path:          run.Path,
		Version:       run.Version,
		Status:        run.Status.Shown(),
		Message:       run.Message,
		PlanDigest:    run.Plan.Digest,
		Changes:       run.Plan.Changes,
		Leftovers:     leftovers.Shown,
		RequestedBy:   run.RequestedBy,
		RequestedFor:  run.RequestedFor,
		PreapprovedBy: run.PreapprovedBy,
		ApprovedBy:    run.Plan.ApprovedBy,
		ApprovedFor:   run.Plan.ApprovedFor,
		CreatedAt:     run.CreatedAt,
		FinishedAt:    run.FinishedAt,
	}
	o := run.Options
	shown.NamesAddresses = len(o.Targets)+len(o.Replace)+len(o.Imports) > 0 || o.EditsState()
	if moved := o.Relocation; moved != nil {
		shown.MovesTo = moved.To
	}
	if run.Status == lifecycle.AwaitingApproval || run.Status == lifecycle.Queued {
		shown.ExpiresAt = run.Plan.ExpiresAt
	}
	return shown, nil
}
