package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
)

// A requestBody is that of a provision, an update or a bind. A platform may send more.
type requestBody struct {
	ServiceID  string                     `json:"service_id"`
	PlanID     string                     `json:"plan_id"`
	Parameters map[string]json.RawMessage `json:"parameters"`
}

type accepted struct {
	DashboardURL string `json:"dashboard_url,omitempty"`
	Operation    string `json:"operation,omitempty"` // a run's id
}

type operationState struct {
	State       string `json:"state"`
	Description string `json:"description"`
}

var (
	errNoInstance = refusal{status: http.StatusNotFound, Description: "There is no such service instance."}
	errGone       = refusal{status: http.StatusGone, Description: "It does not exist."}
	errBusy       = refusal{http.StatusUnprocessableEntity, "ConcurrencyError", "Another operation on this service instance is in progress."}
)

func (c call) readBody() (r requestBody, err error) {
	if err := json.NewDecoder(c.Body).Decode(&r); err != nil {
		return r, fault.New(fault.Malformed, "The body must be a JSON object of up to 1 MB, whose parameters are an object.")
	}
	return r, nil
}

// stackOf returns an instance's stack, even one that is destroyed.
func (s *Server) stackOf(c call) (stack.Stack, error) {
	id, err := s.DB.GetBrokerInstance(c.Context(), c.actor.TenantID, c.instanceID())
	if store.IsMissing(err) {
		return stack.Stack{}, errNoInstance
	}
	if err != nil {
		return stack.Stack{}, fmt.Errorf("find the instance: %w", err)
	}
	st, err := s.Stacks.Get(c.Context(), c.actor, id)
	if fault.Is(err, fault.NotFound) { // it still exists, so the platform must not forget it
		return st, fault.New(fault.Forbidden, "This instance's stack is in a workspace that the broker's token cannot view.")
	}
	return st, err
}

func (s *Server) provision(c call) (answer, error) {
	r, err := c.readBody()
	if err := cmp.Or(err, c.needAsync()); err != nil {
		return answer{}, err
	}
	p, err := placeOf(c.actor, r.ServiceID, r.PlanID)
	if err != nil {
		return answer{}, err
	}
	order := stack.Order{Workspace: p.workspace, Item: p.item, Inputs: r.Parameters, ExternalRef: c.instanceID()}
	order.Then = func(tx *store.Tx, stackID, _ string) error {
		return tx.CreateBrokerInstance(c.Context(), c.actor.TenantID, c.instanceID(), stackID)
	}
	st, err := s.Stacks.Order(c.Context(), c.actor, order, "broker-"+c.instanceID())
	switch {
	case store.Violates(err, "broker_instances_pkey"), fault.Is(err, fault.KeyReused), err == nil && !st.IsLive:
		return answer{}, refusal{status: http.StatusConflict, Description: "Another service instance has had this id."}
	case fault.Is(err, fault.NotFound):
		return answer{}, refusal{status: http.StatusBadRequest, Description: err.Error()}
	case err != nil:
		return answer{}, err
	case st.Status == lifecycle.StackReady:
		return answer{http.StatusOK, accepted{DashboardURL: s.dashboardOf(st)}}, nil
	default:
		return answer{http.StatusAccepted, accepted{s.dashboardOf(st), st.Run.ID}}, nil
	}
}

func (s *Server) dashboardOf(st stack.Stack) string { return s.PublicURL + "/stacks/" + st.ID }

// idleStackOf returns an instance's stack if it is live, and no run of it is under way or awaits approval.
func (s *Server) idleStackOf(c call) (stack.Stack, error) {
	st, err := s.stackOf(c)
	switch {
	case err != nil:
		return st, err
	case !st.IsLive:
		return st, errNoInstance
	case !st.Run.Done():
		return st, errBusy
	default:
		return st, nil
	}
}

func (s *Server) fetchInstance(c call) (answer, error) {
	st, err := s.idleStackOf(c)
	if st.Status == lifecycle.StackProvisioning {
		err = errNoInstance
	}
	p := place{c.actor.TenantID, st.Item, st.Workspace}
	return answer{http.StatusOK, struct {
		requestBody
		accepted
	}{requestBody{p.serviceID(), p.planID(), st.Inputs}, accepted{DashboardURL: s.dashboardOf(st)}}}, err
}

func (s *Server) update(c call) (answer, error) {
	r, err := c.readBody()
	if err := cmp.Or(err, c.needAsync()); err != nil {
		return answer{}, err
	}
	st, err := s.idleStackOf(c)
	if errors.Is(err, errBusy) && r.repeats(st.Run) {
		return answer{http.StatusAccepted, accepted{Operation: st.Run.ID}}, nil
	}
	if err != nil {
		return answer{}, err
	}
	if r.PlanID != "" && r.PlanID != (place{c.actor.TenantID, st.Item, st.Workspace}).planID() {
		return answer{}, refusal{status: http.StatusUnprocessableEntity, Description: "An instance's plan cannot be changed."}
	}
	run, err := s.Stacks.Start(c.Context(), c.actor, stack.Request{StackID: st.ID, Action: lifecycle.Update, Inputs: r.Parameters}, "")
	return answer{http.StatusAccepted, accepted{Operation: run.ID}}, err
}

// repeats reports whether a run is the update that the request asks for. One that changes a secret never counts, since that is masked.
func (r requestBody) repeats(run stack.Run) bool {
	for name, value := range r.Parameters {
		if !(seal.Value{JSON: value}).Equals(seal.Value{JSON: run.Inputs[name]}) {
			return false
		}
	}
	return run.Action == lifecycle.Update && !slices.ContainsFunc(run.Asked.Changes, func(c lifecycle.InputChange) bool { return r.Parameters[c.Name] == nil })
}

func (s *Server) deprovision(c call) (answer, error) {
	if err := c.needAsync(); err != nil {
		return answer{}, err
	}
	st, err := s.stackOf(c)
	switch {
	case errors.Is(err, errNoInstance), err == nil && !st.IsLive:
		return answer{}, errGone
	case err != nil:
		return answer{}, err
	case st.Run.Action == lifecycle.Destroy && !st.Run.Done():
		return answer{http.StatusAccepted, accepted{Operation: st.Run.ID}}, nil
	}
	run, err := s.Stacks.Start(c.Context(), c.actor, stack.Request{StackID: st.ID, Action: lifecycle.Destroy}, "")
	return answer{http.StatusAccepted, accepted{Operation: run.ID}}, err
}

func (s *Server) lastOperation(c call) (answer, error) {
	st, err := s.stackOf(c)
	if err != nil {
		return answer{}, err
	}
	run, err := s.Stacks.GetRun(c.Context(), c.actor, cmp.Or(c.URL.Query().Get("operation"), st.Run.ID))
	if fault.Is(err, fault.NotFound) || err == nil && run.StackID != st.ID {
		err = fault.New(fault.Invalid, "That is no operation of this service instance.")
	}
	state := operationState{State: "in progress", Description: run.Message}
	switch {
	case run.Status == lifecycle.Succeeded:
		state.State = "succeeded"
	case run.Status == lifecycle.AwaitingApproval:
		state.Description += " It can be approved at " + s.PublicURL + "/runs/" + run.ID
	case run.Done():
		state.State = "failed"
	}
	return answer{http.StatusOK, state}, err
}
