// Package broker serves the Open Service Broker API 2.17, for Cloud Foundry and other marketplaces.
// An item is a service, a workspace is one of its plans, and a stack is an instance. It holds no rules.
package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// PathPrefix begins the path of each route.
const PathPrefix = "/v2/"

const maxBody = 1 << 20

// A Server implements the API.
type Server struct {
	DB         *store.Store
	Catalog    *catalog.Service
	Workspaces *workspace.Service
	Stacks     *stack.Service
	PublicURL  string
}

// A call is a request of a platform that has signed in.
type call struct {
	*http.Request

	actor access.Actor
}

// An answer is a status with a body for JSON.
type answer struct {
	status int
	body   any
}

// A refusal is an answer that the specification has its own status or code for.
type refusal struct {
	status      int
	Code        string `json:"error,omitempty"`
	Description string `json:"description"`
}

func (r refusal) Error() string { return r.Description }

// Handler returns the routes. They must be behind authentication, whose result actorOf gives.
func (s *Server) Handler(actorOf func(context.Context) access.Actor) http.Handler {
	router := chi.NewRouter()
	route := func(method, pattern string, handle func(call) (answer, error)) {
		router.MethodFunc(method, PathPrefix+pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			a, err := checked(call{r, actorOf(r.Context())}, handle)
			if err != nil {
				refused := refusalOf(r, err)
				a = answer{refused.status, refused}
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header()["X-Broker-Api-Request-Identity"] = r.Header.Values("X-Broker-Api-Request-Identity")
			w.WriteHeader(a.status)
			_ = json.NewEncoder(w).Encode(a.body) // the client may be gone
		})
	}
	const instance = "service_instances/{instance}"
	const binding = instance + "/service_bindings/{binding}"
	route(http.MethodGet, "catalog", s.listServices)
	route(http.MethodPut, instance, s.provision)
	route(http.MethodGet, instance, s.fetchInstance)
	route(http.MethodPatch, instance, s.update)
	route(http.MethodDelete, instance, s.deprovision)
	route(http.MethodGet, instance+"/last_operation", s.lastOperation)
	route(http.MethodPut, binding, s.bind)
	route(http.MethodGet, binding, s.fetchBinding)
	route(http.MethodDelete, binding, s.unbind)
	return router
}

func checked(c call, handle func(call) (answer, error)) (answer, error) {
	if !strings.HasPrefix(c.Header.Get("X-Broker-Api-Version"), "2.") {
		return answer{}, refusal{status: http.StatusPreconditionFailed, Description: "This broker speaks version 2.17. Send X-Broker-API-Version: 2.17."}
	}
	var faults fault.Fields
	faults.CheckLabel("instance_id", c.instanceID(), 100)
	faults.CheckLabel("binding_id", c.bindingID(), 100)
	if err := cmp.Or(edge.CheckURL(c.URL), faults.Err()); err != nil {
		return answer{}, err
	}
	if _, err := c.actor.Reach(access.Order); err != nil {
		return answer{}, err
	}
	return handle(c)
}

func refusalOf(r *http.Request, err error) refusal {
	if refused, isRefusal := errors.AsType[refusal](err); isRefusal {
		return refused
	}
	f := edge.Explain(r, err)
	refused := refusal{status: edge.Status(f), Description: f.Message}
	switch {
	case f.Code == fault.Invalid:
		refused.status = http.StatusBadRequest
	case f.Code == fault.RunActive:
		refused.status = http.StatusUnprocessableEntity
		refused.Code = "ConcurrencyError"
	case refused.status == http.StatusConflict && f.Code != fault.KeyReused: // which to a platform means that the instance exists
		refused.status = http.StatusUnprocessableEntity
	}
	return refused
}

func (c call) instanceID() string { return chi.URLParam(c.Request, "instance") }

func (c call) bindingID() string { return chi.URLParam(c.Request, "binding") }

// needAsync fails unless the platform will poll, since a run takes longer than a request may.
func (c call) needAsync() error {
	if c.URL.Query().Get("accepts_incomplete") != "true" {
		return refusal{http.StatusUnprocessableEntity, "AsyncRequired", "This broker works asynchronously. Send accepts_incomplete=true."}
	}
	return nil
}
