// Package httpapi serves openapi.yaml. It translates between HTTP and the services, and holds no rules.
package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/time/rate"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/broker"
	"github.com/stackyard/stackyard/internal/bulk"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/rollout"
	"github.com/stackyard/stackyard/internal/servicenow"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/webhook"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Server implements the API.
type Server struct {
	DB         *store.Store
	Tenants    *tenant.Directory
	Catalog    *catalog.Service
	Sources    *source.Service
	Issuer     *issuer.Service
	Workspaces *workspace.Service
	Stacks     *stack.Service
	Bulk       *bulk.Service
	Policies   *policy.Service
	Rollouts   *rollout.Service
	Outbox     *outbox.Service
	Webhooks   *webhook.Service
	ServiceNow *servicenow.Service
	Broker     *broker.Server
	Events     *event.Feed
	Workers    *pool.Register

	// PublicURL is where people reach this server, without a final slash.
	PublicURL string

	// Draining ends when the process has been told to exit, and Closing when it is about to.
	// Live streams then end, for clients to resume elsewhere.
	Draining, Closing context.Context

	// RateLimit is how many requests a second each token may make, with bursts of ten seconds' worth. 0 is no limit.
	RateLimit int

	// Patience is how long a client may take to send a request or to read an answer.
	Patience time.Duration

	Proxies edge.Proxies

	signedIn http.Handler                     // the routes, behind authentication
	requests edge.Throttle[[sha256.Size]byte] // by token
	failures edge.Throttle[netip.Prefix]
	logins   edge.Throttle[netip.Prefix]
}

// Handler returns the API's routes.
func (s *Server) Handler() (http.Handler, error) {
	spec, err := api.GetSpec()
	if err != nil {
		return nil, fmt.Errorf("load the API's description: %w", err)
	}
	s.requests.Rate, s.requests.Burst = rate.Limit(s.RateLimit), 10*s.RateLimit
	s.failures.Rate, s.failures.Burst = rate.Every(2*time.Second), 60
	s.logins.Rate = rate.Every(time.Second)
	s.logins.Burst = 60
	router := chi.NewRouter()
	router.Use(s.checkRequest, validator(spec))
	malformed := func(w http.ResponseWriter, r *http.Request, err error) {
		fail(w, r, fault.New(fault.Malformed, "The request cannot be read: %v.", err))
	}
	strict := api.NewStrictHandlerWithOptions(s, []api.StrictMiddlewareFunc{asCSV, withRevisions}, api.StrictHTTPServerOptions{
		RequestErrorHandlerFunc: malformed, ResponseErrorHandlerFunc: fail,
	})
	s.signedIn = api.HandlerWithOptions(strict, api.ChiServerOptions{BaseRouter: router, Middlewares: []api.MiddlewareFunc{knownParameters(spec)}, ErrorHandlerFunc: malformed})
	marketplace := s.Broker.Handler(actorOf)
	both := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, broker.PathPrefix) {
			marketplace.ServeHTTP(w, r)
		} else {
			s.signedIn.ServeHTTP(w, r)
		}
	})
	return recoverPanics(s.authenticate(both)), nil
}

// GetHealth answers as long as the process serves.
func (*Server) GetHealth(context.Context, api.GetHealthRequestObject) (api.GetHealthResponseObject, error) {
	return api.GetHealth200JSONResponse{HealthAnswerJSONResponse: api.HealthAnswerJSONResponse{Status: "ok"}}, nil
}

// GetReadiness answers as long as requests can succeed.
func (s *Server) GetReadiness(ctx context.Context, _ api.GetReadinessRequestObject) (api.GetReadinessResponseObject, error) {
	if s.Draining.Err() != nil {
		return nil, fault.New(fault.Unavailable, "The server is shutting down.")
	}
	if err := s.DB.Ready(ctx); err != nil {
		return nil, err
	}
	return api.GetReadiness200JSONResponse{HealthAnswerJSONResponse: api.HealthAnswerJSONResponse{Status: "ok"}}, nil
}

func pageOf(cursor *string, limit *int32) store.Page {
	return store.Page{Cursor: orZero(cursor), Limit: orZero(limit)}
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// each converts a list. The result is never nil, so that an empty list is [] in JSON.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, v := range list {
		converted[i] = convert(v)
	}
	return converted
}
