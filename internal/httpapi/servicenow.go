package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/servicenow"
	"github.com/stackyard/stackyard/internal/stack"
)

// ConnectServiceNow implements PUT /v1/servicenow.
func (s *Server) ConnectServiceNow(ctx context.Context, r api.ConnectServiceNowRequestObject) (api.ConnectServiceNowResponseObject, error) {
	b := r.Body
	in, err := s.ServiceNow.Connect(ctx, actorOf(ctx), servicenow.Instance{URL: b.URL, Credentials: servicenow.Credentials(b.Credentials), States: b.States})
	return api.ConnectServiceNow200JSONResponse(toInstance(in)), err
}

// GetServiceNow implements GET /v1/servicenow.
func (s *Server) GetServiceNow(ctx context.Context, _ api.GetServiceNowRequestObject) (api.GetServiceNowResponseObject, error) {
	in, err := s.ServiceNow.Instance(ctx, actorOf(ctx))
	return api.GetServiceNow200JSONResponse(toInstance(in)), err
}

// DisconnectServiceNow implements DELETE /v1/servicenow.
func (s *Server) DisconnectServiceNow(ctx context.Context, _ api.DisconnectServiceNowRequestObject) (api.DisconnectServiceNowResponseObject, error) {
	in, err := s.ServiceNow.Disconnect(ctx, actorOf(ctx))
	return api.DisconnectServiceNow200JSONResponse(toInstance(in)), err
}

// InstallServiceNowScripts implements POST /v1/servicenow/install.
func (s *Server) InstallServiceNowScripts(ctx context.Context, r api.InstallServiceNowScriptsRequestObject) (api.InstallServiceNowScriptsResponseObject, error) {
	b := r.Body
	installed, err := s.ServiceNow.Install(ctx, actorOf(ctx), servicenow.Installation{
		ServerURL: strings.TrimRight(cmp.Or(b.ServerURL, s.PublicURL), "/"),
		Token:     b.Token,
		Admin:     servicenow.Credentials(b.Admin),
		UpdateSet: b.UpdateSet,
	})
	return api.InstallServiceNowScripts200JSONResponse(installed), err
}

// OfferInServiceNow implements POST /v1/servicenow/offers.
func (s *Server) OfferInServiceNow(ctx context.Context, r api.OfferInServiceNowRequestObject) (api.OfferInServiceNowResponseObject, error) {
	b := r.Body
	offered, err := s.ServiceNow.Offer(ctx, actorOf(ctx), servicenow.Offer{
		Route:           servicenow.Route{Item: b.Item, Workspace: b.Workspace, Action: servicenow.Action(b.Action), Operation: b.Operation, AfterApproval: b.AfterApproval},
		WithoutApproval: b.WithoutApproval,
		Catalog:         b.Catalog,
		Category:        b.Category,
		Admin:           servicenow.Credentials(b.Admin),
		UpdateSet:       b.UpdateSet,
	})
	offered.Variables = append([]string{}, offered.Variables...)
	return api.OfferInServiceNow200JSONResponse(offered), err
}

// ListServiceNowForms implements GET /v1/servicenow/offers.
func (s *Server) ListServiceNowForms(ctx context.Context, _ api.ListServiceNowFormsRequestObject) (api.ListServiceNowFormsResponseObject, error) {
	forms, err := s.ServiceNow.Forms(ctx, actorOf(ctx))
	list := api.ListServiceNowForms200JSONResponse{Items: []api.ServiceNowForm{}}
	for _, f := range forms {
		list.Items = append(list.Items, api.ServiceNowForm{
			Name: f.Name, URL: f.URL, Item: f.Item, Workspace: f.Workspace, Action: api.TicketAction(f.Action), Operation: f.Operation,
			Version: f.MadeFor, Latest: f.Latest, Behind: f.IsBehind(),
		})
	}
	return list, err
}

// CheckServiceNow implements POST /v1/servicenow/check.
func (s *Server) CheckServiceNow(ctx context.Context, r api.CheckServiceNowRequestObject) (api.CheckServiceNowResponseObject, error) {
	steps, err := s.ServiceNow.Check(ctx, actorOf(ctx), servicenow.Check{Admin: servicenow.Credentials(r.Body.Admin), Ticket: r.Body.Ticket})
	var list api.CheckServiceNow200JSONResponse
	for _, step := range steps {
		list.Items = append(list.Items, api.ServiceNowStep{Name: step.Name, Outcome: string(step.Outcome), Problem: step.Problem, Remedy: step.Remedy})
	}
	return list, err
}

// SubmitTicket implements POST /v1/servicenow/tickets.
func (s *Server) SubmitTicket(ctx context.Context, r api.SubmitTicketRequestObject) (api.SubmitTicketResponseObject, error) {
	b := r.Body
	variables, err := readVariables(b.Variables)
	if err != nil {
		return nil, err
	}
	ticket, err := s.ServiceNow.Submit(ctx, actorOf(ctx), servicenow.Request{
		SysID: b.SysID, Number: b.Number, RequestedFor: b.RequestedFor, OpenedBy: b.OpenedBy, ApprovedBy: b.ApprovedBy, Action: servicenow.Action(b.Action),
		Workspace: b.Workspace, Item: b.Item, Version: b.Version, Name: b.Name, Lifetime: b.Lifetime, Stack: b.Stack, ExtendBy: b.ExtendBy, Variables: variables,
		Operation: b.Operation, Dependencies: b.Dependencies, Groups: b.OpenedByGroups, Labels: label.Set(b.Labels),
	})
	return api.SubmitTicket202JSONResponse(s.toTicket(ticket)), err
}

// readVariables also takes the object inside a string, which is how a flow's REST step has it.
func readVariables(value json.RawMessage) (variables api.Inputs, err error) {
	text := string(value)
	_ = json.Unmarshal(value, &text) // an object stays as it is
	if strings.TrimSpace(text) != "" && (checkJSON([]byte(text)) != nil || json.Unmarshal([]byte(text), &variables) != nil) {
		var faults fault.Fields
		faults.Add("variables", "must be an object of names and values, or such an object as a JSON string")
		return nil, faults.Err()
	}
	return variables, nil
}

// GetTicket implements GET /v1/servicenow/tickets/{id}.
func (s *Server) GetTicket(ctx context.Context, r api.GetTicketRequestObject) (api.GetTicketResponseObject, error) {
	ticket, err := s.ServiceNow.Ticket(ctx, actorOf(ctx), r.ID)
	return api.GetTicket200JSONResponse(s.toTicket(ticket)), err
}

// DecideTicket implements POST /v1/servicenow/tickets/{id}/decision.
func (s *Server) DecideTicket(ctx context.Context, r api.DecideTicketRequestObject) (api.DecideTicketResponseObject, error) {
	verdict := stack.Verdict{Digest: r.Body.PlanDigest, Comment: r.Body.Comment}
	ticket, err := s.ServiceNow.Decide(ctx, actorOf(ctx), r.ID, r.Body.Decision == api.DecisionApprove, verdict, r.Body.Approver)
	return api.DecideTicket200JSONResponse(s.toTicket(ticket)), err
}

func toInstance(in servicenow.Instance) api.ServiceNowInstance {
	return api.ServiceNowInstance{URL: in.URL, Credentials: api.ServiceNowCredentials(in.Credentials), States: in.States}
}

func (s *Server) toTicket(t servicenow.Ticket) api.Ticket {
	outputs := t.Outputs.Plain()
	maps.DeleteFunc(outputs, func(_ string, value json.RawMessage) bool { return value == nil })
	encoded, _ := json.Marshal(outputs) // its values are JSON
	run := cmp.Or(t.Run, &stack.Run{Status: lifecycle.Succeeded})
	return api.Ticket{
		SysID: t.SysID, Number: t.Number, Action: api.TicketAction(t.Action), Message: t.Message(), Outputs: string(encoded),
		StackID: t.Stack.ID, StackName: t.Stack.Name, StackStatus: api.StackStatus(t.Stack.Status), URL: s.toStack(t.Stack).URL,
		RunID: run.ID, Status: api.RunStatus(run.Status), Done: run.Done(), PlanDigest: run.PlanDigest,
	}
}
