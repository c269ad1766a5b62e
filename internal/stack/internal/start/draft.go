package start

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Request asks for a run on a stack that exists.
type Request struct {
	Action  lifecycle.Action
	Mode    lifecycle.Mode
	Trigger lifecycle.Trigger
	Version string // by default the stack's

	Inputs  map[string]json.RawMessage // merged over the stack's
	Form    bool                       // the inputs are text, and a blank keeps the stack's
	Unset   []string
	Earlier seal.Values // if not nil, the inputs of an earlier run, which take the place of the stack's

	Replace  []string
	Imports  []module.Import // if nil, those of an order that has not made anything yet
	Harmless bool            // a destructive plan is refused
	Debug    bool
	Repair   Repair
	MoveTo   *workspace.Workspace
	BatchID  string

	Dependencies map[string]string // stacks by the dependency's name; any other stays as the stack has it

	Operation string
	operation *module.Operation // once found; what it declares is then in the fields above
}

// A drafter checks one request against a locked stack.
type drafter struct {
	tx        *stacktx.Tx
	stack     *lifecycle.Stack
	request   Request
	current   *catalog.Version // the stack's
	version   *catalog.Version // the run's
	workspace *workspace.Workspace

	given  seal.Values // by the request
	draft  lifecycle.RunDraft
	faults fault.Fields
}

// Draft checks a request against a locked stack, and changes nothing. After a refusal, the transaction can go on.
func Draft(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, r Request) (lifecycle.RunDraft, error) {
	if r.Operation != "" {
		if err := r.expandOperation(ctx, tx, stack); err != nil {
			return lifecycle.RunDraft{}, err
		}
	}
	if r.onlyEditsState() {
		r.Action = lifecycle.EditState
	}
	if err := Admit(ctx, tx, stack, r); err != nil {
		return lifecycle.RunDraft{}, err
	}
	d := drafter{tx: tx, stack: stack, request: r}
	if err := d.begin(ctx); err != nil {
		return lifecycle.RunDraft{}, err
	}
	if err := d.addRepair(ctx); err != nil {
		return lifecycle.RunDraft{}, err
	}
	if r.MoveTo != nil {
		if err := d.beginMove(ctx); err != nil {
			return lifecycle.RunDraft{}, err
		}
	}
	d.draft.Options.Asked.Overrides = lifecycle.Overrides(d.draft.Inputs, d.workspace.Reveal().Variables)
	if err := d.chooseDependencies(ctx); err != nil {
		return lifecycle.RunDraft{}, err
	}
	if r.Action == lifecycle.Invoke {
		return d.draftInvoke(ctx)
	}
	if r.Action == lifecycle.EditState {
		return d.draft, d.faults.Err()
	}
	if !r.Action.Traits().ChangesResources { // with nothing given, there is nothing for the caller to mend
		return d.draft, nil
	}
	if err := d.check(ctx); err != nil {
		return lifecycle.RunDraft{}, err
	}
	return d.draft, d.faults.Err()
}

func (d *drafter) surroundings() module.Surroundings {
	return stacktx.Surroundings(d.stack, d.workspace, d.draft.Options.Dependencies)
}

// begin drafts the run with the stack's inputs and version, and over those the request's.
func (d *drafter) begin(ctx context.Context) (err error) {
	d.current, err = d.tx.Version(ctx, d.stack, "")
	if err != nil {
		return err
	}
	d.version = d.current
	if name := d.request.Version; name != "" && name != d.stack.Version {
		d.version, err = d.tx.Version(ctx, d.stack, name)
		if err != nil {
			return err
		}
	}
	d.workspace, err = d.tx.WorkspaceSettings(ctx, d.stack)
	if err != nil {
		return err
	}
	currentRun, err := d.tx.CurrentRun(ctx, d.stack)
	if err != nil {
		return err
	}
	hasLinks, err := d.tx.HasLinks(ctx, d.stack)
	if err != nil {
		return err
	}
	d.given, d.faults = ReadInputs(&d.version.Schema, d.workspace, d.request.Inputs, d.request.Form)
	if d.request.operation != nil {
		d.addOperationInputs()
	}
	own := d.stack.Inputs
	if d.request.Earlier != nil {
		own = d.request.Earlier
	}
	d.draft = lifecycle.RunDraft{
		Action:        d.request.Action,
		Mode:          d.request.Mode,
		Trigger:       d.request.Trigger,
		Version:       d.version.Name,
		Inputs:        mergeInputs(&d.current.Schema, &d.version.Schema, own, d.given, d.request, &d.faults),
		Options:       lifecycle.Options{Harmless: d.request.Harmless, Debug: d.request.Debug, Operation: d.request.Operation},
		HasComponents: hasLinks || d.version.Schema.Coordinates() || d.stack.ManifestOutputs != nil,
		KeepsCurrent:  currentRun.Status != lifecycle.Succeeded && currentRun.Action != lifecycle.Drift,
		BatchID:       d.request.BatchID,
	}
	return nil
}

func (d *drafter) check(ctx context.Context) (err error) {
	if d.request.Action.Traits().Converges {
		err = d.checkUpdate(ctx)
	} else {
		err = d.checkDestroy(ctx)
	}
	if err != nil {
		return err
	}
	guard := NewAddressGuard(d.workspace, d.version)
	trusted := trustedInputs(d.tx.Actor, d.stack, d.current, d.version, d.given)
	if d.request.operation != nil {
		maps.Copy(trusted, d.version.Schema.Given(d.request.operation.Set)) // the publisher has chosen those
	}
	d.faults = Besides(d.faults, guard.CheckInputs(d.draft.Inputs, d.surroundings(), trusted))
	return nil
}

// checkUpdate also gives the draft its options.
func (d *drafter) checkUpdate(ctx context.Context) error {
	around := d.surroundings()
	faults, err := NewInspection(d.tx.Catalog, d.stack.TenantID).Check(ctx, &d.version.Schema, d.draft.Inputs, around)
	if err != nil {
		return err
	}
	if d.version != d.current && (d.request.Mode == lifecycle.Apply || d.request.BatchID != "") { // a rollout's preview says what its run would do
		d.workspace.CheckPin(d.stack.Item, d.version.Name, &faults)
	}
	if d.version != d.current {
		checkSilentRenames(&d.current.Schema, &d.version.Schema, d.stack.Inputs, d.draft.Inputs, around, d.request.Unset, &faults)
	}
	asked, err := d.options(ctx, &faults)
	d.draft.Options.Replace = asked.Replace
	d.draft.Options.Imports = asked.Imports
	d.draft.Options.ByApprover = asked.ByApprover
	d.faults = Besides(d.faults, faults)
	return err
}

func (d *drafter) options(ctx context.Context, faults *fault.Fields) (lifecycle.Options, error) {
	r := d.request
	if r.Imports == nil && len(r.Replace) == 0 {
		return d.tx.LastImports(ctx, d.stack)
	}
	objects, err := d.tx.Objects(ctx, d.stack, d.stack.StateNumber)
	if err != nil {
		return lifecycle.Options{}, err
	}
	if r.operation != nil {
		return lifecycle.Options{Replace: instancesOf(r.Replace, objects, faults)}, nil
	}
	options := CheckOptions(r.Replace, r.Imports, objects, faults)
	options.ByApprover = d.tx.Actor.MayIn(access.Approve, d.stack.WorkspaceID) == nil
	return options, nil
}

// checkDestroy leaves out the validation blocks: a stack with nothing in it can be destroyed whatever they say.
func (d *drafter) checkDestroy(ctx context.Context) error {
	last, err := d.tx.LastApply(ctx, d.stack)
	if err != nil {
		return err
	}
	schema := &d.version.Schema
	inputs := d.draft.Inputs
	around := d.surroundings()
	last.Restore(schema, inputs, around.WorkspaceVariables, d.workspace.RevealFor(schema.Env(inputs)).Env)
	around.WorkspaceVariables, _ = schema.DropAttributes(around.WorkspaceVariables, nil) // as the engine will
	resolved := schema.Resolve(inputs, around)
	resolved.Options = nil // a dependency may have stopped offering what the stack has
	d.faults = Besides(d.faults, schema.Check(inputs, resolved))
	return nil
}
