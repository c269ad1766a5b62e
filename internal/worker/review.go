package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// makePlan has the engine plan, and turns that into what people and policies make of it.
func (a *attempt) makePlan(ctx context.Context, p *record.Plan) error {
	settings, err := a.settings(ctx, credential.Plan)
	if err != nil {
		return err
	}
	defer a.parsing.Release()
	run := a.task.Run
	isJudged := len(a.task.Policies) > 0 && run.Action.Traits().IsJudged
	goal := goalOf(run, isJudged)
	made, err := a.planMarkingOutputs(ctx, a.collectingWarnings(settings), goal)
	if err != nil {
		return err
	}
	a.hidePlanSecrets(made)
	p.FileHash = made.FileHash
	p.Review = plan.New(made.Plan, a.mask)
	if run.Action == lifecycle.EditState { // whose apply stores the edits, and nothing else
		p.Review.Outputs = nil
		p.Review.Drift = nil
	}
	p.Review.AddStateEdits(run.Options.Forget, run.Options.Move)
	if target := plan.UnmetTarget(made.Plan, run.Options.Targets); target != "" {
		p.Review.Refused = "the target " + a.mask.Address(target) + " is in neither the configuration nor the state"
	}
	p.PolicyInput = a.policyInput(made.JSON)
	for _, warning := range a.warnings {
		p.Review.Warnings = append(p.Review.Warnings, a.mask.Column(warning))
	}
	p.Effects = a.effectsOf(made, &p.Review)
	a.blameInputs(p.Review)
	made.Plan = nil
	a.parsing.Release()
	if isJudged {
		p.Review.Rulings, err = a.consultPolicies(ctx, made.JSON)
		return err
	}
	if run.Action == lifecycle.Refresh {
		return a.planRefresh(ctx, settings, p)
	}
	return nil
}

func goalOf(run *lifecycle.Run, isJudged bool) engine.Goal {
	goal := engine.Goal{
		Destroy:     run.Action == lifecycle.Destroy,
		RefreshOnly: run.Action == lifecycle.EditState,
		Replace:     run.Options.Replace,
		Targets:     run.Options.Targets,
		Invoke:      run.Options.Invoke,
		KeepJSON:    policy.MaxKeptPlan,
	}
	if isJudged {
		goal.KeepJSON = math.MaxInt
	}
	return goal
}

// policyInput returns what is kept of a plan for trying policies on, or nil. That has no token, and no value from Vault.
func (a *attempt) policyInput(planJSON []byte) *policy.Input {
	if !a.task.Run.Action.Traits().IsJudged || planJSON == nil || len(planJSON) > policy.MaxKeptPlan {
		return nil
	}
	masked := []byte(seal.NewMask(a.secrets.Transient...).Apply(string(planJSON)))
	if !json.Valid(masked) { // such a value is a number
		return nil
	}
	return &policy.Input{Plan: masked, Facts: a.task.Facts}
}

// effectsOf returns what a plan means for other stacks. It notes in the review any provider that points elsewhere.
func (a *attempt) effectsOf(made *engine.Plan, review *plan.Review) record.Effects {
	providers := a.findTargets(made, review)
	effects := record.Effects{Targets: a.storable(providers.Targets), Env: a.env.Storable()}
	if !a.task.Run.Action.Traits().OnlyReads {
		effects.Claims = claim.Identities(a.task.Version.Schema.Identities).PlannedClaims(made.Plan, providers)
	}
	if a.task.Run.Place != lifecycle.Root {
		effects.Outputs = a.secrets.Mark(plan.Outputs(made.Plan), plan.AttributeSecrets(made.Plan))
	}
	return effects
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
	if !t.Run.Action.Traits().Converges || t.Last.Variables == nil {
		return
	}
	applied, _ := t.Version.Schema.Carry(t.Last.Variables)
	if changed := t.Version.Schema.Changed(applied, a.variables); changed != nil {
		review.Blame(a.root().Trace(t.Module.Engine == engine.Tofu, review.Causes()), changed)
	}
}

// planRefresh puts a refresh-only plan in the place of the full one, which has shown what will still differ.
func (a *attempt) planRefresh(ctx context.Context, settings engine.Settings, planned *record.Plan) error {
	made, err := a.planMarkingOutputs(ctx, settings, engine.Goal{RefreshOnly: true})
	if err != nil {
		return err
	}
	a.secrets.Find(plan.Secrets(made.Plan))
	a.updateMask()
	for i := range planned.Effects.Claims { // it acts on no object
		planned.Effects.Claims[i] = planned.Effects.Claims[i].Idle()
	}
	full := planned.Review
	planned.FileHash = made.FileHash
	planned.Review = plan.Review{
		Drift:     full.Drift,
		Remaining: full.Resources,
		Outputs:   plan.New(made.Plan, a.mask).Outputs,
		Checks:    full.Checks,
		Warnings:  full.Warnings,
		Redirects: full.Redirects,
		Refused:   full.Refused,
	}
	return nil
}

func (a *attempt) consultPolicies(ctx context.Context, planJSON []byte) ([]plan.Ruling, error) {
	rulings, err := policy.Judge(ctx, a.task.Policies, planJSON, a.task.Facts, a.config.PolicyTimeout)
	if ctx.Err() != nil {
		return nil, &engine.Error{Interrupted: true}
	}
	for i, r := range rulings {
		rulings[i].Message = a.mask.Column(r.Message)
		rulings[i].Group = a.mask.Column(r.Group)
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
	version := a.task.Version
	root := a.root()
	goal.BeforeParsing = a.makeRoomToParse
	for {
		made, err := a.folder.Plan(ctx, settings, goal)
		failure, failed := errors.AsType[*engine.Error](err)
		if !failed {
			return made, err
		}
		var more []string
		for _, at := range failure.Unmarked {
			name := root.OutputAt(at.Filename, at.Start.Line, at.Start.Column)
			if name != "" && !slices.Contains(version.Unmarked, name) {
				more = append(more, name)
			}
		}
		if len(more) == 0 {
			return nil, err
		}
		err = a.retryOnOutage(func(ctx context.Context) error {
			return a.Catalog.NoteUnmarked(ctx, access.Service(a.lease.TenantID), version, more)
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
