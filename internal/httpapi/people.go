package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/tenant"
)

// GetCaller implements GET /v1/me.
func (s *Server) GetCaller(ctx context.Context, _ api.GetCallerRequestObject) (api.GetCallerResponseObject, error) {
	actor := actorOf(ctx)
	caller, err := s.Tenants.Describe(ctx, actor)
	roles := each(caller.Roles, func(r tenant.ScopedRole) api.HeldRole {
		return api.HeldRole{Role: string(r.Role), Workspace: r.Workspace, OwnStacks: r.OwnStacks, Allows: r.Role.Allows()}
	})
	return api.GetCaller200JSONResponse{
		Subject: actor.Name, Tenant: caller.Tenant, Groups: actor.Groups, Roles: roles, ActsOnBehalf: actor.ActsOnBehalf, Preapproves: actor.Preapproves,
	}, err
}

// ListContacts implements GET /v1/contacts.
func (s *Server) ListContacts(ctx context.Context, r api.ListContactsRequestObject) (api.ListContactsResponseObject, error) {
	list, err := s.Tenants.ListContacts(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListContacts200JSONResponse{Items: each(list.Items, toContact), NextCursor: list.Next}, err
}

// SetContact implements PUT /v1/contacts/{subject}.
func (s *Server) SetContact(ctx context.Context, r api.SetContactRequestObject) (api.SetContactResponseObject, error) {
	contact, err := s.Tenants.SetContact(ctx, actorOf(ctx), r.Subject, r.Body.Email)
	return api.SetContact200JSONResponse(toContact(contact)), err
}

// DeleteContact implements DELETE /v1/contacts/{subject}.
func (s *Server) DeleteContact(ctx context.Context, r api.DeleteContactRequestObject) (api.DeleteContactResponseObject, error) {
	contact, err := s.Tenants.DeleteContact(ctx, actorOf(ctx), r.Subject)
	return api.DeleteContact200JSONResponse(toContact(contact)), err
}

func toContact(c tenant.Contact) api.Contact {
	return api.Contact{Subject: c.Subject, Email: c.Email, FromSignIn: c.FromSignIn}
}

// HandOverStacks implements POST /v1/handovers.
func (s *Server) HandOverStacks(ctx context.Context, r api.HandOverStacksRequestObject) (api.HandOverStacksResponseObject, error) {
	results, err := s.Stacks.HandOver(ctx, actorOf(ctx), stack.Handover(*r.Body))
	return api.HandOverStacks200JSONResponse(toResults(results)), err
}
