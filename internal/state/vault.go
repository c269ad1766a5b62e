package state

import (
	"context"
	"fmt"
	"strconv"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Vault seals states into Postgres. Its caller decides who may, and when.
type Vault struct{ keys *seal.Keys }

// NewVault returns a Vault.
func NewVault(keys *seal.Keys) *Vault { return &Vault{keys: keys} }

// Current returns the state that the stack's next plan starts from.
func (v *Vault) Current(ctx context.Context, q *db.Queries, stack *lifecycle.Stack) (*Snapshot, error) {
	return v.Version(ctx, q, stack, stack.StateNumber)
}

// Version returns the state with this number. Number 0 is the empty state before the first.
func (v *Vault) Version(ctx context.Context, q *db.Queries, stack *lifecycle.Stack, number int32) (*Snapshot, error) {
	if number == 0 {
		return Empty(stack.Lineage), nil
	}
	sealed, err := q.GetStateFile(ctx, stack.TenantID, stack.ID, number)
	if err != nil {
		return nil, explain(err, stack, number)
	}
	return v.open(versionAt("file", stack, number), sealed)
}

// Outputs returns the outputs of the state with this number, without reading the state itself.
func (v *Vault) Outputs(ctx context.Context, q *db.Queries, stack *lifecycle.Stack, number int32) (seal.Values, error) {
	if number == 0 {
		return nil, nil
	}
	sealed, err := q.GetStateOutputs(ctx, stack.TenantID, stack.ID, number)
	if err != nil {
		return nil, explain(err, stack, number)
	}
	return seal.OpenJSON[seal.Values](v.keys, versionAt("outputs", stack, number), sealed)
}

// ShownOutputs returns, by stack, the outputs that each of these stacks shows of its module.
func (v *Vault) ShownOutputs(ctx context.Context, q *db.Queries, tenantID string, stackIDs []string) (map[string]seal.Values, error) {
	rows, err := q.ListShownOutputs(ctx, tenantID, stackIDs)
	if err != nil {
		return nil, fmt.Errorf("read outputs: %w", err)
	}
	all := make(map[string]seal.Values, len(rows))
	for _, row := range rows {
		at := versionAt("outputs", &lifecycle.Stack{TenantID: tenantID, ID: row.StackID}, row.Number)
		all[row.StackID], err = seal.OpenJSON[seal.Values](v.keys, at, row.Outputs)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Add stores a new version, with its outputs as they are to be shown, and returns its number. The caller holds the stack's lock, and decides whether it becomes current.
func (v *Vault) Add(ctx context.Context, q *db.Queries, stack *lifecycle.Stack, run *lifecycle.Run, s *Snapshot, outputs seal.Values) (int32, error) {
	number, err := q.NextStateNumber(ctx, stack.TenantID, stack.ID)
	if err == nil {
		err = q.CreateState(ctx, db.CreateStateParams{
			TenantID: stack.TenantID, StackID: stack.ID, Number: number, RunID: run.ID, Serial: s.Serial(), Late: run.FinishedAt != nil,
			File:    v.keys.Seal(versionAt("file", stack, number), s.File()),
			Size:    int64(len(s.File())),
			Outputs: v.keys.SealJSON(versionAt("outputs", stack, number), outputs),
		})
	}
	if err != nil {
		return 0, fmt.Errorf("store the state: %w", err)
	}
	return number, nil
}

// Checkpoint replaces a run's checkpoint, unless that is newer.
func (v *Vault) Checkpoint(ctx context.Context, q *db.Queries, tenantID, runID string, s *Snapshot) error {
	return q.SaveCheckpoint(ctx, tenantID, runID, s.Serial(), v.keys.Seal(checkpointAt(tenantID, runID), s.File()))
}

// TakeCheckpoint removes a run's checkpoint and returns it, or nil if there is none.
func (v *Vault) TakeCheckpoint(ctx context.Context, q *db.Queries, run *lifecycle.Run) (*Snapshot, error) {
	sealed, err := q.TakeCheckpoint(ctx, run.TenantID, run.ID)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the checkpoint: %w", err)
	}
	return v.open(checkpointAt(run.TenantID, run.ID), sealed)
}

func (v *Vault) open(at seal.Place, sealed []byte) (*Snapshot, error) {
	file, err := v.keys.Open(at, sealed)
	if err != nil {
		return nil, err
	}
	return Parse(file)
}

func versionAt(column string, stack *lifecycle.Stack, number int32) seal.Place {
	return seal.At("states."+column, stack.TenantID, stack.ID, strconv.Itoa(int(number)))
}

func checkpointAt(tenantID, runID string) seal.Place {
	return seal.At("checkpoints.file", tenantID, runID)
}

// explain never lets a lost state pass for an empty one, which would mean "create everything".
func explain(err error, stack *lifecycle.Stack, number int32) error {
	switch {
	case !store.IsMissing(err):
		return fmt.Errorf("read the state: %w", err)
	case number == stack.StateNumber:
		return fault.New(fault.StateMissing, "The stack had state, but its version %d is missing from the database. Restore it from a backup.", number)
	default:
		return fault.New(fault.NotFound, "The stack has no state version %d.", number)
	}
}
