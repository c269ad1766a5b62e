package worker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/workspace"
)

// findTargets returns where a plan's providers point, and notes in its review each that points elsewhere than at the last apply.
func (a *attempt) findTargets(made *engine.Plan, review *plan.Review) *claim.Providers {
	resources, _ := a.task.State.Resources() // the engine has just read this state
	stored := make(map[string]string, len(resources))
	for _, r := range resources {
		stored[r.Address] = r.Provider
	}
	read := func(variables seal.Values) *claim.Providers {
		objects := func() []module.Object { return plannedObjects(made.Plan, a.task.State) }
		settings := sync.OnceValue(func() claim.Settings { return a.providerSettings(variables, objects) })
		return claim.ReadProviders(made.Plan, stored, settings)
	}
	providers := read(a.variables)

	last := a.task.Last.Targets
	if last == nil && a.task.Last.Variables != nil { // an apply under schema 7 recorded none
		applied, _ := a.task.Version.Schema.Carry(a.task.Last.Variables)
		last = read(applied).Recall(a.task.Last.Claims)
	}
	for _, redirect := range providers.FindRedirects(made.Plan, last) {
		message := a.mask.Apply(redirect.Message)
		review.Redirects = append(review.Redirects, message)
		a.journal.add(engine.Message{Level: "warn", Text: "Warning: " + message + "."})
		if redirect.Strands != "" {
			review.Refused = a.mask.Address(redirect.Strands) + " would leave the state while its object lives on, because " + message +
				"; keep the provider's block and settings until a version without the resource has been applied"
		}
	}
	return providers
}

func (a *attempt) providerSettings(variables seal.Values, objects func() []module.Object) claim.Settings {
	settings := claim.Settings{Arguments: map[string]map[string]claim.Argument{}, Env: a.providerEnv(a.env)}
	for block, arguments := range a.moduleConfig().ProviderSettings(&a.task.Version.Schema, variables, objects) {
		settings.Arguments[block] = map[string]claim.Argument{}
		for path, argument := range arguments {
			settings.Arguments[block][path] = claim.Argument(argument)
		}
	}
	return settings
}

// providerEnv has, for a value that is a file, what that file points at. The file's path differs from worker to worker.
func (a *attempt) providerEnv(env seal.Values) map[string]string {
	texts := workspace.Settings{Env: env}.Environment()
	for name, value := range env {
		if value.File && !value.IsWithheld() {
			texts[name] = claim.DescribeFile(texts[name])
		}
	}
	return a.host.ProviderEnv(texts)
}

// plannedEnv is providerEnv as of the plan. Of a transient value that has changed since, only the digest is left.
func (a *attempt) plannedEnv() map[string]string {
	env := maps.Clone(a.effects.Env)
	for name, planned := range env {
		switch {
		case !planned.IsWithheld():
		case planned.Equals(a.env[name]):
			env[name] = a.env[name]
		default:
			env[name] = seal.Value{JSON: json.RawMessage(`"` + planned.Digest + `"`)}
		}
	}
	return a.providerEnv(env)
}

// storable returns the targets without the text of a value from Vault.
func (a *attempt) storable(targets claim.Targets) claim.Targets {
	if len(a.secrets.Transient) == 0 {
		return targets
	}
	return targets.WithoutText(func(text string) bool {
		isPart := func(secret string) bool { return strings.Contains(secret, text) }
		return a.mask.Hides(text) || slices.ContainsFunc(a.secrets.Transient, isPart)
	})
}

// checkTargets fails if the environment has changed since the plan so that the apply would go to another place.
func (a *attempt) checkTargets() error {
	if a.effects.Targets.MovedBy(a.plannedEnv(), a.providerEnv(a.env)) {
		return errOutdated("the workspace's environment now points a provider elsewhere than in the plan")
	}
	return nil
}

// learnTargets records what the apply has added to the plan's targets: places that it has made, and credentials that were newer.
func (a *attempt) learnTargets(final *state.Snapshot) error {
	hasSameEnv := maps.Equal(a.plannedEnv(), a.providerEnv(a.env))
	if a.effects.Targets == nil || hasSameEnv && !a.effects.Targets.IsPending() {
		return nil
	}
	objects := func() []module.Object { return slices.Collect(maps.Values(storedObjects(final))) }
	targets := a.storable(a.effects.Targets.Completed(a.providerSettings(a.variables, objects)))
	return a.retryOnOutage(func(ctx context.Context) error { return a.Runner.SaveTargets(ctx, a.lease, targets, a.env) })
}

// storedObjects returns a state's resources and data sources, by address.
func storedObjects(snapshot *state.Snapshot) map[string]module.Object {
	resources, _ := snapshot.Resources() // a state that cannot be listed leaves what is read from it unknown
	dataSources, _ := snapshot.DataSources()
	objects := map[string]module.Object{}
	for _, r := range slices.Concat(resources, dataSources) {
		if r.Deposed == "" {
			objects[r.Address] = module.Object{Address: r.Address, Attributes: r.Attributes()}
		}
	}
	return objects
}

// plannedObjects returns each resource and data source as the providers' configurations see it during a plan.
func plannedObjects(p *tfjson.Plan, snapshot *state.Snapshot) []module.Object {
	objects := storedObjects(snapshot)
	if p.PriorState != nil && p.PriorState.Values != nil {
		addRefreshed(objects, p.PriorState.Values.RootModule)
	}
	for _, r := range p.ResourceChanges {
		if r.Change != nil && r.Change.After != nil {
			objects[r.Address] = module.Object{Address: r.Address, Attributes: r.Change.After, Unknown: r.Change.AfterUnknown}
		}
	}
	return slices.Collect(maps.Values(objects))
}

func addRefreshed(objects map[string]module.Object, m *tfjson.StateModule) {
	if m == nil {
		return
	}
	for _, r := range m.Resources {
		if r.DeposedKey == "" {
			objects[r.Address] = module.Object{Address: r.Address, Attributes: r.AttributeValues}
		}
	}
	for _, child := range m.ChildModules {
		addRefreshed(objects, child)
	}
}
