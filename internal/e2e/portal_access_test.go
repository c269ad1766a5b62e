package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/stackyard/stackyard/internal/portal"
)

const emptyUpload = "--b--\r\n"

// pageExpectations goes by route. A body is a form.
var pageExpectations = map[string]expectation{
	"GET /assets/{version}/{name}":   {"/assets/1/portal.css", "", 200, "", public},
	"GET /sign-in":                   {"", "", 200, "", public},
	"POST /sign-in":                  {"", "token=none", 401, "", public},
	"POST /sign-in/oidc":             {"", "tenant=acme", 401, "", public},
	"GET /sign-in/callback":          {"/sign-in/callback?code=a&state=b", "", 401, "", public},
	"GET /sign-in/callback/{tenant}": {"/sign-in/callback/a?code=a&state=b", "", 401, "", public},
	"GET /login":                     {"", "", 200, "", signedIn},
	"POST /login":                    {"", "code=a", 422, "", signedIn},
	"GET /sign-in/link":              {"/sign-in/link?code=a", "", 401, "", public},
	"POST /sign-in/link":             {"", "code=a", 401, "", public},
	"POST /sign-out":                 {"", "", 303, "", public},
	"GET /reference":                 {"", "", 200, "", signedIn},
	"GET /reference/openapi.json":    {"", "", 200, "", signedIn},

	"GET /":                                        {"", "", 200, "all", anywhere},
	"GET /catalog/{item}":                          {"", "", 200, "all", inWorkspace},
	"GET /catalog/{item}/versions/{version}":       {"", "", 200, "all", inWorkspace},
	"POST /catalog/{item}/versions/{version}":      {"", "availability=available", 303, "publisher", inWorkspace},
	"GET /catalog/{item}/versions/{version}/sheet": {"", "", 200, "all", inWorkspace},
	"POST /catalog/{item}/discover":                {"", "now", 422, "publisher", inWorkspace},
	"GET /catalog/{item}/order":                    {"", "", 200, "requester", inWorkspace},
	"POST /catalog/{item}/order":                   {"", "workspace=main", 422, "requester", inWorkspace},
	"GET /catalog/{item}/bulk":                     {"", "", 200, "requester", inWorkspace},
	"POST /catalog/{item}/bulk":                    {"", emptyUpload, 422, "requester", inWorkspace},
	"GET /bulk-orders/{id}":                        {"/bulk-orders/BULK", "", 200, "all", inWorkspace},

	"GET /workspaces":                          {"", "", 200, "all", anywhere},
	"POST /workspaces":                         {"", "name=NAME", 303, "", tenantWide},
	"GET /workspaces/{workspace}":              {"", "", 200, "all", inWorkspace},
	"GET /workspaces/{workspace}/settings":     {"", "", 200, "all", inWorkspace},
	"POST /workspaces/{workspace}/settings":    {"", "", 303, "", inWorkspace},
	"POST /workspaces/{workspace}/credentials": {"", "credential_kind=aws", 422, "", inWorkspace},
	"POST /workspaces/{workspace}/variables":   {"", "name=note&value=a", 303, "", inWorkspace},

	"GET /stacks":                         {"", "", 200, "all", anywhere},
	"GET /stacks/{id}":                    {"", "", 200, "all", inWorkspace},
	"POST /stacks/{id}/reveal":            {"", "", 200, "revealer", inWorkspace},
	"POST /stacks/{id}/runs":              {"", "action=update&replace=a.b", 422, "maintainer", inWorkspace},
	"POST /stacks/{id}/edit":              {"", "", 303, "maintainer", inWorkspace},
	"POST /stacks/{id}/share":             {"", "", 303, "maintainer", inWorkspace},
	"POST /stacks/{id}/schedules":         {"", "operation=a", 422, "maintainer", inWorkspace},
	"GET /stacks/{id}/operations/{name}":  {"/stacks/STACK/operations/a", "", 404, "maintainer", inWorkspace},
	"POST /stacks/{id}/operations/{name}": {"/stacks/STACK/operations/a", "", 404, "maintainer", inWorkspace},
	"GET /stacks/{id}/update":             {"", "", 200, "maintainer", inWorkspace},
	"POST /stacks/{id}/update":            {"", "in.env=", 422, "maintainer", inWorkspace},
	"GET /stacks/{id}/destroy":            {"", "", 200, "maintainer", inWorkspace},
	"POST /stacks/{id}/destroy":           {"", "name=STACK", 422, "maintainer", inWorkspace},
	"GET /stacks/{id}/abandon":            {"", "", 200, "", inWorkspace},
	"POST /stacks/{id}/abandon":           {"", "name=STACK", 422, "", inWorkspace},
	"GET /stacks/{id}/rollback":           {"/stacks/STACK/rollback?number=1", "", 404, "", inWorkspace},
	"POST /stacks/{id}/rollback":          {"", "number=1&name=STACK", 404, "", inWorkspace},
	"POST /stacks/{id}/state":             {"", "", 200, "state_reader", inWorkspace},
	"POST /stacks/{id}/export":            {"", "", 200, "exporter", inWorkspace},

	"GET /stacks/{id}/settings":  {"", "", 200, "maintainer", inWorkspace},
	"POST /stacks/{id}/settings": {"", "", 303, "maintainer", inWorkspace},
	"POST /stacks/{id}/repair":   {"", "targets=-", 422, "", inWorkspace},
	"GET /stacks/{id}/claims":    {"", "", 200, "all", inWorkspace},
	"POST /stacks/{id}/claims":   {"", "do=release&address=a.b", 404, "", inWorkspace},

	"GET /me":         {"", "", 200, "", signedIn},
	"POST /handovers": {"", "from=user:NAME&to=user:ann&confirmed=handover", 404, "", anywhere},
	"GET /csv/*":      {"/csv/stacks", "", 200, "all", anywhere},

	"GET /approvals/{id}":       {"/approvals/BULK", "", 200, "all", anywhere},
	"POST /approvals/{id}":      {"/approvals/BULK", "", 200, "approver", anywhere},
	"GET /runs":                 {"", "", 200, "all", anywhere},
	"POST /runs/{id}/send":      {"", "", 409, "all", inWorkspace},
	"GET /approvals":            {"", "", 200, "all", anywhere},
	"GET /runs/{id}":            {"", "", 200, "all", inWorkspace},
	"GET /runs/{id}/live":       {"", "", 200, "all", inWorkspace},
	"GET /runs/{id}/log":        {"", "", 200, "all", inWorkspace},
	"POST /runs/{id}/debug-log": {"", "", 404, "", inWorkspace},
	"POST /runs/{id}/approve":   {"", "digest=x", 409, "approver", inWorkspace},
	"POST /runs/{id}/reject":    {"", "digest=x", 409, "approver", inWorkspace},
	"POST /runs/{id}/cancel":    {"", "", 409, "maintainer", inWorkspace},

	"GET /admin":                            {"", "", 303, "publisher auditor", anywhere},
	"GET /admin/publish":                    {"", "", 200, "publisher", anywhere},
	"POST /admin/publish":                   {"", emptyUpload, 422, "publisher", anywhere},
	"GET /admin/rollouts":                   {"", "", 200, "all", anywhere},
	"POST /admin/rollouts":                  {"", "item=NAME", 404, "", tenantWide},
	"GET /admin/rollouts/{id}":              {"", "", 200, "all", inWorkspace},
	"POST /admin/rollouts/{id}/start":       {"", "", 409, "", inWorkspace},
	"POST /admin/rollouts/{id}/stop":        {"", "", 409, "", inWorkspace},
	"GET /admin/grants":                     {"", "", 200, "auditor", anywhere},
	"POST /admin/grants":                    {"", "subject=user:NAME&role=viewer", 303, "", tenantWide},
	"POST /admin/grants/{id}/delete":        {"/admin/grants/GRANT/delete", "", 303, "", inWorkspace},
	"GET /admin/tokens":                     {"", "", 200, "auditor", tenantWide},
	"POST /admin/tokens":                    {"", "name=NAME&role=viewer&expires_in=1d", 200, "", tenantWide},
	"POST /admin/tokens/{name}/revoke":      {"/admin/tokens/TOKEN/revoke", "", 303, "", inTenant},
	"GET /admin/issuer":                     {"", "", 200, "", tenantWide},
	"POST /admin/issuer/rotate":             {"", "", 303, "", tenantWide},
	"GET /admin/sources":                    {"", "", 200, "auditor", tenantWide},
	"POST /admin/sources":                   {"", "name=NAME", 422, "", tenantWide},
	"POST /admin/sources/{name}/delete":     {"/admin/sources/NAME/delete", "", 404, "", tenantWide},
	"POST /admin/tokens/{name}/rotate":      {"/admin/tokens/TOKEN/rotate", "", 200, "", inTenant},
	"GET /admin/policies":                   {"", "", 200, "auditor", anywhere},
	"POST /admin/policies":                  {"", "delete=NAME", 404, "", tenantWide},
	"GET /admin/variable-sets":              {"", "", 200, "auditor", tenantWide},
	"POST /admin/variable-sets":             {"", "set=NAME&name=a&value=b", 303, "", tenantWide},
	"GET /admin/notices":                    {"", "", 200, "auditor", tenantWide},
	"POST /admin/notices/webhooks":          {"", "do=delete&name=NAME", 404, "", tenantWide},
	"POST /admin/notices/contacts":          {"", "delete=user:NAME", 404, "", tenantWide},
	"GET /admin/servicenow":                 {"", "", 200, "auditor", tenantWide},
	"POST /admin/servicenow":                {"", "do=connect", 422, "", tenantWide},
	"GET /admin/audit":                      {"", "", 200, "auditor", anywhere},
	"GET /admin/health":                     {"", "", 200, "auditor", tenantWide},
	"POST /admin/deliveries/{id}/redeliver": {"/admin/deliveries/NAME/redeliver", "", 404, "", tenantWide},
}

var usualPaths = strings.NewReplacer(
	"{item}", "item", "{version}", "1.0.0", "{workspace}", "main", "stacks/{id}", "stacks/STACK", "runs/{id}", "runs/RUN", "rollouts/{id}", "rollouts/ROLLOUT",
)

// checkEveryPage visits each of the portal's routes as each caller. No outsider may see any of the words.
func checkEveryPage(t *testing.T, admin *user, callers map[string]*user, fixed, words []string) {
	guests, calls, unused := map[string]*guest{}, 0, maps.Clone(pageExpectations)
	must(t, chi.Walk(new(portal.Server).Routes(), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		e, expected := pageExpectations[method+" "+route]
		if delete(unused, method+" "+route); !expected {
			return fmt.Errorf("%s %s has no expectation", method, route)
		}
		if e.path == "" {
			e.path = usualPaths.Replace(route)
		}
		for name, caller := range callers {
			if guests[name] == nil {
				guests[name] = caller.signedIn()
			}
			calls++
			fill := admin.objects(e.path, fmt.Sprint("page-", calls), fixed)
			request, form := method+" "+fill.Replace(e.path), fill.Replace(e.body)
			got, want := guests[name].visit(request, form), e.want(name)
			if e.scope != public && (name == "anonymous" || name == "operator") {
				want = http.StatusSeeOther
				contains(t, got.header.Get("Location"), "/sign-in")

			}
			if got.status != want {
				t.Errorf("%s as %s: got %d, want %d", request, name, got.status, want)
			}
			if outsider := name == "other tenant" || name == "admin@elsewhere"; outsider && got.status == http.StatusOK && e.scope != signedIn {
				lacks(t, got.body, words...)
			}
			if name == "admin" && method == http.MethodPost {
				equal(t, request+" from another site", guests[name].visit(request, form, "Sec-Fetch-Site", "cross-site").status, http.StatusForbidden)
			}
			if route == "/sign-out" {
				delete(guests, name)
			}
		}
		return nil
	}))
	equal(t, "expectations for no route", len(unused), 0)
}
