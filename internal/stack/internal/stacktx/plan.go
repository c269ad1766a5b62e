package stacktx

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tree"
)

// SavePlan stores a run's plan, in place of any earlier one. The caller saves the run.
func (tx *Tx) SavePlan(ctx context.Context, run *lifecycle.Run, p record.Plan) error {
	var policyInput []byte
	if p.PolicyInput != nil {
		policyInput = tx.keys.SealJSON(runAt("plans.policy_input", run), p.PolicyInput)
	}
	err := tx.Queries.SavePlan(ctx, db.SavePlanParams{
		PolicyInput:   policyInput,
		TenantID:      run.TenantID,
		RunID:         run.ID,
		EngineVersion: p.EngineVersion,
		Policies:      p.Policies,
		Review:        tx.keys.SealJSON(runAt("plans.review", run), p.Review),
		Variables:     tx.keys.SealJSON(runAt("plans.variables", run), p.Variables.Storable()),
		Secrets:       tx.keys.SealJSON(runAt("plans.secrets", run), p.Secrets),
		Effects:       tx.keys.SealJSON(runAt("plans.effects", run), p.Effects),
	})
	if err != nil {
		return fmt.Errorf("store the plan: %w", err)
	}
	return nil
}

// DeletePlan drops a run's plan, if it has one.
func (tx *Tx) DeletePlan(ctx context.Context, run *lifecycle.Run) error {
	if err := tx.Queries.DeletePlan(ctx, run.TenantID, run.ID); err != nil {
		return fmt.Errorf("drop the plan: %w", err)
	}
	return nil
}

// A SealedFolder is the folder that a run was planned in, as it is stored.
type SealedFolder []byte

// SealFolder takes a while for a large folder, so it comes before the transaction.
func (r Reader) SealFolder(tenantID, runID string, folder tree.Tree) (SealedFolder, error) {
	return r.keys.SealStream(runAt("plans.folder", &lifecycle.Run{TenantID: tenantID, ID: runID}), folder.WriteTar)
}

// SetPlanFolder stores the folder that a run was planned in, or for nil drops it.
func (tx *Tx) SetPlanFolder(ctx context.Context, run *lifecycle.Run, sealed SealedFolder) error {
	if err := tx.Queries.SetPlanFolder(ctx, sealed, run.TenantID, run.ID); err != nil {
		return fmt.Errorf("store the plan's folder: %w", err)
	}
	return nil
}

// SetEffects replaces the effects of a run's plan.
func (tx *Tx) SetEffects(ctx context.Context, run *lifecycle.Run, effects record.Effects) error {
	sealed := tx.keys.SealJSON(runAt("plans.effects", run), effects)
	if err := tx.Queries.SetPlanEffects(ctx, sealed, run.TenantID, run.ID); err != nil {
		return fmt.Errorf("store the plan's effects: %w", err)
	}
	return nil
}

// SetSecrets replaces the secrets of a run that has a plan.
func (tx *Tx) SetSecrets(ctx context.Context, run *lifecycle.Run, secrets record.Secrets) error {
	sealed := tx.keys.SealJSON(runAt("plans.secrets", run), secrets)
	if err := tx.Queries.SetPlanSecrets(ctx, sealed, run.TenantID, run.ID); err != nil {
		return fmt.Errorf("store the run's secrets: %w", err)
	}
	return nil
}

// Review returns a run's plan with its addresses as the state has them. It reads the plan and its digest in one query,
// since a run that is planned again changes both.
func (r Reader) Review(ctx context.Context, run *lifecycle.Run) (review plan.Review, digest string, err error) {
	row, err := r.Queries.GetPlanReview(ctx, run.TenantID, run.ID)
	if store.IsMissing(err) {
		return review, "", fault.New(fault.NotFound, "Run %s has no plan, or one too old to be kept: its status is %s.", run.ID, run.Status.Shown())
	}
	if err != nil {
		return review, "", fmt.Errorf("read the plan: %w", err)
	}
	review, err = seal.OpenJSON[plan.Review](r.keys, runAt("plans.review", run), row.Review)
	return review, row.PlanDigest, err
}

// ShownReview is Review as people may see it.
func (r Reader) ShownReview(ctx context.Context, run *lifecycle.Run) (review plan.Review, digest string, err error) {
	review, digest, err = r.Review(ctx, run)
	if err != nil {
		return plan.Review{}, "", err
	}
	secrets, err := r.Secrets(ctx, run)
	if err != nil {
		return plan.Review{}, "", err
	}
	return review.Masked(secrets.Mask()), digest, nil
}

// Effects returns those of a run's plan.
func (r Reader) Effects(ctx context.Context, run *lifecycle.Run) (record.Effects, error) {
	sealed, err := r.Queries.GetPlanEffects(ctx, run.TenantID, run.ID)
	if err != nil {
		return record.Effects{}, fmt.Errorf("read the plan: %w", err)
	}
	return seal.OpenJSON[record.Effects](r.keys, runAt("plans.effects", run), sealed)
}

// Secrets returns a run's secrets, which it has once it is planned.
func (r Reader) Secrets(ctx context.Context, run *lifecycle.Run) (record.Secrets, error) {
	sealed, err := r.Queries.GetPlanSecrets(ctx, run.TenantID, run.ID)
	if store.IsMissing(err) {
		return record.Secrets{}, nil
	}
	if err != nil {
		return record.Secrets{}, fmt.Errorf("read the run's secrets: %w", err)
	}
	return seal.OpenJSON[record.Secrets](r.keys, runAt("plans.secrets", run), sealed)
}

// InheritedSecrets returns those that a stack's last plan hands on to its next.
func (r Reader) InheritedSecrets(ctx context.Context, stack *lifecycle.Stack) (record.Secrets, error) {
	last, err := r.LastPlannedRun(ctx, stack)
	if err != nil || last == nil {
		return record.Secrets{}, err
	}
	secrets, err := r.Secrets(ctx, last)
	return secrets.HandedOn(), err
}

// Plans returns the review, secrets and effects of each of these runs that has a plan, by run.
func (r Reader) Plans(ctx context.Context, tenantID string, runIDs []string) (map[string]record.Plan, error) {
	rows, err := r.Queries.ListTreePlans(ctx, tenantID, runIDs)
	if err != nil {
		return nil, fmt.Errorf("read plans: %w", err)
	}
	plans := make(map[string]record.Plan, len(rows))
	for _, row := range rows {
		run := &lifecycle.Run{TenantID: tenantID, ID: row.RunID}
		review, reviewErr := seal.OpenJSON[plan.Review](r.keys, runAt("plans.review", run), row.Review)
		secrets, secretsErr := seal.OpenJSON[record.Secrets](r.keys, runAt("plans.secrets", run), row.Secrets)
		effects, effectsErr := seal.OpenJSON[record.Effects](r.keys, runAt("plans.effects", run), row.Effects)
		if err := errors.Join(reviewErr, secretsErr, effectsErr); err != nil {
			return nil, err
		}
		plans[row.RunID] = record.Plan{Review: review, Secrets: secrets, Effects: effects}
	}
	return plans, nil
}

// ParkedPlan returns the plan of a run that was planned under an earlier lease.
func (r Reader) ParkedPlan(ctx context.Context, run *lifecycle.Run) (*record.ParkedPlan, error) {
	row, err := r.Queries.GetPlan(ctx, run.TenantID, run.ID)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	variables, variablesErr := seal.OpenJSON[seal.Values](r.keys, runAt("plans.variables", run), row.Variables)
	effects, effectsErr := seal.OpenJSON[record.Effects](r.keys, runAt("plans.effects", run), row.Effects)
	parked := &record.ParkedPlan{EngineVersion: row.EngineVersion, StateNumber: run.Plan.StateNumber, Variables: variables, Effects: effects}
	return parked, errors.Join(variablesErr, effectsErr)
}

// PlanFolder returns the folder that a parked plan was made in.
func (r Reader) PlanFolder(ctx context.Context, run *lifecycle.Run) (tree.Tree, error) {
	sealed, err := r.Queries.GetPlanFolder(ctx, run.TenantID, run.ID)
	if err != nil {
		return nil, fmt.Errorf("read the plan's folder: %w", err)
	}
	archive, err := r.keys.Open(runAt("plans.folder", run), sealed)
	if err != nil {
		return nil, err
	}
	return tree.FromTar(archive)
}

// LastApply returns what a stack's resources were last applied with.
func (r Reader) LastApply(ctx context.Context, stack *lifecycle.Stack) (record.LastApply, error) {
	run, err := r.openIfFound(r.Queries.LastPlannedRun(ctx, stack.TenantID, stack.ID, true))
	if err != nil || run == nil {
		return record.LastApply{}, err
	}
	row, err := r.Queries.GetPlan(ctx, run.TenantID, run.ID)
	if err != nil {
		return record.LastApply{}, fmt.Errorf("read the last apply's plan: %w", err)
	}
	variables, variablesErr := seal.OpenJSON[seal.Values](r.keys, runAt("plans.variables", run), row.Variables)
	effects, effectsErr := seal.OpenJSON[record.Effects](r.keys, runAt("plans.effects", run), row.Effects)
	last := record.LastApply{Effects: effects, Variables: variables, Inputs: run.Inputs, Wired: run.Options.Wired}
	last.IsPartial = len(run.Options.Targets) > 0
	return last, errors.Join(variablesErr, effectsErr)
}

// A PolicyInput is what policies got, or would have got, for a run's plan.
type PolicyInput struct {
	RunID string
	policy.Input
}

// RecentPolicyInputs returns those of the latest plans of a workspace, or for "" of the tenant.
func (r Reader) RecentPolicyInputs(ctx context.Context, tenantID, workspaceID string, most int32) ([]PolicyInput, error) {
	rows, err := r.Queries.ListRecentPolicyInputs(ctx, tenantID, workspaceID, most)
	if err != nil {
		return nil, fmt.Errorf("list recent plans: %w", err)
	}
	return openAll(rows, func(row db.ListRecentPolicyInputsRow) (PolicyInput, error) {
		at := runAt("plans.policy_input", &lifecycle.Run{TenantID: tenantID, ID: row.ID})
		input, err := seal.OpenJSON[policy.Input](r.keys, at, row.PolicyInput)
		return PolicyInput{RunID: row.ID, Input: input}, err
	})
}
