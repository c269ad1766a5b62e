package tfprovider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type stack struct {
	ID               types.String  `tfsdk:"id"`
	Workspace        types.String  `tfsdk:"workspace"`
	Item             types.String  `tfsdk:"item"`
	Version          types.String  `tfsdk:"version"`
	Name             types.String  `tfsdk:"name"`
	Inputs           types.Dynamic `tfsdk:"inputs"`
	SecretInputs     types.Map     `tfsdk:"secret_inputs"`
	SecretInputsWO   types.Map     `tfsdk:"secret_inputs_wo"`
	SecretsWOVersion types.Int32   `tfsdk:"secrets_wo_version"`
	SecretNames      types.Set     `tfsdk:"secret_names"`
	Dependencies     types.Map     `tfsdk:"dependencies"`
	Labels           types.Map     `tfsdk:"labels"`
	Owner            types.String  `tfsdk:"owner"`
	Protected        types.Bool    `tfsdk:"protected"`
	Outputs          types.Dynamic `tfsdk:"outputs"`
	URL              types.String  `tfsdk:"url"`
	Settled          types.Bool    `tfsdk:"settled"`
	InputsSHA256     types.String  `tfsdk:"inputs_sha256"`
}

func newStack() resource.Resource {
	return &managed[stack]{
		name:        "stack",
		description: "An ordered stack.",
		attributes: withSecrets(map[string]schema.Attribute{
			"id":            issued(false),
			"workspace":     schema.StringAttribute{Required: true, Description: "A change moves the stack."},
			"item":          identifying(""),
			"version":       textSetting(),
			"name":          schema.StringAttribute{Required: true},
			"inputs":        schema.DynamicAttribute{Optional: true, Description: "An object."},
			"dependencies":  textMap(),
			"labels":        textMap(),
			"owner":         textSetting(),
			"protected":     flagSetting(),
			"outputs":       schema.DynamicAttribute{Computed: true, Description: "Those that are not sensitive."},
			"url":           issued(false),
			"settled":       schema.BoolAttribute{Computed: true, Default: booldefault.StaticBool(true), Description: "False after a failed apply, and while a run awaits approval, so that a plan shows that."},
			"inputs_sha256": schema.StringAttribute{Computed: true, Description: "Of the inputs as the server shows them, by which a change made elsewhere is noticed."},
		}, "secret_inputs"),
		importID: []string{"workspace", "name"},
		foresee: func(plan *stack, config stack) error {
			names := secretNames(map[string][]types.Map{"": {config.SecretInputs, config.SecretInputsWO}})
			if !names.Equal(plan.SecretNames) { // which alone can cause an update
				plan.Outputs = types.DynamicUnknown()
				plan.InputsSHA256 = types.StringUnknown()
			}
			plan.SecretNames = names
			return nil
		},
		create: createStack,
		update: updateStack,
		read:   readStack,
		remove: destroyStack,
	}
}

// allInputs refuses a secret for an input that the server would show in clear.
func (c client) allInputs(ctx context.Context, config stack, version string) (api.Inputs, error) {
	inputs, err := objectOf(ctx, "inputs", config.Inputs)
	secrets := textsOf(config.SecretInputs, config.SecretInputsWO)
	if err != nil || len(secrets) == 0 {
		return inputs, err
	}
	found, err := c.GetVersionWithResponse(ctx, config.Item.ValueString(), version)
	if err != nil {
		return nil, err
	}
	var declared struct {
		Properties map[string]struct{ WriteOnly bool }
	}
	if err := json.Unmarshal(found.JSON200.Schema, &declared); err != nil {
		return nil, err
	}
	for name, text := range secrets {
		if !declared.Properties[name].WriteOnly {
			return nil, fmt.Errorf("%s has no sensitive input named %q, so its value would not stay secret", config.Item, name)
		}
		inputs[name] = encode(text)
	}
	return inputs, nil
}

// versionToOrder returns the configured version, or else the workspace's pinned one, or else the latest.
func (c client) versionToOrder(ctx context.Context, config stack) (string, error) {
	if !config.Version.IsNull() {
		return config.Version.ValueString(), nil
	}
	w, workspaceErr := c.GetWorkspaceWithResponse(ctx, config.Workspace.ValueString())
	item, err := c.GetItemWithResponse(ctx, config.Item.ValueString())
	if err := cmp.Or(workspaceErr, err); err != nil {
		return "", err
	}
	return cmp.Or(w.JSON200.ItemVersions[item.JSON200.Name], item.JSON200.LatestVersion), nil
}

func createStack(ctx context.Context, c client, plan *stack, config stack) error {
	st, err := c.findStack(ctx, plan.ID, plan.Workspace, plan.Name)
	isResumed := err == nil && st.ExternalRef == api.RefBeingCreated && st.Item == plan.Item.ValueString()
	switch {
	case isResumed:
		err = c.converge(ctx, st.ID, config)
	case isGone(err):
		if st, err = c.order(ctx, config); err != nil {
			return err
		}
		err = c.await(ctx, st, st.Run)
	default:
		return cmp.Or(err, errExists(plan.Name))
	}
	plan.ID = types.StringValue(st.ID)
	if _, hasFailed := errors.AsType[runFailed](err); hasFailed && c.edit(ctx, plan, api.StackChange{ExternalRef: new("")}) == nil {
		return tainted{err}
	}
	if err != nil {
		return err
	}
	change := api.StackChange{ExternalRef: new(""), Labels: textsOf(config.Labels), Protected: config.Protected.ValueBoolPointer()}
	return c.edit(ctx, plan, change)
}

func (c client) order(ctx context.Context, config stack) (api.Stack, error) {
	version, err := c.versionToOrder(ctx, config)
	if err != nil {
		return api.Stack{}, err
	}
	inputs, err := c.allInputs(ctx, config, version)
	if err != nil {
		return api.Stack{}, err
	}
	ordered, err := c.OrderStackWithResponse(ctx, nil, api.Order{
		Workspace:    config.Workspace.ValueString(),
		Item:         config.Item.ValueString(),
		Version:      version,
		Name:         config.Name.ValueString(),
		Owner:        config.Owner.ValueString(),
		Inputs:       inputs,
		Dependencies: textsOf(config.Dependencies),
		Labels:       textsOf(config.Labels),
		ExternalRef:  api.RefBeingCreated,
	})
	if err != nil {
		return api.Stack{}, err
	}
	return *ordered.JSON202, nil
}

func updateStack(ctx context.Context, c client, plan *stack, config, state stack) error {
	id := plan.ID.ValueString()
	if !plan.Workspace.Equal(state.Workspace) {
		if err := c.move(ctx, id, plan.Workspace.ValueString()); err != nil {
			return err
		}
	}
	change := api.StackChange{Labels: textsOf(config.Labels), UnsetLabels: missingFrom(textsOf(plan.Labels), textsOf(state.Labels))}
	if _, err := c.EditStackWithResponse(ctx, id, nil, change); err != nil { // first, since the module may read its labels
		return err
	}
	if err := c.converge(ctx, id, config); err != nil {
		return err
	}
	change = api.StackChange{Name: plan.Name.ValueString(), Protected: config.Protected.ValueBoolPointer()}
	if !plan.Owner.Equal(state.Owner) { // last, since the provider's token may keep no right
		change.Owner = plan.Owner.ValueString()
	}
	return c.edit(ctx, plan, change)
}

// edit ends a create or an update, and fills in what the plan has left unknown.
func (c client) edit(ctx context.Context, plan *stack, change api.StackChange) error {
	edited, err := c.EditStackWithResponse(ctx, plan.ID.ValueString(), nil, change)
	if err != nil {
		return err
	}
	return c.takeResults(ctx, plan, *edited.JSON200)
}

func (c client) takeResults(ctx context.Context, s *stack, have api.Stack) error {
	outputs, _, err := c.outputs(ctx, have.ID, false)
	s.Outputs = outputs
	s.ID = types.StringValue(have.ID)
	s.URL = types.StringValue(have.URL)
	s.Version = types.StringValue(have.Version)
	s.Owner = types.StringValue(have.Owner)
	s.Protected = types.BoolValue(have.Protected)
	s.InputsSHA256 = digestOf(have)
	return err
}

func digestOf(st api.Stack) types.String {
	return types.StringValue(fmt.Sprintf("%x", sha256.Sum256(append(encode(st.Inputs), encode(st.Dependencies)...))))
}

func readStack(ctx context.Context, c client, state *stack) error {
	have, err := c.findStack(ctx, state.ID, state.Workspace, state.Name)
	if err != nil {
		return err
	}
	if !digestOf(have).Equal(state.InputsSHA256) { // or else they stay as written, though the server has converted their types
		state.takeInputs(ctx, have)
	}
	labels := maps.Clone(have.Labels) // which include the workspace's
	maps.DeleteFunc(labels, func(key, _ string) bool { return state.Labels.Elements()[key] == nil })
	state.Labels = mapOf(labels, state.Labels)
	state.Workspace = types.StringValue(have.Workspace)
	state.Item = types.StringValue(have.Item)
	state.Name = types.StringValue(have.Name)
	state.Settled = types.BoolValue(have.Status != api.StackStatusFailed && have.Status != api.StackStatusInterrupted && have.Run.Status != api.RunStatusAwaitingApproval)
	return c.takeResults(ctx, state, have)
}

func (s *stack) takeInputs(ctx context.Context, have api.Stack) {
	written, _ := objectOf(ctx, "", s.Inputs) // it has been applied
	var secrets []string
	inputs := api.Inputs{}
	for name, value := range have.Inputs {
		isMasked := string(value) == `"(sensitive)"`
		switch {
		case isMasked && written[name] != nil:
			inputs[name] = written[name]
		case isMasked || slices.Contains(namesOf(s.SecretNames.Elements()), name):
			secrets = append(secrets, name)
		default:
			inputs[name] = value
		}
	}
	s.Inputs = dynamicOf(ctx, inputs, s.Inputs)
	s.SecretNames = nameSet(secrets)
	s.Dependencies = mapOf(have.Dependencies, s.Dependencies)
}

// findStack returns a live stack by its id, or until that is known, by its workspace and name.
func (c client) findStack(ctx context.Context, id, workspace, name types.String) (api.Stack, error) {
	if id.ValueString() != "" {
		found, err := c.GetStackWithResponse(ctx, id.ValueString())
		if err != nil {
			return api.Stack{}, err
		}
		if found.JSON200.Status == api.StackStatusDestroyed {
			return api.Stack{}, errGone
		}
		return *found.JSON200, nil
	}
	if workspace.ValueString() == "" || name.ValueString() == "" {
		return api.Stack{}, errors.New("name the stack with its workspace, as in WORKSPACE/NAME")
	}
	listed, err := c.ListStacksWithResponse(ctx, &api.ListStacksParams{Workspace: workspace.ValueStringPointer(), Name: name.ValueStringPointer(), Live: new(true)})
	if err != nil {
		return api.Stack{}, err
	}
	if len(listed.JSON200.Items) == 0 {
		return api.Stack{}, errGone
	}
	return listed.JSON200.Items[0], nil
}
