package stacktx

import (
	"context"
	"fmt"
	"math"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store/db"
)

// State returns the state with this number. Number 0 is the empty state before the first.
func (r Reader) State(ctx context.Context, stack *lifecycle.Stack, number int32) (*state.Snapshot, error) {
	return r.states.Version(ctx, r.Queries, stack, number)
}

// CurrentState returns the state that the stack's next plan starts from.
func (r Reader) CurrentState(ctx context.Context, stack *lifecycle.Stack) (*state.Snapshot, error) {
	return r.states.Current(ctx, r.Queries, stack)
}

// Objects returns the ids in the state with this number, by address.
func (r Reader) Objects(ctx context.Context, stack *lifecycle.Stack, number int32) (map[string]string, error) {
	snapshot, err := r.State(ctx, stack, number)
	if err != nil {
		return nil, err
	}
	return snapshot.Objects()
}

// StateOutputs returns the outputs of the state with this number.
func (r Reader) StateOutputs(ctx context.Context, stack *lifecycle.Stack, number int32) (seal.Values, error) {
	return r.states.Outputs(ctx, r.Queries, stack, number)
}

// ModuleOutputs returns, by stack, the outputs that each of these stacks shows of its module.
func (r Reader) ModuleOutputs(ctx context.Context, tenantID string, stackIDs []string) (map[string]seal.Values, error) {
	return r.states.ShownOutputs(ctx, r.Queries, tenantID, stackIDs)
}

// AddState stores a new state version, with its outputs as they are to be shown, and returns its number.
func (tx *Tx) AddState(ctx context.Context, stack *lifecycle.Stack, run *lifecycle.Run, snapshot *state.Snapshot, outputs seal.Values) (int32, error) {
	return tx.states.Add(ctx, tx.Queries, stack, run, snapshot, outputs)
}

// Checkpoint replaces a run's checkpoint, unless that is newer. It needs the run's lease, and not its stack's lock.
func (tx *Tx) Checkpoint(ctx context.Context, runID string, snapshot *state.Snapshot) error {
	return tx.states.Checkpoint(ctx, tx.Queries, tx.Actor.TenantID, runID, snapshot)
}

// TakeCheckpoint removes a run's checkpoint and returns it, or nil if there is none.
func (tx *Tx) TakeCheckpoint(ctx context.Context, run *lifecycle.Run) (*state.Snapshot, error) {
	return tx.states.TakeCheckpoint(ctx, tx.Queries, run)
}

// MakeCurrent makes a stored state the stack's current one, and lists its resources. The caller saves the stack.
func (tx *Tx) MakeCurrent(ctx context.Context, stack *lifecycle.Stack, number int32, snapshot *state.Snapshot, mask seal.Mask) error {
	stack.StateNumber = number
	if stack.Preview {
		return nil
	}
	if err := tx.ForgetResources(ctx, stack); err != nil {
		return err
	}
	resources, _ := snapshot.Resources() // a state that cannot be listed must still be kept
	if len(resources) == 0 {
		return nil
	}
	rows := make([]db.CreateResourcesParams, len(resources))
	for i, r := range resources {
		if r.Deposed != "" {
			r.Address += DeposedSuffix
		}
		rows[i] = db.CreateResourcesParams{
			TenantID: stack.TenantID,
			StackID:  stack.ID,
			Position: int32(i + 1),
			Address:  mask.AddressColumn(r.Address),
			Type:     fault.Sentence(r.Type[:min(len(r.Type), 200)]),
			ID:       mask.Column(r.ID),
			Name:     mask.Column(r.Name),
		}
	}
	if _, err := tx.Queries.CreateResources(ctx, rows); err != nil {
		return fmt.Errorf("list the state's resources: %w", err)
	}
	return nil
}

// DeposedSuffix ends the listed address of an object that waits to be deleted after its replacement.
const DeposedSuffix = " (deposed)"

// ForgetResources empties the list of a stack's resources.
func (tx *Tx) ForgetResources(ctx context.Context, stack *lifecycle.Stack) error {
	if err := tx.Queries.DeleteResources(ctx, stack.TenantID, stack.ID); err != nil {
		return fmt.Errorf("drop the stack's resources: %w", err)
	}
	return nil
}

// Resources returns all that a stack manages.
func (r Reader) Resources(ctx context.Context, stack *lifecycle.Stack) (resources []record.Resource, err error) {
	rows, err := r.Queries.ListResources(ctx, db.ListResourcesParams{TenantID: stack.TenantID, StackID: stack.ID, MaxRows: math.MaxInt32})
	if err != nil {
		return nil, fmt.Errorf("list resources: %w", err)
	}
	for _, row := range rows {
		resources = append(resources, ToResource(row))
	}
	return resources, nil
}

// ToResource converts a row of the list of resources.
func ToResource(row db.ListResourcesRow) record.Resource {
	r := row.Resource
	return record.Resource{Address: r.Address, Type: r.Type, ID: r.ID, Name: r.Name, StackID: r.StackID, StackName: row.StackName, Workspace: row.Workspace}
}

// Leftovers returns what a run may have left outside the state.
func (r Reader) Leftovers(ctx context.Context, run *lifecycle.Run) (record.StoredLeftovers, error) {
	if !run.HasLeftovers {
		return record.StoredLeftovers{}, nil
	}
	sealed, err := r.Queries.GetLeftovers(ctx, run.TenantID, run.ID)
	if err != nil {
		return record.StoredLeftovers{}, fmt.Errorf("read the run's leftovers: %w", err)
	}
	return seal.OpenJSON[record.StoredLeftovers](r.keys, runAt("runs.leftovers", run), sealed)
}

// SetLeftovers replaces a run's leftovers.
func (tx *Tx) SetLeftovers(ctx context.Context, run *lifecycle.Run, left record.StoredLeftovers) error {
	sealed := tx.keys.SealJSON(runAt("runs.leftovers", run), left)
	if err := tx.Queries.SetLeftovers(ctx, sealed, run.TenantID, run.ID); err != nil {
		return fmt.Errorf("store the run's leftovers: %w", err)
	}
	run.HasLeftovers = true
	return nil
}
