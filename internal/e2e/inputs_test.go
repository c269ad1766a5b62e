package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func TestUpgradeDropsNoInputUnasked(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_LEASE=10s")
	module := func(variable string) files {
		return files{"main.tf": fmt.Sprintf(`
variable "%s" { default = 10 }
resource "terraform_data" "role" { input = var.%[1]s }
output "limit" { value = terraform_data.role.output }`, variable)}
	}
	u.publish("role", "", module("max_conn"))
	var ids [3]string
	for i := range ids {
		ids[i] = u.provision("role", inputs{"max_conn": 50})
	}
	u.publishSecond("role", module("connection_limit"))

	contains(t, u.cli(1, "stack", "upgrade", ids[0]), "inputs.max_conn", "unset", "renamed_from")
	contains(t, u.cli(0, "rollout", "preview", "role"), "3 invalid")
	contains(t, u.cli(1, "stack", "upgrade", ids[0], "--unset", "max_con"), `did you mean "max_conn"`)
	u.cli(0, "stack", "upgrade", ids[0], "--unset", "max_conn", "--set", "connection_limit=20")
	equal(t, "limit", u.output(ids[0], "limit"), "20")
	u.cli(0, "stack", "update", ids[0], "--unset", "connection_limit")
	equal(t, "limit", u.output(ids[0], "limit"), "10")
	equal(t, "inputs", u.stack(ids[0]).Inputs, api.Inputs{})

	page := u.signedIn()
	contains(t, page.visit("GET /stacks/"+ids[1]+"/update?version=2.0.0", "").body, `name="unset" value="max_conn"`)
	page.visit("POST /stacks/"+ids[1]+"/update", "version=2.0.0&from=1.0.0&unset=max_conn")
	equal(t, "version", u.succeeds(u.stack(ids[1]).Run).Version, "2.0.0")

	renamed := module("connection_limit")
	renamed["stackyard.hcl"] = `input "connection_limit" { renamed_from = "max_conn" }`
	u.publish("role", "", renamed)
	previewed := u.cli(0, "rollout", "preview", "role")
	contains(t, previewed, "3 unchanged")
	u.cli(0, "rollout", "start", regexp.MustCompile(`rol_\w+`).FindString(previewed))
	equal(t, "limit", u.output(ids[2], "limit"), "50")
	equal(t, "inputs", u.stack(ids[2]).Inputs, inputs{"connection_limit": 50}.encode())
}
