package tfprovider

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/stackyard/stackyard/api"
)

// A managed is a type of resource whose values are an M. It does all that the types have in common.
type managed[M any] struct {
	name        string
	description string
	attributes  map[string]schema.Attribute

	// importID names the attributes that an import's id has, with slashes between them. It may leave out all but the last.
	importID []string

	// create and update fill in what the plan has left unknown. Only the configuration has write-only values.
	create func(ctx context.Context, c client, plan *M, config M) error
	update func(ctx context.Context, c client, plan *M, config, state M) error // nil if any change replaces
	read   func(ctx context.Context, c client, state *M) error
	remove func(ctx context.Context, c client, state M) error

	// foresee may fill in what follows from the configuration.
	foresee func(plan *M, config M) error

	client client
}

// errGone says that the server no longer has an object.
var errGone = errors.New("the server has no such object")

// A tainted is the error of a create that has left something to destroy.
type tainted struct{ error }

func isGone(err error) bool {
	problem, isProblem := errors.AsType[*api.Problem](err)
	return isProblem && problem.Code == "not_found" || errors.Is(err, errGone)
}

func report(diagnostics *diag.Diagnostics, err error) {
	if err != nil {
		diagnostics.AddError("Stackyard", err.Error())
	}
}

func (m *managed[M]) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = "stackyard_" + m.name
}

func (m *managed[M]) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = schema.Schema{Description: m.description, Attributes: m.attributes}
}

func (m *managed[M]) Configure(_ context.Context, request resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	m.client, _ = request.ProviderData.(client) // there is none while the configuration is validated
}

func (m *managed[M]) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	if m.foresee == nil || request.Plan.Raw.IsNull() {
		return
	}
	var plan, config M
	response.Diagnostics.Append(request.Plan.Get(ctx, &plan)...)
	response.Diagnostics.Append(request.Config.Get(ctx, &config)...)
	if response.Diagnostics.HasError() {
		return
	}
	report(&response.Diagnostics, m.foresee(&plan, config))
	response.Diagnostics.Append(response.Plan.Set(ctx, plan)...)
}

func (m *managed[M]) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	var plan, config M
	response.Diagnostics.Append(request.Plan.Get(ctx, &plan)...)
	response.Diagnostics.Append(request.Config.Get(ctx, &config)...)
	if response.Diagnostics.HasError() {
		return
	}
	err := m.create(ctx, m.client, &plan, config)
	if _, isLeft := errors.AsType[tainted](err); isLeft || err == nil {
		response.Diagnostics.Append(response.State.Set(ctx, plan)...)
	}
	report(&response.Diagnostics, err)
}

func (m *managed[M]) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	var state M
	response.Diagnostics.Append(request.State.Get(ctx, &state)...)
	if response.Diagnostics.HasError() {
		return
	}
	switch err := m.read(ctx, m.client, &state); {
	case isGone(err):
		response.State.RemoveResource(ctx)
	case err != nil:
		report(&response.Diagnostics, err)
	default:
		response.Diagnostics.Append(response.State.Set(ctx, state)...)
	}
}

func (m *managed[M]) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	var plan, config, state M
	response.Diagnostics.Append(request.Plan.Get(ctx, &plan)...)
	response.Diagnostics.Append(request.Config.Get(ctx, &config)...)
	response.Diagnostics.Append(request.State.Get(ctx, &state)...)
	if response.Diagnostics.HasError() {
		return
	}
	if err := m.update(ctx, m.client, &plan, config, state); err != nil {
		report(&response.Diagnostics, err)
		return
	}
	response.Diagnostics.Append(response.State.Set(ctx, plan)...)
}

func (m *managed[M]) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	var state M
	response.Diagnostics.Append(request.State.Get(ctx, &state)...)
	if response.Diagnostics.HasError() {
		return
	}
	if err := m.remove(ctx, m.client, state); !isGone(err) {
		report(&response.Diagnostics, err)
	}
}

func (m *managed[M]) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	parts := strings.SplitN(request.ID, "/", len(m.importID))
	for i, name := range m.importID[len(m.importID)-len(parts):] {
		response.Diagnostics.Append(response.State.SetAttribute(ctx, path.Root(name), parts[i])...)
	}
}

// find returns the first item that matches on any page of a list, or errGone.
func find[T any](page func(cursor *string) ([]T, string, error), matches func(T) bool) (found T, err error) {
	var cursor *string
	for {
		items, next, err := page(cursor)
		if err != nil {
			return found, err
		}
		if i := slices.IndexFunc(items, matches); i >= 0 {
			return items[i], nil
		}
		if next == "" {
			return found, errGone
		}
		cursor = &next
	}
}
