package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
)

var buildProvider = sync.OnceValues(func() (mirror string, err error) {
	mirror = filepath.Join(filepath.Dir(binary), "mirror")
	platform := "stackyard/stackyard/1.0.0/" + runtime.GOOS + "_" + runtime.GOARCH
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		program := filepath.Join(mirror, host, platform, "terraform-provider-stackyard_v1.0.0")
		if output, err := exec.Command("go", "build", "-o", program, "../../cmd/terraform-provider-stackyard").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
	}
	return mirror, nil
})

// A configuration is a platform team's own Terraform folder, which manages a tenant.
type configuration struct {
	*user
	engine api.Engine
	dir    string
}

func (u *user) configure(engine api.Engine, code string) configuration {
	mirror, err := buildProvider()
	must(u.t, err)
	c := configuration{u, engine, u.t.TempDir()}
	write(u.t, fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror), c.dir, "cli.tfrc")
	write(u.t, "terraform {\n required_providers {\n stackyard = { source = \"stackyard/stackyard\" }\n }\n}", c.dir, "versions.tf")
	must(u.t, os.Mkdir(filepath.Join(c.dir, "module"), 0o755))
	write(u.t, managedModule, c.dir, "module", "main.tf")
	write(u.t, `input "ticket" { value = stack.external_ref }`, c.dir, "module", "stackyard.hcl")
	write(u.t, code, c.dir, "main.tf")
	c.engineRun(0, "init")
	return c
}

func (c configuration) env() []string {
	return append(c.cliEnv(), "TF_CLI_CONFIG_FILE="+filepath.Join(c.dir, "cli.tfrc"), "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "CHECKPOINT_DISABLE=1")
}

// engineRun returns what the engine prints, on one line.
func (c configuration) engineRun(code int, args ...string) string {
	c.t.Helper()
	stdout, stderr := runProgram(c.t, string(c.engine), c.env(), code, append([]string{"-chdir=" + c.dir}, args...)...)
	return strings.Join(strings.Fields(stdout+stderr), " ")
}

func (c configuration) replace(old, text string) {
	write(c.t, strings.ReplaceAll(read(c.dir, "main.tf"), old, text), c.dir, "main.tf")
}

const managedModule = `
variable "size" { type = number }
variable "zones" { type = set(string) }
variable "region" { type = string }
variable "ticket" { type = string }
output "ticket" { value = var.ticket }
variable "password" {
  type      = string
  sensitive = true
}
resource "terraform_data" "this" {
  input = var.size
  provisioner "local-exec" { command = "test ${var.size} -gt 0" }
}
output "server" { value = { size = terraform_data.this.output, zones = var.zones, region = var.region } }
output "password" {
  value     = var.password
  sensitive = true
}`

const managedStack = `
resource "stackyard_workspace" "prod" {
  name             = "prod"
  approval_timeout = "36h"
  variables        = { region = "north", limits = { cpus = 2 } }
  enforced         = ["region"]
  secret_env_wo    = { CLOUD_KEY = "env-hush" }
  labels           = { env = "prod" }
}
resource "stackyard_item_version" "server" {
  item    = "server"
  version = "1.0.0"
  path    = "module"
}
resource "stackyard_stack" "web" {
  workspace        = stackyard_workspace.prod.name
  item             = stackyard_item_version.server.item
  version          = stackyard_item_version.server.version
  name             = "web"
  inputs           = { size = "2", zones = ["b", "a"] }
  secret_inputs_wo = { password = "input-hush" }
  labels           = { team = "shop", cost = null }
}
output "size" { value = stackyard_stack.web.outputs.server.size + 1 }
`

const managedSettings = `
resource "stackyard_variable_set" "cloud" {
  name                = "cloud"
  env                 = { REGION = "north" }
  secret_variables    = { key = "stored" }
  dynamic_credentials = { cluster = { kind = "generic", audience = "a", env = "A_TOKEN" } }
}
resource "stackyard_policy" "quiet" {
  name      = "quiet"
  workspace = stackyard_workspace.prod.name
  files     = { "main.rego" = "package main\nwarn contains \"hello\" if true" }
}
resource "stackyard_token" "ci" { name = "ci" }
resource "stackyard_grant" "ci" {
  subject   = stackyard_token.ci.subject
  role      = "viewer"
  workspace = stackyard_workspace.prod.name
}
resource "stackyard_webhook" "chat" {
  name   = "chat"
  url    = "https://127.0.0.1:1/hook"
  format = "slack"
  paused = true
}
resource "stackyard_source" "git" {
  name       = "git"
  url_prefix = "https://git.example.com/infra"
  secrets_wo = { token = "source-hush" }
}
data "stackyard_stack_outputs" "web" {
  id     = stackyard_stack.web.id
  reveal = false
}
output "region" { value = data.stackyard_stack_outputs.web.outputs.server.region }
`

func TestProviderSetsUpATenantPlansNoChangeAndDestroysIt(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		c := ready(t, allowLoopback).configure(engine, managedStack+managedSettings)
		contains(t, c.engineRun(0, "apply", "-auto-approve"), "size = 3", `region = "north"`)
		web := c.stackNamed("web")
		equal(t, "a write-only input", c.output(web.ID, "password"), "input-hush")
		lacks(t, read(c.dir, "terraform.tfstate"), "hush", api.RefBeingCreated)
		c.engineRun(0, "plan", "-detailed-exitcode")

		c.succeeds(c.update(web.ID, inputs{"size": 7}))
		c.cli(0, "workspace", "update", "prod", "--var", "extra=1", "--unset-env", "CLOUD_KEY", "--approval-timeout", "1h", "--max-stacks", "9")
		c.cli(0, "policy", "delete", "quiet", "-w", "prod")
		c.cli(0, "token", "revoke", "ci")
		contains(t, c.engineRun(0, "apply", "-auto-approve"), "size = 7 ->", "extra", "env.CLOUD_KEY", `"1h" -> "36h"`, "stackyard_policy.quiet will be created", "stackyard_token.ci will be created")
		equal(t, "a setting that is not configured", get[api.Workspace](c.user, "/v1/workspaces/prod").MaxStacks, 9)
		c.engineRun(0, "apply", "-auto-approve") // the token's grant went with it
		c.engineRun(0, "plan", "-detailed-exitcode")

		grant := get[api.GrantList](c.user, "/v1/grants").Items
		ids := map[string]string{
			"workspace.prod": "prod", "item_version.server": "server/1.0.0", "stack.web": "prod/web", "variable_set.cloud": "cloud", "policy.quiet": "prod/quiet",
			"token.ci": "ci", "grant.ci": grant[len(grant)-1].ID, "webhook.chat": "chat", "source.git": "git",
		}
		must(t, os.Remove(filepath.Join(c.dir, "terraform.tfstate")))
		var imports string
		for address, id := range ids {
			imports += fmt.Sprintf("import {\n to = stackyard_%s\n id = %q\n}\n", address, id)
		}
		write(t, imports, c.dir, "imports.tf")
		contains(t, c.engineRun(0, "apply", "-auto-approve"), "9 imported, 0 added", "0 destroyed")
		c.engineRun(0, "plan", "-detailed-exitcode")

		write(t, managedModule+"\n# more", c.dir, "module", "main.tf")
		contains(t, c.engineRun(1, "apply", "-auto-approve"), "1.0.0")
		c.replace(`"1.0.0"`, `"1.1.0"`)
		c.replace(`size = "2", `, "")
		c.replace(`password = "input-hush"`, `password = "input-hush", size = "2"`)
		contains(t, c.engineRun(1, "apply", "-auto-approve"), `no sensitive input named "size"`)
		equal(t, "the former version", get[api.Version](c.user, "/v1/catalog/server/versions/1.0.0").Availability, api.AvailabilityRetired)
		c.engineRun(0, "destroy", "-auto-approve")
		equal(t, "the stack", c.stack(web.ID).Status, api.StackStatusDestroyed)
		equal(t, "the workspace", c.status("GET /v1/workspaces/prod", ""), http.StatusNotFound)
	})
}

func TestProviderReportsARunThatWaitsAndNeverOrdersTwice(t *testing.T) {
	t.Parallel()
	c := ready(t).configure(api.EngineTerraform, managedStack)
	c.engineRun(0, "apply", "-auto-approve", "-target=stackyard_workspace.prod", "-target=stackyard_item_version.server")
	c.cli(0, "workspace", "update", "prod", "--approval", "always", "--pool", "nobody")
	cutOff := exec.Command("terraform", "-chdir="+c.dir, "apply", "-auto-approve")
	cutOff.Env = c.env()
	cutOff.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cutOff.Start())
	eventually(t, "the order has arrived", func() bool { return len(c.stacks()) == 1 })
	must(t, syscall.Kill(-cutOff.Process.Pid, syscall.SIGKILL))
	_ = cutOff.Wait() // it was killed
	c.cli(0, "workspace", "update", "prod", "--pool", "default")

	waits := func(args ...string) {
		t.Helper()
		printed := c.engineRun(1, args...)
		run := c.stacks()[0].Run
		contains(t, printed, "awaits approval at "+c.url+"/runs/"+run.ID)
		contains(t, c.engineRun(1, args...), run.ID)
		c.succeeds(c.approve(run))
		c.engineRun(0, args...)
	}
	waits("apply", "-auto-approve")
	c.replace(`size = "2"`, "size = 4")
	waits("apply", "-auto-approve")
	c.engineRun(0, "plan", "-detailed-exitcode")
	waits("destroy", "-auto-approve")
	equal(t, "stacks", len(c.stacks()), 1)

	c.replace("size = 4", "size = 0")
	contains(t, c.engineRun(1, "apply", "-auto-approve"), "has ended as failed")
	contains(t, c.engineRun(2, "plan", "-detailed-exitcode"), "stackyard_stack.web is tainted")
}
