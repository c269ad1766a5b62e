package e2e

import (
	"encoding/hex"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stackyard/stackyard/api"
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

// everything returns all that the API says of the tenant, other than through reveal, state and export.
func (u *user) everything() string {
	text := u.text("/v1/stacks") + u.text("/v1/workspaces") + u.text("/v1/events?limit=1000") + u.text("/v1/audit?limit=1000") + u.text("/v1/tokens")
	for _, item := range get[api.ItemList](u, "/v1/catalog").Items {
		text += u.text("/v1/catalog/" + item.Name + "/versions/" + item.LatestVersion)
	}
	for _, stack := range u.stacks() {
		text += u.text("/v1/stacks/"+stack.ID+"/outputs") + u.text("/v1/stacks/"+stack.ID+"/runs")
		for _, run := range get[api.RunList](u, "/v1/stacks/"+stack.ID+"/runs").Items {
			_, plan := u.send(http.MethodGet, "/v1/runs/"+run.ID+"/plan", "")
			text += plan + u.runLog(run) + u.cli(0, "run", "logs", run.ID, "--json")
		}
	}
	return text
}

const leaky = `
	variable "password" { sensitive = true }
	variable "shared" {
	  validation {
	    condition     = !strcontains(var.shared, "bad")
	    error_message = "Refused ${var.shared}."
	  }
	  validation {
	    condition     = sha1(var.shared) != sha1("${strrev("yranac")}-late") # left to the plan
	    error_message = "Refused ${var.shared}."
	  }
	}
	variable "plain" {}
	variable "preset" {
	  sensitive = true
	  default   = "canary-default"
	}
	resource "terraform_data" "a" {
	  input            = [var.password, var.shared, var.plain, var.preset]
	  triggers_replace = var.password
	  provisioner "local-exec" {
	    command     = "echo key is $API_KEY, shared is ${var.shared}; echo \"$PEM\"; echo \"$JSON\"; printf %s \"$JSON\""
	    environment = { JSON = jsonencode({ k = nonsensitive(var.password) }) }
	  }
	}
	resource "terraform_data" "first" {
	  input = nonsensitive(var.password)
	  lifecycle { ignore_changes = [input] }
	}
	output "password" {
	  value     = var.password
	  sensitive = true
	}
	output "unmarked" { value = "postgres://${var.shared}@host" }
	output "plain" { value = var.plain }`

func TestNoCanaryShowsThroughAStacksLife(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": leaky})
		setShared := func(text string) {
			u.changeWorkspace(api.WorkspaceChange{
				Variables: api.Values{"shared": secret(text)},
				Env:       api.Values{"API_KEY": secret("canary-env"), "PEM": secret("-----BEGIN-----\ncanary-line-1\ncanary-line-2")},
			})
		}
		var said, stored string
		look := func() { said, stored = said+u.everything(), stored+dump(t, u.database) }

		setShared("canary-shared-1")
		first := u.succeeds(u.order("item", inputs{"password": "canary \"one\" <a>\ncanary-next-line", "plain": "plain-input"}))
		id := first.StackID
		contains(t, u.runLog(first), "key is (sensitive), shared is (sensitive)", `{"k":"(sensitive)"}`)
		contains(t, u.text("/v1/stacks/"+id), `"password":"(sensitive)"`, "plain-input")
		equal(t, "outputs", u.text("/v1/stacks/"+id+"/outputs"),
			`{"outputs":{"password":{"sensitive":true},"plain":{"sensitive":false,"value":"plain-input"},"unmarked":{"sensitive":true}},"revealable":["password","unmarked"]}`+"\n")

		for _, n := range []string{"2", "3"} { // the first password stays in a resource, unmarked, long after it was changed
			setShared("canary-shared-" + n)
			run := u.reaches(u.update(id, inputs{"password": "canary-password-" + n}), api.RunStatusAwaitingApproval)
			look() // while the plan file is stored
			u.succeeds(u.approve(run))
		}
		equal(t, "revealed", u.output(id, "password")+" "+u.output(id, "unmarked"), "canary-password-3 postgres://canary-shared-3@host")

		for _, body := range []string{
			`{"action": "update", "inputs": {"pasword": "canary-typo"}}`, `{"action": "canary-action"}`,
			`{"action": "update", "inputs": "canary-shape"}`, `{"action": "update", "inputs": {"password": canary-syntax}}`,
		} {
			status, answer := u.send(http.MethodPost, "/v1/stacks/"+id+"/runs", body)
			equal(t, "refused", status/100, 4)
			said += answer
		}
		setShared("canary-bad")
		_, err := u.tryStart(id, api.NewRun{Action: api.ActionUpdate})
		said += refused(t, err, http.StatusUnprocessableEntity, "invalid")
		setShared("canary-late")
		contains(t, u.reaches(u.update(id, nil), api.RunStatusFailed).Message, "Refused (sensitive).")
		setShared("canary-shared-4")
		said += u.cli(0, "order", "item", "-w", "main", "--set", "password=canary-unsent", "--set", "plain=1", "--validate-only", "--json")
		look()
		u.succeeds(u.destroy(id))
		look()

		lacks(t, said+u.log(), "canary", u.token)
		contains(t, stored, id)
		for _, text := range []string{"canary", "plain-input", u.token} {
			lacks(t, stored, text, hex.EncodeToString([]byte(text)))
		}
	})
}

func TestGeneratedSecretsAreMaskedInErrorsAndLogs(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
			variable "step" {}
			resource "random_password" "p" {
			  length  = 20
			  special = false
			}
			resource "random_uuid" "token" {}
			resource "local_file" "in_apply" {
			  count    = var.step == "apply" ? 1 : 0
			  filename = "/nonexistent/${random_password.p.result}/a"
			  source   = "/nonexistent/${random_password.p.result}"
			}
			data "local_file" "in_plan" {
			  count    = var.step == "plan" ? 1 : 0
			  filename = "/nonexistent/${random_password.p.result}"
			}
			output "token" {
			  value     = random_uuid.token.id
			  sensitive = true
			}`})
		run := u.reaches(u.order("item", inputs{"step": "apply"}), api.RunStatusFailed)
		contains(t, run.Message, "/nonexistent/(sensitive)")
		contains(t, u.reaches(u.update(run.StackID, inputs{"step": "plan"}), api.RunStatusFailed).Message, "/nonexistent/(sensitive)")
		password := regexp.MustCompile(`"result": ?"(\w{20})"`).FindStringSubmatch(u.state(run.StackID))[1]

		// An id is logged before anything says that it is secret.
		other := u.provision("item", inputs{"step": "none"})
		lacks(t, u.everything(), password, u.output(other, "token"))
	})
}

func TestOutputThatHoldsASecretInAnyFormIsSensitive(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
			variable "shared" {}
			resource "random_password" "p" { length = 20 }
			resource "terraform_data" "a" {
			  input = random_password.p.result
			  provisioner "local-exec" { command = "printf %s $KEY > key" }
			}
			data "local_file" "key" {
			  filename   = "key"
			  depends_on = [terraform_data.a]
			}
			output "in_url" { value = "postgres://u:${urlencode(var.shared)}@h" }
			output "in_json" { value = jsonencode({ p = var.shared }) }
			output "in_base64" { value = base64encode(var.shared) }
			output "as_key" { value = { (var.shared) = 1 } }
			output "derived" { value = terraform_data.a.output }
			output "from_env" { value = data.local_file.key.content }
			output "plain" { value = "visible" }`})
		u.changeWorkspace(api.WorkspaceChange{
			Approval: api.ApprovalRuleAlways, Variables: api.Values{"shared": secret("Canary&p@ss/1")}, Env: api.Values{"KEY": secret("old-key")},
		})
		run := u.reaches(u.order("item", nil), api.RunStatusAwaitingApproval)
		u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"KEY": secret("new-key")}})
		id := u.succeeds(u.approve(run)).StackID
		outputs := get[api.Outputs](u, "/v1/stacks/"+id+"/outputs").Outputs
		equal(t, "outputs, and the one from the environment", []any{len(outputs), u.output(id, "from_env")}, []any{7, "new-key"})
		for name, output := range outputs {
			equal(t, name+" is shown", output.Value != nil, name == "plain")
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
