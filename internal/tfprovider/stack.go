package tfprovider

import (
	"cmp"
	"context"
	"crypto/sha256"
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

// beingCreated is the external_ref of a stack that is not in Terraform's state yet. By it, a create that was cut off finds its order again.
const beingCreated = "Terraform is creating it"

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
			"settled":       schema.BoolAttribute{Computed: true, Default: booldefault.StaticBool(true), Description: "False while its last apply has failed, so that the next apply here tries again."},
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

func (s stack) allInputs(ctx context.Context) (api.Inputs, error) {
	inputs, err := objectOf(ctx, "inputs", s.Inputs)
	if err != nil {
		return nil, err
	}
	for name, text := range textsOf(s.SecretInputs, s.SecretInputsWO) {
		inputs[name] = encode(text)
	}
	return inputs, nil
}

func createStack(ctx context.Context, c client, plan *stack, config stack) error {
	st, err := c.findStack(ctx, plan.ID, plan.Workspace, plan.Name)
	isResumed := err == nil && st.ExternalRef == beingCreated && st.Item == plan.Item.ValueString()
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
	if _, hasFailed := errors.AsType[runFailed](err); hasFailed && readStack(ctx, c, plan) == nil {
		return tainted{err}
	}
	if err != nil {
		return err
	}
	change := api.StackChange{ExternalRef: new(""), Labels: textsOf(config.Labels), Protected: config.Protected.ValueBoolPointer()}
	return c.edit(ctx, plan, change)
}

func (c client) order(ctx context.Context, config stack) (api.Stack, error) {
	inputs, err := config.allInputs(ctx)
	if err != nil {
		return api.Stack{}, err
	}
	ordered, err := c.OrderStackWithResponse(ctx, nil, api.Order{
		Workspace:    config.Workspace.ValueString(),
		Item:         config.Item.ValueString(),
		Version:      config.Version.ValueString(),
		Name:         config.Name.ValueString(),
		Owner:        config.Owner.ValueString(),
		Inputs:       inputs,
		Dependencies: textsOf(config.Dependencies),
		Labels:       textsOf(config.Labels),
		ExternalRef:  beingCreated,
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
	change := api.StackChange{Labels: textsOf(config.Labels), UnsetLabels: missingFrom(plan.Labels.Elements(), state.Labels.Elements())}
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
	state.Settled = types.BoolValue(have.Status != api.StackStatusFailed && have.Status != api.StackStatusInterrupted)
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
