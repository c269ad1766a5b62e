package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/tenant"
)

// makePlan has the engine plan, and turns that into what people and policies make of it.
func (a *attempt) makePlan(ctx context.Context, planned *stack.Planned) error {
	t := a.task
	settings, err := a.settings()
	if err != nil {
		return err
	}
	judged := len(t.Policies) > 0 && t.Action != stack.Drift && t.Action != stack.Refresh
	made, err := a.planMarkingOutputs(ctx, a.collectingWarnings(settings), engine.Goal{Destroy: t.Action == stack.Destroy, Replace: t.Replace, KeepJSON: judged})
	if err != nil {
		return err
	}
	a.hidePlanSecrets(made)
	planned.Review = plan.New(made.Plan, a.mask)
	planned.FileHash = made.FileHash
	for _, warning := range a.warnings {
		planned.Review.Warnings = append(planned.Review.Warnings, fault.Sentence(a.mask.Apply(warning)))
	}

	providers := a.findTargets(made, &planned.Review)
	planned.Effects.Targets = providers.Targets
	planned.Effects.Env = a.env
	if t.Action != stack.Drift {
		planned.Effects.Stakes = claim.Identities(t.Version.Schema.Identities).Stakes(made.Plan, providers)
	}
	if t.IsCoordinated() {
		planned.Effects.Outputs = a.secrets.Mark(plan.Outputs(made.Plan), plan.AttributeSecrets(made.Plan))
	}
	if t.Action == stack.Update {
		a.blameInputs(planned.Review)
	}
	switch {
	case judged:
		planned.Review.Rulings, err = a.consultPolicies(ctx, made.JSON)
	case t.Action == stack.Refresh:
		err = a.planRefresh(ctx, settings, planned)
	}
	return err
}

const maxWarnings = 100

// collectingWarnings returns settings whose command's warnings are kept for the review, each once.
func (a *attempt) collectingWarnings(settings engine.Settings) engine.Settings {
	settings.Emit = func(m engine.Message) {
		if m.Warning != "" && len(a.warnings) < maxWarnings && !slices.Contains(a.warnings, m.Warning) {
			a.warnings = append(a.warnings, m.Warning)
		}
		a.journal.add(m)
	}
	return settings
}

// blameInputs notes in a review which of the inputs that differ from the last apply's are behind each change.
func (a *attempt) blameInputs(review plan.Review) {
	t := a.task
	if t.Last.Variables == nil {
		return
	}
	applied, _ := t.Version.Schema.Carry(t.Last.Variables)
	if changed := t.Version.Schema.Changed(applied, a.variables); changed != nil {
		review.Blame(a.root().Trace(t.Module.Engine == engine.Tofu, review.Causes()), changed)
	}
}

// planRefresh puts a refresh-only plan in the place of the full one, which has shown what will still differ.
func (a *attempt) planRefresh(ctx context.Context, settings engine.Settings, planned *stack.Planned) error {
	made, err := a.planMarkingOutputs(ctx, settings, engine.Goal{RefreshOnly: true})
	if err != nil {
		return err
	}
	a.secrets.Find(plan.Secrets(made.Plan))
	a.updateMask()
	for i := range planned.Effects.Stakes { // it acts on no object
		planned.Effects.Stakes[i] = planned.Effects.Stakes[i].Idle()
	}
	full := planned.Review
	planned.FileHash = made.FileHash
	planned.Review = plan.Review{
		Drift: full.Drift, Remaining: full.Resources, Outputs: plan.New(made.Plan, a.mask).Outputs,
		Checks: full.Checks, Warnings: full.Warnings, Redirects: full.Redirects, Refused: full.Refused,
	}
	return nil
}

func (a *attempt) consultPolicies(ctx context.Context, planJSON []byte) ([]plan.Ruling, error) {
	rulings, err := policy.Judge(ctx, a.task.Policies, planJSON, a.task.Facts, a.config.PolicyTimeout)
	if ctx.Err() != nil {
		return nil, &engine.Error{Interrupted: true}
	}
	for i, r := range rulings {
		rulings[i].Message = fault.Sentence(a.mask.Apply(r.Message))
		a.journal.add(engine.Message{Level: "warn", Text: fmt.Sprintf("Policy %s (%s): %s", r.Policy, r.Level, rulings[i].Message)})
	}
	return rulings, err
}

func (a *attempt) root() module.Root {
	return module.Root{Files: a.task.Module.Files, Dir: a.task.Module.Subdir}
}

func (a *attempt) moduleConfig() *module.Config {
	if a.parsed == nil {
		a.parsed = a.root().Config(a.task.Module.Engine == engine.Tofu)
	}
	return a.parsed
}

// planMarkingOutputs plans again for as long as the engine names more outputs that must be sensitive.
func (a *attempt) planMarkingOutputs(ctx context.Context, settings engine.Settings, goal engine.Goal) (*engine.Plan, error) {
	version, root := a.task.Version, a.root()
	for {
		made, err := a.folder.Plan(ctx, settings, goal)
		failure, failed := errors.AsType[*engine.Error](err)
		if !failed {
			return made, err
		}
		var more []string
		for _, at := range failure.Unmarked {
			if name := root.OutputAt(at.Filename, at.Start.Line, at.Start.Column); name != "" && !slices.Contains(version.Unmarked, name) {
				more = append(more, name)
			}
		}
		if len(more) == 0 {
			return nil, err
		}
		err = a.persist(func(ctx context.Context) error {
			return a.Catalog.NoteUnmarked(ctx, tenant.Service(a.lease.TenantID), version, more)
		})
		if err != nil {
			return nil, err
		}
		version.Unmarked = append(version.Unmarked, more...)
		if err := a.folder.Add(root.MarkSensitive(more)); err != nil {
			return nil, fmt.Errorf("mark outputs as sensitive: %w", err)
		}
	}
}
