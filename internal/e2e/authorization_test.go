package e2e

import (
	"crypto/md5"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/stackyard/stackyard/api"
)

// An expectation says who may call an operation. The request is one that does no harm however often it passes.
type expectation struct {
	path, body string
	status     int    // when it passes
	roles      string // besides admin; "all" for every role
	scope      scope
}

// A scope says how callers from outside the object's workspace or tenant fare.
type scope int

const (
	public        scope = iota + 1 // needs no token
	signedIn                       // needs a tenant's token or session, and no role
	operatorOnly                   // the operator passes, and nobody else
	tenantWide                     // needs its role in the whole tenant; another tenant's admin acts on their own tenant
	anywhere                       // a role in any workspace passes, and sees that workspace's part
	inTenant                       // names an object of the tenant, which another tenant does not find
	inWorkspace                    // names an object in the workspace "main", which nobody outside it finds
	overWorkspace                  // is inWorkspace, and needs its role in the whole tenant
)

var roleNames = []string{"viewer", "requester", "approver", "publisher", "state_reader", "exporter", "revealer", "maintainer", "auditor", "admin"}

// expectations has, by operation id, one or more ways to call it. STACK and RUN are the admin's; NAME is new at each call.
var expectations = map[string][]expectation{
	"GetHealth":    {{"/healthz", "", 200, "", public}},
	"GetReadiness": {{"/readyz", "", 200, "", public}},
	"StartLogin":   {{"/v1/logins", "", 201, "", public}},
	"CreateTenant": {{"/v1/tenants", `{"name": "NAME"}`, 201, "", operatorOnly}},
	"UpdateTenant": {{"/v1/tenants/acme", `{}`, 200, "", operatorOnly}},
	"ListTenants":  {{"/v1/tenants", "", 200, "", operatorOnly}},
	"DeleteTenant": {{"/v1/tenants/acme", "", 409, "", operatorOnly}},
	"ListPools":    {{"/v1/pools", "", 200, "", operatorOnly}},
	"BindPool":     {{"/v1/pools/spare", `{"tenants": []}`, 200, "", operatorOnly}},
	"ListWorkers":  {{"/v1/workers", "", 200, "operator auditor", tenantWide}},

	"CreateToken":            {{"/v1/tokens", `{"name": "NAME"}`, 201, "", tenantWide}},
	"ListTokens":             {{"/v1/tokens", "", 200, "auditor", tenantWide}},
	"RevokeToken":            {{"/v1/tokens/TOKEN", "", 200, "", inTenant}},
	"ListGrants":             {{"/v1/grants", "", 200, "auditor", anywhere}},
	"DeleteGrant":            {{"/v1/grants/GRANT", "", 200, "", inWorkspace}},
	"SetIdentityProvider":    {{"/v1/oidc", `{"issuer": "", "audience": ""}`, 422, "", tenantWide}},
	"GetIdentityProvider":    {{"/v1/oidc", "", 404, "auditor", tenantWide}},
	"DeleteIdentityProvider": {{"/v1/oidc", "", 404, "", tenantWide}},
	"CreateSignInLink":       {{"/v1/sign-in-links", "", 201, "", signedIn}},
	"ListAudit":              {{"/v1/audit", "", 200, "auditor", anywhere}},
	"ListEvents":             {{"/v1/events", "", 200, "all", tenantWide}},
	"CreateGrant": {
		{"/v1/grants", `{"subject": "user:NAME", "role": "admin"}`, 201, "", tenantWide},
		{"/v1/grants", `{"subject": "user:NAME", "role": "admin", "workspace": "main"}`, 201, "", inWorkspace},
	},

	"ListItems":        {{"/v1/catalog", "", 200, "all", anywhere}},
	"GetItem":          {{"/v1/catalog/item", "", 200, "all", inWorkspace}},
	"GetVersion":       {{"/v1/catalog/item/versions/1.0.0", "", 200, "all", inWorkspace}},
	"UpdateItem":       {{"/v1/catalog/open", `{"workspaces": []}`, 200, "publisher", inTenant}},
	"DiscoverVersions": {{"/v1/catalog/item/discover", "", 422, "publisher", inWorkspace}},
	"DiffVersions":     {{"/v1/catalog/item/diff?from=1.0.0&to=1.0.0", "", 200, "all", inWorkspace}},
	"UpdateVersion":    {{"/v1/catalog/item/versions/1.0.0", `{"availability": "available"}`, 200, "publisher", inWorkspace}},
	"PublishVersion":   {{"/v1/catalog/NAME/versions/1", "no archive", 422, "publisher", anywhere}},

	"GetEmptySheet": {{"/v1/catalog/item/versions/1.0.0/sheet", "", 200, "all", inWorkspace}},
	"ListSources":   {{"/v1/sources", "", 200, "auditor", tenantWide}},
	"PutSource":     {{"/v1/sources/NAME", `{"url_prefix": "ftp://a"}`, 422, "", tenantWide}},
	"DeleteSource":  {{"/v1/sources/NAME", "", 404, "", tenantWide}},
	"ReceivePush":   {{"/v1/hooks/none/NAME", "{}", 401, "", public}},

	"GetIssuer":       {{"/v1/issuer", "", 200, "all", anywhere}},
	"RotateIssuerKey": {{"/v1/issuer/rotate", "", 200, "", tenantWide}},
	"DiscoverIssuer":  {{"/v1/issuers/none/.well-known/openid-configuration", "", 404, "", public}},
	"GetIssuerKeys":   {{"/v1/issuers/none/jwks", "", 404, "", public}},

	"GetWorkspaceTrust": {{"/v1/workspaces/main/trust", "", 200, "all", inWorkspace}},
	"ListVariableSets":  {{"/v1/variable-sets", "", 200, "auditor", tenantWide}},
	"UpdateVariableSet": {{"/v1/variable-sets/NAME", `{}`, 200, "", tenantWide}},
	"DeleteVariableSet": {{"/v1/variable-sets/NAME", "", 404, "", tenantWide}},
	"CreateWorkspace":   {{"/v1/workspaces", `{"name": "NAME"}`, 201, "", tenantWide}},
	"ListWorkspaces":    {{"/v1/workspaces", "", 200, "all", anywhere}},
	"GetWorkspace":      {{"/v1/workspaces/main", "", 200, "all", inWorkspace}},
	"UpdateWorkspace":   {{"/v1/workspaces/main", `{}`, 200, "", inWorkspace}},
	"DeleteWorkspace":   {{"/v1/workspaces/main", "", 409, "", overWorkspace}},

	"ListPolicies": {{"/v1/policies", "", 200, "all", tenantWide}, {"/v1/policies?workspace=main", "", 200, "all", inWorkspace}},
	"PutPolicy":    {{"/v1/policies/-", `{"files": {}}`, 422, "", tenantWide}, {"/v1/policies/-?workspace=main", `{"files": {}}`, 422, "", inWorkspace}},
	"DeletePolicy": {{"/v1/policies/NAME", "", 404, "", tenantWide}, {"/v1/policies/NAME?workspace=main", "", 404, "", inWorkspace}},

	"OrderStack":         {{"/v1/stacks", `{"workspace": "main", "item": "item"}`, 422, "requester", inWorkspace}},
	"ValidateOrder":      {{"/v1/validations", `{"workspace": "main", "item": "item"}`, 422, "requester", inWorkspace}},
	"PreviewOrder":       {{"/v1/previews", `{"workspace": "main", "item": "item"}`, 422, "requester", inWorkspace}},
	"AdoptState":         {{"/v1/adoptions", `{"order": {"workspace": "main", "item": "item"}, "state": {}}`, 422, "", inWorkspace}},
	"EditStack":          {{"/v1/stacks/STACK", `{}`, 200, "maintainer", inWorkspace}},
	"RollBackState":      {{"/v1/stacks/STACK/rollback", `{"number": 1}`, 409, "", inWorkspace}},
	"AbandonStack":       {{"/v1/stacks/STACK/abandon", "", 409, "", inWorkspace}},
	"ListResources":      {{"/v1/resources", "", 200, "all", anywhere}},
	"ListStackResources": {{"/v1/stacks/STACK/resources", "", 200, "all", inWorkspace}},
	"ListClaims":         {{"/v1/stacks/STACK/claims", "", 200, "all", inWorkspace}},
	"ReleaseClaim":       {{"/v1/stacks/STACK/claims?address=a.b", "", 404, "", inWorkspace}},
	"OverrideClaim":      {{"/v1/stacks/STACK/overrides", `{"address": "a.b", "claimed_by": "STACK"}`, 422, "", inWorkspace}},
	"WithdrawOverride":   {{"/v1/stacks/STACK/overrides?address=a.b&claimed_by=STACK", "", 422, "", inWorkspace}},
	"ListComponents":     {{"/v1/components", "", 200, "all", anywhere}},
	"OrderInBulk":        {{"/v1/bulk-orders?workspace=main&item=item", "no headings", 422, "requester", inWorkspace}},
	"GetBulkOrder":       {{"/v1/bulk-orders/BULK", "", 200, "all", inWorkspace}},
	"ListStacks":         {{"/v1/stacks", "", 200, "all", anywhere}},
	"GetStack":           {{"/v1/stacks/STACK", "", 200, "all", inWorkspace}},
	"GetState":           {{"/v1/stacks/STACK/state", "", 200, "state_reader", inWorkspace}},
	"ExportStack":        {{"/v1/stacks/STACK/export", "", 200, "exporter", inWorkspace}},
	"ListStates":         {{"/v1/stacks/STACK/states", "", 200, "all", inWorkspace}},
	"StartRun":           {{"/v1/stacks/STACK/runs", `{"action": "update", "inputs": {"unknown": 1}}`, 422, "maintainer", inWorkspace}},
	"ListRuns":           {{"/v1/stacks/STACK/runs", "", 200, "all", inWorkspace}},
	"GetRemoteState":     {{"/v1/stacks/STACK/remote-state", "", 200, "all", inWorkspace}},
	"ListDependencies":   {{"/v1/stacks/STACK/dependencies", "", 200, "all", inWorkspace}},
	"ListDependents":     {{"/v1/stacks/STACK/dependents", "", 200, "all", inWorkspace}},
	"ListCandidates":     {{"/v1/workspaces/main/candidates?item=item", "", 200, "all", inWorkspace}},
	"ListOperations":     {{"/v1/stacks/STACK/operations", "", 200, "all", inWorkspace}},
	"SetSchedule":        {{"/v1/stacks/STACK/schedules/a", `{"cron": "", "time_zone": ""}`, 422, "maintainer", inWorkspace}},
	"DeleteSchedule":     {{"/v1/stacks/STACK/schedules/a", "", 404, "maintainer", inWorkspace}},
	"GetDebugLog":        {{"/v1/runs/RUN/debug/log", "", 404, "", inWorkspace}},
	"GetOutputs": {
		{"/v1/stacks/STACK/outputs", "", 200, "all", inWorkspace},
		{"/v1/stacks/STACK/outputs?reveal=true", "", 200, "revealer", inWorkspace},
	},

	"CreateRollout": {
		{"/v1/rollouts", `{"item": "NAME"}`, 404, "", tenantWide},
		{"/v1/rollouts", `{"item": "item", "workspace": "main"}`, 202, "", inWorkspace},
	},
	"ListRollouts":      {{"/v1/rollouts", "", 200, "all", anywhere}},
	"GetRollout":        {{"/v1/rollouts/ROLLOUT", "", 200, "all", inWorkspace}},
	"ListRolloutStacks": {{"/v1/rollouts/ROLLOUT/stacks", "", 200, "all", inWorkspace}},
	"StartRollout":      {{"/v1/rollouts/ROLLOUT/start", "{}", 409, "", inWorkspace}},
	"StopRollout":       {{"/v1/rollouts/ROLLOUT/stop", "", 409, "", inWorkspace}},

	"CreateWebhook":       {{"/v1/webhooks", `{"name": "NAME", "url": "none"}`, 422, "", tenantWide}},
	"ListWebhooks":        {{"/v1/webhooks", "", 200, "auditor", tenantWide}},
	"UpdateWebhook":       {{"/v1/webhooks/hook", `{}`, 200, "", inTenant}},
	"RotateWebhookSecret": {{"/v1/webhooks/hook/rotate", "", 200, "", inTenant}},
	"TestWebhook":         {{"/v1/webhooks/hook/test", "", 200, "", inTenant}},
	"DeleteWebhook":       {{"/v1/webhooks/NAME", "", 404, "", tenantWide}},
	"ListDeliveries":      {{"/v1/deliveries", "", 200, "auditor", tenantWide}},
	"Redeliver":           {{"/v1/deliveries/NAME/redeliver", "", 404, "", tenantWide}},

	"ConnectServiceNow":        {{"/v1/servicenow", `{"url": ""}`, 422, "", tenantWide}},
	"GetServiceNow":            {{"/v1/servicenow", "", 404, "auditor", tenantWide}},
	"DisconnectServiceNow":     {{"/v1/servicenow", "", 404, "", tenantWide}},
	"InstallServiceNowScripts": {{"/v1/servicenow/install", `{"token": "NAME"}`, 404, "", tenantWide}},
	"OfferInServiceNow":        {{"/v1/servicenow/offers", `{"item": "item", "workspace": "main"}`, 404, "", tenantWide}},
	"ListServiceNowForms":      {{"/v1/servicenow/offers", "", 404, "auditor", tenantWide}},
	"CheckServiceNow":          {{"/v1/servicenow/check", "{}", 404, "", tenantWide}},
	"SubmitTicket":             {{"/v1/servicenow/tickets", `{"sys_id": "` + sysIDOf(2) + `", "number": "NAME", "workspace": "main", "item": "item"}`, 422, "requester", inWorkspace}},
	"GetTicket":                {{"/v1/servicenow/tickets/" + sysIDOf(1), "", 200, "all", inWorkspace}},
	"DecideTicket":             {{"/v1/servicenow/tickets/" + sysIDOf(1) + "/decision", `{"decision": "approve", "plan_digest": "x", "approver": "ann"}`, 403, "all", inWorkspace}},

	"ListBackstageEntities": {{"/v1/backstage/entities", "", 200, "all", anywhere}},
	"GetBackstageTemplate":  {{"/v1/catalog/item/versions/1.0.0/backstage", "", 200, "all", inWorkspace}},
	"GetCaller":             {{"/v1/me", "", 200, "operator", signedIn}},
	"RotateToken":           {{"/v1/tokens/TOKEN/rotate", "", 200, "", inTenant}},
	"ListContacts":          {{"/v1/contacts", "", 200, "auditor", tenantWide}},
	"SetContact":            {{"/v1/contacts/user:NAME", `{"email": "a@example.com"}`, 200, "", tenantWide}},
	"DeleteContact":         {{"/v1/contacts/user:NAME", "", 404, "", tenantWide}},
	"HandOverStacks":        {{"/v1/handovers", `{"from": "user:NAME", "to": "user:ann"}`, 404, "", anywhere}},
	"TryPolicy":             {{"/v1/policy-trials", `{"files": {}}`, 422, "", tenantWide}, {"/v1/policy-trials", `{"files": {}, "workspace": "main"}`, 422, "", inWorkspace}},

	"SearchRuns":          {{"/v1/runs", "", 200, "all", anywhere}},
	"ListWaitingPlans":    {{"/v1/approvals?batch_id=BULK", "", 200, "all", anywhere}},
	"ApprovePlans":        {{"/v1/approvals", `{"plans": []}`, 200, "approver", anywhere}},
	"GetRun":              {{"/v1/runs/RUN", "", 200, "all", inWorkspace}},
	"GetPlan":             {{"/v1/runs/RUN/plan", "", 200, "all", inWorkspace}},
	"GetLog":              {{"/v1/runs/RUN/log", "", 200, "all", inWorkspace}},
	"ApproveRun":          {{"/v1/runs/RUN/approve", `{"plan_digest": "x"}`, 409, "approver", inWorkspace}},
	"RejectRunWithReason": {{"/v1/runs/RUN/reject", "", 409, "approver", inWorkspace}},
	"CancelRun":           {{"/v1/runs/RUN/cancel", "", 409, "maintainer", inWorkspace}, {"/v1/runs/RUN/cancel?force=true", "", 409, "", inWorkspace}},
}

// want returns the status for a caller: "anonymous", "operator", "no role", "other tenant", or a role with perhaps @WORKSPACE.
func (e expectation) want(caller string) int {
	role, workspace, _ := strings.Cut(caller, "@")
	listed := slices.Contains(strings.Fields(e.roles), role)
	switch {
	case e.scope == public, caller == "operator" && (listed || e.scope == operatorOnly):
		return e.status
	case caller == "anonymous":
		return http.StatusUnauthorized
	case e.scope == signedIn && caller != "operator":
		return e.status
	case caller == "operator", caller == "no role", e.scope == operatorOnly:
		return http.StatusForbidden
	case caller == "other tenant" && e.scope >= inTenant, workspace == "elsewhere" && e.scope >= inWorkspace:
		return http.StatusNotFound
	case caller == "other tenant":
		return e.status
	case workspace != "" && (e.scope == tenantWide || e.scope == inTenant || e.scope == overWorkspace), !listed && role != "admin" && e.roles != "all":
		return http.StatusForbidden
	default:
		return e.status
	}
}

func idOf(o *openapi3.Operation) string {
	return strings.ToUpper(o.OperationID[:1]) + o.OperationID[1:]
}

// withOneOfEverything returns an admin, and the words that expectations use with the ids that they stand for.
func withOneOfEverything(t *testing.T, env ...string) (admin *user, fixed []string) {
	admin = ready(t, env...)
	admin.workspace(api.NewWorkspace{Name: "elsewhere"})
	admin.publish("item", "", example("network-plan"))
	admin.publish("open", "", example("network-plan"))
	admin.cli(0, "catalog", "limit", "item", "--workspaces", "main")
	run := admin.succeeds(admin.order("item", inputs{"env": "a"}))

	admin.cli(0, "stack", "protect", run.StackID)
	admin.cli(0, "webhook", "create", "hook", newReceiver(t).URL, "--events", "claim.clash")
	equal(t, "status", admin.status("POST /v1/servicenow/tickets", `{"sys_id": "`+sysIDOf(1)+`", "number": "RITM1", "workspace": "main", "item": "item", "variables": {"env": "c"}}`), http.StatusAccepted)
	bulk := admin.bulk("item", "env\nb\n")
	rollout := regexp.MustCompile(`rol_\w+`).FindString(admin.cli(0, "rollout", "preview", "item", "-w", "main"))
	admin.cli(0, "rollout", "start", rollout)
	return admin, []string{"STACK", run.StackID, "RUN", run.ID, "BULK", bulk.ID, "ROLLOUT", rollout}
}

func TestEveryOperationAndPageAnswersEachCallerAsExpected(t *testing.T) {
	t.Parallel()
	admin, fixed := withOneOfEverything(t)
	stackID, runID := fixed[1], fixed[3]
	other, err := admin.as(operatorToken).api.CreateTenantWithResponse(t.Context(), api.NewTenant{Name: "other"})
	must(t, err)
	callers := map[string]*user{
		"anonymous": admin.as(""), "operator": admin.as(operatorToken), "other tenant": admin.as(other.JSON201.Token),
		"no role": admin.with("none"), "admin@elsewhere": admin.with("elsewhere", "admin@elsewhere"),
	}
	for _, role := range roleNames {
		callers[role], callers[role+"@main"] = admin.with("all-"+role, role), admin.with("main-"+role, role+"@main")
	}

	spec, err := api.GetSpec()
	must(t, err)
	equal(t, "roles", len(spec.Components.Schemas["Role"].Value.Enum), len(roleNames))
	calls, unused := 0, maps.Clone(expectations)
	for route, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			id := idOf(operation)
			if delete(unused, id); expectations[id] == nil {
				t.Errorf("%s %s (%s) has no expectation", method, route, id)
			}
			for _, e := range expectations[id] {
				for name, caller := range callers {
					calls++
					fill := admin.objects(e.path, fmt.Sprint("new-", calls), fixed)
					status, answer := caller.send(method, fill.Replace(e.path), fill.Replace(e.body))
					if want := e.want(name); status != want {
						t.Errorf("%s %s as %s: got %d, want %d: %.200s", method, e.path, name, status, want, answer)
					}
					if outsider := name == "other tenant" || name == "admin@elsewhere"; outsider && status == http.StatusOK && id != "ListWorkers" {
						lacks(t, answer, stackID, runID, `"main"`, `"item"`, "all-viewer")
					}
				}
			}
		}
	}
	equal(t, "expectations for no operation", len(unused), 0)
	checkEveryPage(t, admin, callers, fixed, []string{stackID, runID, "/workspaces/main", "/catalog/item", "all-viewer"})
}

// objects makes what a path needs, and returns the replacer that puts it in.
func (u *user) objects(path, name string, fixed []string) *strings.Replacer {
	var grant string
	if strings.Contains(path, "TOKEN") {
		u.with(name)
	}
	if strings.Contains(path, "GRANT") {
		created, err := u.api.CreateGrantWithResponse(u.t.Context(), api.NewGrant{Subject: "user:" + name, Role: api.RoleViewer, Workspace: "main"})
		must(u.t, err)
		grant = created.JSON201.ID
	}
	return strings.NewReplacer(append([]string{"NAME", name, "TOKEN", name, "GRANT", grant, "SYSID", fmt.Sprintf("%x", md5.Sum([]byte(name)))}, fixed...)...)
}
