package e2e

import (
	"encoding/hex"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

func dump(t *testing.T, database string) string {
	t.Helper()
	programs, err := localpg.Programs()
	must(t, err)
	text, err := exec.Command(filepath.Join(programs, "pg_dump"), database).Output()
	must(t, err)
	return string(text)
}

func TestSecretsAreSealedAndMasked(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
			variable "password" { sensitive = true }
			variable "shared" {}
			variable "plain" {}
			resource "terraform_data" "a" {
			  input            = [var.password, var.shared, var.plain]
			  triggers_replace = var.password
			  provisioner "local-exec" { command = "echo key is $API_KEY, shared is ${var.shared}" }
			}
			output "password" {
			  value     = var.password
			  sensitive = true
			}`})
		u.changeWorkspace(api.WorkspaceChange{
			Variables: api.Values{"shared": secret("canary-variable")}, Env: api.Values{"API_KEY": secret("canary-env")},
		})
		first := u.succeeds(u.order("item", inputs{"password": "canary-old", "plain": "plain-input"}))
		second := u.reaches(u.update(first.StackID, inputs{"password": "canary-new"}), api.RunStatusAwaitingApproval)
		stored := dump(t, u.database) // while the plan file is in it
		u.succeeds(u.approve(second))

		stack := "/v1/stacks/" + first.StackID
		contains(t, u.runLog(first), "key is (sensitive), shared is (sensitive)")
		contains(t, u.text(stack), `"password":"(sensitive)"`, "plain-input")
		equal(t, "output", u.text(stack+"/outputs"), `{"outputs":{"password":{"sensitive":true}}}`+"\n")
		equal(t, "revealed", u.output(first.StackID, "password"), "canary-new")
		for _, path := range []string{stack, stack + "/runs", "/v1/stacks", "/v1/workspaces", "/v1/events"} {
			lacks(t, u.text(path), "canary")
		}
		for _, run := range []api.Run{first, second} {
			lacks(t, u.runLog(run)+string(raw(u.plan(run))), "canary")
		}
		lacks(t, u.log(), "canary", u.token)
		contains(t, stored, first.StackID)
		for _, text := range []string{"canary", "plain-input", u.token} {
			lacks(t, stored, text, hex.EncodeToString([]byte(text)))
		}
	})
}

func TestSealedValuesDoNotOpenInAnotherRow(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	first, second := u.provision("file", inputs{"name": "a"}), u.provision("file", inputs{"name": "b"})
	testenv.Exec(t, u.database, "UPDATE states SET file = (SELECT file FROM states WHERE stack_id = $1) WHERE stack_id = $2", first, second)
	contains(t, u.reaches(u.destroy(second), api.RunStatusFailed).Message, "belongs to another row")
	equal(t, "first stack's file", read(u.out, "a.txt"), "hello")
}

func TestTokensStayWithinTheirTenant(t *testing.T) {
	t.Parallel()
	owner := ready(t)
	owner.publish("file", "", testdata("file"))
	run := owner.succeeds(owner.order("file", inputs{"name": "a"}))
	other, operator, nobody := owner.tenant("other"), owner.as(operatorToken), owner.as("sty_unknown")

	stack := "/v1/stacks/" + run.StackID
	for request, body := range map[string]string{
		"GET " + stack: "", "GET " + stack + "/outputs": "", "GET " + stack + "/state": "", "GET " + stack + "/states": "",
		"GET " + stack + "/runs": "", "POST " + stack + "/runs": `{"action": "destroy"}`,
		"GET /v1/runs/" + run.ID: "", "GET /v1/runs/" + run.ID + "/plan": "", "GET /v1/runs/" + run.ID + "/log": "",
		"POST /v1/runs/" + run.ID + "/approve": `{"plan_digest": "x"}`, "POST /v1/runs/" + run.ID + "/reject": "", "POST /v1/runs/" + run.ID + "/cancel": "",
		"GET /v1/catalog/file": "", "GET /v1/catalog/file/versions/1.0.0": "",
		"POST /v1/stacks": `{"workspace": "main", "item": "file"}`,
	} {
		method, path, _ := strings.Cut(request, " ")
		for want, u := range map[int]*user{http.StatusNotFound: other, http.StatusForbidden: operator, http.StatusUnauthorized: nobody} {
			status, _ := u.send(method, path, body)
			equal(t, request, status, want)
		}
	}
	equal(t, "another tenant's stacks", len(other.stacks()), 0)
	equal(t, "another tenant's events", other.events(run.ID), nil)
	status, _ := owner.send(http.MethodPost, "/v1/tenants", `{"name": "mine"}`)
	equal(t, "a tenant making a tenant", status, http.StatusForbidden)

	nobody.text("/readyz")
	response, err := http.Get(strings.Replace(owner.url, "//", "//anyone:"+owner.token+"@", 1) + stack)
	must(t, err)
	response.Body.Close()
	equal(t, "status with Basic", response.StatusCode, http.StatusOK)
}

func TestModuleSeesItsOwnRunAlone(t *testing.T) {
	t.Parallel()
	u := ready(t, "WORKER_ONLY=canary-environment", "PASSED_ON=allowed", "STACKYARD_SANDBOX_ENV=PASSED_ON")
	private := t.TempDir()
	write(t, "canary-file", private, "keys")
	socket, err := net.Listen("unix", filepath.Join(u.out, "s"))
	must(t, err)
	defer socket.Close()
	go func() { _ = http.Serve(socket, http.NotFoundHandler()) }()

	u.publish("file", "", testdata("file")) // so that the provider store has something in it
	u.publish("look", "", files{"main.tf": `
		variable "script" {}
		resource "terraform_data" "a" {
		  provisioner "local-exec" { command = "exec > ` + u.out + `/seen 2>&1; ${var.script}; true" }
		}`})
	u.provision("look", inputs{"script": strings.Join([]string{
		"env",
		"cat " + private + "/keys",
		"ls " + u.dataDir + "/runs || echo no other runs",
		"touch " + u.dataDir + "/providers/planted || echo no planting",
		"curl -sS --unix-socket " + u.out + "/s http://socket/ || echo no socket",
	}, "; ")})

	seen := read(u.out, "seen")
	contains(t, seen, "PASSED_ON=allowed", "keys: Permission denied", "no other runs", "no planting")
	lacks(t, seen, "canary", "STACKYARD_", u.keys, "curl: not found")
	// Plugin TLS may be dropped only where the kernel keeps a run from other runs' sockets.
	equal(t, "socket refused", strings.Contains(seen, "no socket"), launch.GuardsSockets())
	equal(t, "plugin TLS dropped", strings.Contains(seen, "TF_DISABLE_PLUGIN_TLS=1"), launch.GuardsSockets())

	_, err = u.api.UpdateWorkspaceWithResponse(t.Context(), "main", api.WorkspaceChange{
		Env: api.Values{"LD_PRELOAD": value("x"), "TF_CLI_ARGS": value("x"), "TF_VAR_a": value("x"), "GOOD": value([]int{1})},
	})
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"),
		"env.LD_PRELOAD: is reserved", "env.TF_CLI_ARGS: is reserved", "as a workspace variable", "env.GOOD.value: must be a string")
}
