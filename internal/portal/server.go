// Package portal serves the pages that people use in a browser. Like httpapi it translates, and holds no rules.
// A page's handler and its template share a file name.
package portal

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/servicenow"
	"github.com/stackyard/stackyard/internal/webhook"

	"github.com/go-chi/chi/v5"
	"golang.org/x/time/rate"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/bulk"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/rollout"
	"github.com/stackyard/stackyard/internal/sheet"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Server serves the portal. Its settings mean what those of httpapi.Server do.
type Server struct {
	Tenants    *tenant.Directory
	Catalog    *catalog.Service
	Sources    *source.Service
	Issuer     *issuer.Service
	Workspaces *workspace.Service
	Stacks     *stack.Service
	Bulk       *bulk.Service
	Rollouts   *rollout.Service
	Workers    *pool.Register
	Outbox     *outbox.Service
	Policies   *policy.Service
	Webhooks   *webhook.Service
	ServiceNow *servicenow.Service
	// Download answers a request for one of the API's lists with CSV.
	Download func(http.ResponseWriter, *http.Request, access.Actor)

	PublicURL string
	Closing   context.Context
	RateLimit int
	Patience  time.Duration

	requests edge.Throttle[[2]string] // by tenant and person
	sent     sentForms
}

// Routes returns the portal's routes. A POST names the page to show again if it is refused.
func (s *Server) Routes() chi.Router {
	r := chi.NewRouter()
	r.Get("/assets/{version}/{name}", serveAsset)
	r.Get("/sign-in", open(s.signInPage))
	r.Post("/sign-in", open(act(s.signIn, s.signInPage)))
	r.Post("/sign-in/oidc", open(act(s.beginCodeFlow, s.signInPage)))
	r.Get(tenant.CallbackPath, open(act(s.finishCodeFlow, s.signInPage)))
	r.Get(tenant.CallbackPath+"/{tenant}", open(act(s.finishCodeFlow, s.signInPage)))
	r.Get("/sign-in/link", open(s.followLink))
	r.Post("/sign-in/link", open(act(s.redeemLink, s.signInPage)))
	r.Post("/sign-out", open(act(s.signOut, s.signInPage)))

	get := func(pattern string, show page) { r.Get(pattern, s.private(show)) }
	post := func(pattern string, do action, again page) { r.Post(pattern, s.private(act(do, again))) }
	get("/login", s.loginPage)
	r.Post("/login", s.private(s.confirmLogin))
	get("/", s.catalogPage)
	get("/catalog/{item}", s.itemPage)
	get("/catalog/{item}/versions/{version}", s.itemPage)
	post("/catalog/{item}/versions/{version}", s.setAvailability, s.itemPage)
	get("/catalog/{item}/versions/{version}/sheet", s.downloadSheet)
	post("/catalog/{item}/discover", s.discover, s.itemPage)
	get("/catalog/{item}/order", s.orderPage)
	r.Post("/catalog/{item}/order", s.private(s.orderPage))
	get("/catalog/{item}/bulk", s.bulkPage)
	r.Post("/catalog/{item}/bulk", s.private(s.upload(access.Order, 2*sheet.MaxBytes, s.bulkPage)))
	get("/bulk-orders/{id}", s.bulkOrderPage)

	get("/workspaces", s.workspacesPage)
	post("/workspaces", s.createWorkspace, s.workspacesPage)
	get("/workspaces/{workspace}", s.stacksPage)
	get("/workspaces/{workspace}/settings", s.settingsPage)
	post("/workspaces/{workspace}/settings", s.changeRules, s.settingsPage)
	post("/workspaces/{workspace}/variables", s.changeVariable, s.settingsPage)
	post("/workspaces/{workspace}/credentials", s.changeCredential, s.settingsPage)

	get("/stacks", s.stacksPage)
	get("/stacks/{id}", s.stackPage)
	r.Post("/stacks/{id}/reveal", s.private(s.reveal))
	post("/stacks/{id}/runs", s.startRun, s.stackPage)
	post("/stacks/{id}/edit", s.editStack, s.stackPage)
	post("/stacks/{id}/share", s.shareStack, s.stackPage)
	post("/stacks/{id}/schedules", s.schedule, s.stackPage)
	get("/stacks/{id}/operations/{name}", s.operationPage)
	r.Post("/stacks/{id}/operations/{name}", s.private(s.operationPage))
	get("/stacks/{id}/update", s.updatePage)
	r.Post("/stacks/{id}/update", s.private(s.updatePage))
	for _, verb := range grave {
		get("/stacks/{id}/"+verb.path, s.confirmPage(verb))
		post("/stacks/{id}/"+verb.path, s.confirmed(verb), s.confirmPage(verb))
	}
	r.Post("/stacks/{id}/state", s.private(s.downloadState))
	r.Post("/stacks/{id}/export", s.private(s.downloadExport))

	get("/stacks/{id}/settings", s.stackSettingsPage)
	post("/stacks/{id}/settings", s.describeStack, s.stackSettingsPage)
	post("/stacks/{id}/repair", s.repairStack, s.stackSettingsPage)
	get("/stacks/{id}/claims", s.claimsPage)
	post("/stacks/{id}/claims", s.changeClaim, s.claimsPage)
	get("/me", s.mePage)
	post("/handovers", s.handOver, s.mePage)
	get("/csv/*", s.downloadList)
	get("/approvals", s.approvalsPage)
	get("/approvals/{id}", s.batchPage)
	post("/approvals/{id}", s.approveBatch, s.batchPage)
	get("/runs", s.runsPage)
	post("/runs/{id}/send", s.sendPreviewed, s.runPage)
	get("/runs/{id}", s.runPage)
	get("/runs/{id}/live", s.followRun)
	get("/runs/{id}/log", s.downloadLog)
	r.Post("/runs/{id}/debug-log", s.private(s.downloadDebugLog))
	post("/runs/{id}/approve", s.approve, s.runPage)
	post("/runs/{id}/reject", s.reject, s.runPage)
	post("/runs/{id}/cancel", s.cancel, s.runPage)

	get("/admin", s.adminHome)
	get("/admin/publish", s.publishPage)
	r.Post("/admin/publish", s.private(s.upload(access.Publish, tree.MaxPacked, act(s.publish, s.publishPage))))
	get("/admin/rollouts", s.rolloutsPage)
	post("/admin/rollouts", s.createRollout, s.rolloutsPage)
	get("/admin/rollouts/{id}", s.rolloutPage)
	post("/admin/rollouts/{id}/start", s.startRollout, s.rolloutPage)
	post("/admin/rollouts/{id}/stop", s.stopRollout, s.rolloutPage)
	get("/admin/grants", s.grantsPage)
	post("/admin/grants", s.grant, s.grantsPage)
	post("/admin/grants/{id}/delete", s.deleteGrant, s.grantsPage)
	get("/admin/tokens", s.tokensPage)
	post("/admin/tokens", s.createToken, s.tokensPage)
	post("/admin/tokens/{name}/revoke", s.revokeToken, s.tokensPage)
	get("/admin/sources", s.sourcesPage)
	post("/admin/sources", s.putSource, s.sourcesPage)
	post("/admin/sources/{name}/delete", s.deleteSource, s.sourcesPage)
	get("/admin/issuer", s.issuerPage)
	post("/admin/issuer/rotate", s.rotateIssuerKey, s.issuerPage)
	post("/admin/tokens/{name}/rotate", s.rotateToken, s.tokensPage)
	get("/admin/policies", s.policiesPage)
	post("/admin/policies", s.changePolicy, s.policiesPage)
	get("/admin/variable-sets", s.setsPage)
	post("/admin/variable-sets", s.changeSet, s.setsPage)
	get("/admin/notices", s.noticesPage)
	post("/admin/notices/webhooks", s.changeWebhook, s.noticesPage)
	post("/admin/notices/contacts", s.changeContact, s.noticesPage)
	get("/admin/servicenow", s.serviceNowPage)
	r.Post("/admin/servicenow", s.private(s.serviceNowPage))
	get("/admin/audit", s.auditPage)
	get("/admin/health", s.healthPage)
	post("/admin/deliveries/{id}/redeliver", s.redeliver, s.healthPage)

	get("/reference", s.referencePage)
	get("/reference/openapi.json", s.downloadSpec)
	return r
}

// Before returns a handler that serves the portal, and passes to the API whatever is not for a browser.
func (s *Server) Before(api http.Handler) http.Handler {
	s.requests.Rate, s.requests.Burst = rate.Limit(s.RateLimit), 10*s.RateLimit
	missing := func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Accept"), "text/html") {
			api.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, nil)))
			return
		}
		s.private(func(*visit) (view, error) { return nil, fault.New(fault.NotFound, "There is no page at this address.") })(w, r)
	}
	routes := s.Routes()
	routes.NotFound(missing)
	routes.MethodNotAllowed(missing)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.Path; strings.HasPrefix(path, "/v1/") || path == "/healthz" || path == "/readyz" {
			api.ServeHTTP(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
}
