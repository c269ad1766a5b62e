package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An OrderCheck checks orders of one version into one workspace.
type OrderCheck struct {
	Workspace *workspace.Workspace
	Version   *catalog.Version

	actor      access.Actor
	inspection *start.Inspection
	chooser    *dependency.Chooser
}

// A CheckedOrder is what an order has been found to mean. It can be recorded once.
type CheckedOrder struct {
	workspace *workspace.Workspace
	version   *catalog.Version
	stack     *lifecycle.Stack
	draft     lifecycle.RunDraft
	adopted   *state.Snapshot
	lifetime  time.Duration
}

func (c CheckedOrder) surroundings() module.Surroundings {
	return stacktx.Surroundings(c.stack, c.workspace, c.stack.Dependencies)
}

func (c CheckedOrder) resolve() module.Resolved {
	return c.version.Schema.Resolve(c.stack.Inputs, c.surroundings())
}

// NewOrderCheck finds what orders name, and reports everything that is missing at once. The version may be "" for the latest.
func (s *Service) NewOrderCheck(ctx context.Context, actor access.Actor, workspaceName, item, version string) (*OrderCheck, error) {
	if _, err := actor.Reach(access.Order); err != nil {
		return nil, err
	}
	w, workspaceErr := s.workspaces.Get(ctx, actor, access.Order, workspaceName)
	workspaceID := ""
	if workspaceErr == nil {
		workspaceID = w.ID
		version = cmp.Or(version, w.ItemVersions[item])
	}
	v, versionErr := s.items.Orderable(ctx, actor, workspaceID, item, version)

	var missing fault.Fields
	if fault.Is(workspaceErr, fault.NotFound) {
		missing.Add("workspace", "%v", workspaceErr)
	}
	if fault.Is(versionErr, fault.NotFound) {
		missing.Add("item", "%v", versionErr)
	}
	if err := cmp.Or(missing.As(fault.NotFound), workspaceErr, versionErr); err != nil {
		return nil, err
	}
	inspection := start.NewInspection(s.db.Catalog, actor.TenantID)
	inspection.NewIn = w.ID
	return &OrderCheck{
		Workspace:  w,
		Version:    v,
		actor:      actor,
		inspection: inspection,
		chooser:    dependency.NewChooser(s.db.Reader, actor, w),
	}, nil
}

func (s *Service) check(ctx context.Context, actor access.Actor, o Order) (CheckedOrder, error) {
	check, err := s.NewOrderCheck(ctx, actor, o.Workspace, o.Item, o.Version)
	if err != nil {
		return CheckedOrder{}, err
	}
	if o.Owner != "" {
		o.Owner, err = readOwner(ctx, s.db.Reader, actor, check.Workspace.ID, o.Owner)
		if err != nil {
			return CheckedOrder{}, err
		}
	}
	if o.InputsFrom != "" {
		o.Inputs, err = s.inputsForOrder(ctx, actor, &check.Version.Schema, o)
		if err != nil {
			return CheckedOrder{}, err
		}
	}
	return check.Check(ctx, o)
}

// Check returns what an order means, or all its faults. It takes no notice of the order's workspace, item and version.
func (k *OrderCheck) Check(ctx context.Context, o Order) (CheckedOrder, error) {
	schema := &k.Version.Schema
	inputs, faults := start.ReadInputs(schema, k.Workspace, o.Inputs, o.Form)
	dependencies, unmet, err := k.chooser.Choose(ctx, schema, o.Dependencies, nil)
	if err != nil {
		return CheckedOrder{}, err
	}
	faults = append(faults, unmet...)
	c := CheckedOrder{workspace: k.Workspace, version: k.Version, stack: k.newStack(o, inputs, dependencies)}
	nameFaults := c.takeManifestName(o)
	more, err := k.inspection.Check(ctx, schema, inputs, c.surroundings())
	if err != nil {
		return c, err
	}
	faults = start.Besides(faults, more)
	if faults == nil { // a missing input is not also a fault of the name
		faults = nameFaults
	}
	k.checkRules(o, &faults)
	if !start.MayChooseAddresses(k.actor, k.Workspace.ID) {
		guard := start.NewAddressGuard(k.Workspace, k.Version)
		faults = start.Besides(faults, guard.CheckInputs(inputs, c.surroundings(), nil))
		faults = append(faults, guard.CheckDependencies(dependencies, nil, nil)...)
		faults = append(faults, guard.CheckLabels(o.Labels.Keys())...)
		faults = append(faults, guard.CheckNames(o.Name, o.ExternalRef, o.TerraformWorkspace)...)
	}
	faults.CheckLabel("name", c.stack.Name, maxName)
	faults.CheckLabel("external_ref", o.ExternalRef, 255)
	if o.TerraformWorkspace != "" {
		faults.CheckName("terraform_workspace", o.TerraformWorkspace)
	}

	// Whoever writes a state can have the workspace's credentials destroy any object, and others will rely on a shared component.
	if o.State != nil || o.Shared || o.Debug {
		if err := k.actor.MayIn(access.Administer, k.Workspace.ID); err != nil {
			return c, err
		}
	}
	c.lifetime = k.lifetime(o, &faults)
	objects := c.readState(o.State, &faults)
	c.draft = lifecycle.RunDraft{
		Action:        lifecycle.Create,
		Mode:          modeOf(o.Preview),
		Version:       k.Version.Name,
		Inputs:        inputs,
		Options:       start.CheckOptions(nil, o.Imports, objects, &faults),
		HasComponents: schema.Coordinates(),
	}
	c.draft.Options.Dependencies = dependencies
	c.draft.Options.Asked.Overrides = lifecycle.Overrides(inputs, k.Workspace.Reveal().Variables)
	c.draft.Options.Debug = o.Debug
	c.draft.Options.ByApprover = k.actor.MayIn(access.Approve, k.Workspace.ID) == nil
	if schema.NoModule && (o.State != nil || len(o.Imports) > 0) {
		faults.Add("item", "is components alone, so it has no resources to import or adopt")
	}
	return c, faults.Err()
}

const maxName = 128

// takeManifestName gives the stack the name that its manifest computes, unless the order has one.
func (c CheckedOrder) takeManifestName(o Order) (faults fault.Fields) {
	if o.Name != "" || o.Shared {
		return nil
	}
	name, err := c.version.Schema.NameStack(c.stack.Inputs, c.surroundings())
	if err != nil {
		faults.Add("name", "must be given, since the manifest's name cannot be used: %v", err)
	}
	c.stack.Name = cmp.Or(name, c.stack.Name)
	return faults
}

// checkRules holds an order against its workspace's labels and pins. A preview may try a version that is not yet promoted.
func (k *OrderCheck) checkRules(o Order, faults *fault.Fields) {
	label.Set{}.Apply(label.Edit{Set: o.Labels}, faults)
	k.Workspace.Labels.CheckGiven(o.Labels, faults)
	if !o.Shared {
		k.Workspace.Labels.CheckRequired(o.Labels, faults)
	}
	if !o.Preview {
		k.Workspace.CheckPin(k.Version.Item, k.Version.Name, faults)
	}
}

func modeOf(isPreview bool) lifecycle.Mode {
	if isPreview {
		return lifecycle.Preview
	}
	return lifecycle.Apply
}

func (k *OrderCheck) newStack(o Order, inputs seal.Values, dependencies module.Upstreams) *lifecycle.Stack {
	id := store.NewID("stk")
	stack := lifecycle.NewStack(lifecycle.StackDraft{
		TenantID:           k.actor.TenantID,
		ID:                 id,
		WorkspaceID:        k.Workspace.ID,
		Name:               cmp.Or(o.Name, lifecycle.DefaultName(k.Version.Item, id)),
		ExternalRef:        o.ExternalRef,
		Owner:              cmp.Or(o.Owner, o.Beneficiary, k.actor.Person()),
		Labels:             o.Labels,
		OrderedBy:          k.actor.Name,
		Item:               k.Version.Item,
		Version:            k.Version.Name,
		Inputs:             inputs,
		Preview:            o.Preview,
		TerraformWorkspace: o.TerraformWorkspace,
	})
	stack.Dependencies = dependencies
	if o.Shared {
		stack.Kind = lifecycle.SharedComponent
		stack.SharedKey = blueprint.SharedKey(k.Workspace.ID, k.Version.Item, &k.Version.Schema, inputs, dependencies)
		stack.Retained = true
	}
	return stack
}

// lifetime returns 0 for a stack that does not expire.
func (k *OrderCheck) lifetime(o Order, faults *fault.Fields) time.Duration {
	rule := k.Workspace.Lifetimes.And(k.Version.Lifetimes)
	lifetime := rule.Default
	if o.State != nil || o.Shared { // what was made to last must not expire unasked
		lifetime = rule.Max
	}
	faults.ReadDuration("lifetime", o.Lifetime, &lifetime)
	if rule.Max > 0 && (lifetime == 0 || lifetime > rule.Max) {
		faults.Add("lifetime", "must be at most %s, for this item in this workspace", fault.Duration(rule.Max))
	}
	if o.Shared {
		return 0
	}
	return lifetime
}

// An EffectiveInput is what a module's variable would be. A secret has no value.
type EffectiveInput struct {
	Value     json.RawMessage
	Sensitive bool
	Source    module.Source
}

// Preflight checks an order's inputs as Order would, and records nothing.
// It returns the version that would be ordered, and each of its inputs.
func (s *Service) Preflight(ctx context.Context, actor access.Actor, o Order) (string, map[string]EffectiveInput, error) {
	c, err := s.check(ctx, actor, o)
	if err != nil {
		return "", nil, err
	}
	if err := start.CheckNameIsFree(ctx, s.db.Reader, actor.TenantID, c.workspace.Name, c.stack.Name); err != nil {
		return "", nil, err
	}
	resolved := c.resolve()
	shown := resolved.Values.Redacted()
	effective := map[string]EffectiveInput{}
	for _, in := range c.version.Schema.Inputs {
		value, isGiven := shown[in.Name]
		if isGiven || in.Wired {
			effective[in.Name] = EffectiveInput{Value: value.JSON, Sensitive: value.Sensitive, Source: resolved.Sources[in.Name]}
		} else {
			effective[in.Name] = EffectiveInput{Value: in.Default, Sensitive: in.Secret(), Source: module.FromModule}
		}
	}
	return c.version.Name, effective, nil
}
