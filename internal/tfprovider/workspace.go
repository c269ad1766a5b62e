package tfprovider

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type workspace struct {
	values

	ID                    types.String `tfsdk:"id"`
	Name                  types.String `tfsdk:"name"`
	Approval              types.String `tfsdk:"approval"`
	ApprovalTimeout       types.String `tfsdk:"approval_timeout"`
	ApprovalsRequired     types.Int32  `tfsdk:"approvals_required"`
	SeparateApprover      types.Bool   `tfsdk:"separate_approver"`
	Frozen                types.Bool   `tfsdk:"frozen"`
	ClaimScope            types.String `tfsdk:"claim_scope"`
	DriftInterval         types.String `tfsdk:"drift_interval"`
	DefaultLifetime       types.String `tfsdk:"default_lifetime"`
	MaxLifetime           types.String `tfsdk:"max_lifetime"`
	MaxStacks             types.Int32  `tfsdk:"max_stacks"`
	MaxStacksPerRequester types.Int32  `tfsdk:"max_stacks_per_requester"`
	MaxConcurrentRuns     types.Int32  `tfsdk:"max_concurrent_runs"`
	Pool                  types.String `tfsdk:"pool"`
	VariableSets          types.List   `tfsdk:"variable_sets"`
	OrderEnv              types.Set    `tfsdk:"order_env"`
	Labels                types.Map    `tfsdk:"labels"`
	RequiredLabels        types.Set    `tfsdk:"required_labels"`
	ItemVersions          types.Map    `tfsdk:"item_versions"`
}

func newWorkspace() resource.Resource {
	return &managed[workspace]{
		name:        "workspace",
		description: "The variables, credentials and rules that stacks share.",
		attributes: withValues(map[string]schema.Attribute{
			"id":                       issued(false),
			"name":                     identifying(""),
			"approval":                 textSetting(),
			"approval_timeout":         textSetting(),
			"approvals_required":       numberSetting(),
			"separate_approver":        flagSetting(),
			"frozen":                   flagSetting(),
			"claim_scope":              textSetting(),
			"drift_interval":           textSetting(),
			"default_lifetime":         textSetting(),
			"max_lifetime":             textSetting(),
			"max_stacks":               numberSetting(),
			"max_stacks_per_requester": numberSetting(),
			"max_concurrent_runs":      numberSetting(),
			"pool":                     textSetting(),
			"variable_sets":            schema.ListAttribute{Optional: true, ElementType: types.StringType, Description: "The weakest first."},
			"order_env":                textSet(),
			"labels":                   textMap(),
			"required_labels":          textSet(),
			"item_versions":            textMap(),
		}),
		importID: []string{"name"},
		foresee: func(plan *workspace, config workspace) error {
			plan.SecretNames = config.secretNames()
			return nil
		},
		create: createWorkspace,
		update: updateWorkspace,
		read: func(ctx context.Context, c client, state *workspace) error {
			found, err := c.GetWorkspaceWithResponse(ctx, state.Name.ValueString())
			if err != nil {
				return err
			}
			state.takeRules(found.JSON200)
			state.take(ctx, valuesOf(found.JSON200))
			return nil
		},
		remove: func(ctx context.Context, c client, state workspace) error {
			_, err := c.DeleteWorkspaceWithResponse(ctx, state.Name.ValueString())
			return err
		},
	}
}

func createWorkspace(ctx context.Context, c client, plan *workspace, config workspace) error {
	change, err := config.changeFromWorkspace(ctx, &api.Workspace{})
	if err != nil {
		return err
	}
	request := api.NewWorkspace{Name: plan.Name.ValueString()}
	if err := json.Unmarshal(encode(change), &request); err != nil { // which has the same fields
		return err
	}
	created, err := c.CreateWorkspaceWithResponse(ctx, request)
	if err != nil {
		return err
	}
	plan.takeRules(created.JSON201)
	return nil
}

func updateWorkspace(ctx context.Context, c client, plan *workspace, config, _ workspace) error {
	found, err := c.GetWorkspaceWithResponse(ctx, plan.Name.ValueString())
	if err != nil {
		return err
	}
	change, err := config.changeFromWorkspace(ctx, found.JSON200)
	if err != nil {
		return err
	}
	_, err = c.UpdateWorkspaceWithResponse(ctx, plan.Name.ValueString(), change, api.IfRevision(found.JSON200.Revision))
	return err
}

func valuesOf(w *api.Workspace) api.VariableSet {
	return api.VariableSet{Variables: w.Variables, Env: w.Env, DynamicCredentials: w.DynamicCredentials}
}

func (w workspace) changeFromWorkspace(ctx context.Context, had *api.Workspace) (api.WorkspaceChange, error) {
	v, err := w.changeFrom(ctx, valuesOf(had))
	change := api.WorkspaceChange{
		Variables:               v.Variables,
		Env:                     v.Env,
		DynamicCredentials:      v.DynamicCredentials,
		UnsetVariables:          v.UnsetVariables,
		UnsetEnv:                v.UnsetEnv,
		UnsetDynamicCredentials: v.UnsetDynamicCredentials,
		Approval:                api.ApprovalRule(w.Approval.ValueString()),
		ApprovalTimeout:         w.ApprovalTimeout.ValueString(),
		ApprovalsRequired:       w.ApprovalsRequired.ValueInt32Pointer(),
		SeparateApprover:        w.SeparateApprover.ValueBoolPointer(),
		Frozen:                  w.Frozen.ValueBoolPointer(),
		ClaimScope:              w.ClaimScope.ValueStringPointer(),
		DriftInterval:           w.DriftInterval.ValueString(),
		DefaultLifetime:         w.DefaultLifetime.ValueString(),
		MaxLifetime:             w.MaxLifetime.ValueString(),
		MaxStacks:               w.MaxStacks.ValueInt32Pointer(),
		MaxStacksPerRequester:   w.MaxStacksPerRequester.ValueInt32Pointer(),
		MaxConcurrentRuns:       w.MaxConcurrentRuns.ValueInt32Pointer(),
		Pool:                    w.Pool.ValueString(),
		OrderEnv:                new(namesOf(w.OrderEnv.Elements())),
		RequiredLabels:          new(namesOf(w.RequiredLabels.Elements())),
		Labels:                  textsOf(w.Labels),
		UnsetLabels:             missingFrom(textsOf(w.Labels), had.Labels),
		ItemVersions:            textsOf(w.ItemVersions),
		UnsetItemVersions:       missingFrom(textsOf(w.ItemVersions), had.ItemVersions),
	}
	if sets := namesOf(w.VariableSets.Elements()); !slices.Equal(sets, had.VariableSets) { // which only a tenant's admin may give
		change.VariableSets = &sets
	}
	return change, err
}

func (w *workspace) takeRules(have *api.Workspace) {
	w.ID = types.StringValue(have.ID)
	w.Approval = types.StringValue(string(have.Approval))
	w.ApprovalTimeout = durationOf(have.ApprovalTimeout, w.ApprovalTimeout)
	w.ApprovalsRequired = types.Int32Value(have.ApprovalsRequired)
	w.SeparateApprover = types.BoolValue(have.SeparateApprover)
	w.Frozen = types.BoolValue(have.Frozen)
	w.ClaimScope = types.StringValue(have.ClaimScope)
	w.DriftInterval = durationOf(have.DriftInterval, w.DriftInterval)
	w.DefaultLifetime = durationOf(have.DefaultLifetime, w.DefaultLifetime)
	w.MaxLifetime = durationOf(have.MaxLifetime, w.MaxLifetime)
	w.MaxStacks = types.Int32Value(have.MaxStacks)
	w.MaxStacksPerRequester = types.Int32Value(have.MaxStacksPerRequester)
	w.MaxConcurrentRuns = types.Int32Value(have.MaxConcurrentRuns)
	w.Pool = types.StringValue(have.Pool)
	w.VariableSets = listOf(have.VariableSets, w.VariableSets)
	w.OrderEnv = setOf(have.OrderEnv, w.OrderEnv)
	w.Labels = mapOf(have.Labels, w.Labels)
	w.RequiredLabels = setOf(have.RequiredLabels, w.RequiredLabels)
	w.ItemVersions = mapOf(have.ItemVersions, w.ItemVersions)
}
