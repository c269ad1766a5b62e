package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestRequesterDoesNotChooseWhereTheWorkspacesPasswordGoes(t *testing.T) {
	t.Parallel()
	admin, name := withDatabases(t, "")
	requester := admin.with("ann", "requester")
	const why = "decides where a provider connects to"
	order := func(u *user, item string, in inputs) error {
		_, err := u.tryOrder(api.Order{Item: item, Inputs: in.encode()}, "")
		return err
	}
	elsewhere := inputs{"name": name, "host": "localhost"}
	contains(t, refused(t, order(requester, "database", elsewhere), http.StatusUnprocessableEntity, "invalid"), "inputs.host", why)
	contains(t, requester.cli(1, "order", "database", "-w", "main", "--set", "name=a", "--set", "port=1", "--preview"), "inputs.port", why)
	_, answer := requester.tryBulk("database", "name,host\na,localhost\n")
	contains(t, answer, "row 2, column host", why)

	desk, err := admin.api.CreateTokenWithResponse(t.Context(), api.NewToken{Name: "desk", ActsOnBehalf: true, Roles: []api.ScopedRole{{Role: api.RoleAdmin}}})
	must(t, err)
	_, answer = admin.as(desk.JSON201.Token).send(http.MethodPost, "/v1/servicenow/tickets", fmt.Sprintf(
		`{"sys_id": %q, "number": "RITM1", "requested_for": "ann", "workspace": "main", "item": "database", "variables": {"name": "a", "host": "localhost"}}`, sysIDOf(1)))
	contains(t, answer, why)

	admin.publish("wrapped", "", files{"stackyard.hcl": `
input "server" { type = string }
component "database" {
  item    = "database"
  version = "1.0.0"
  inputs  = { name = "a", host = input.server }
}`})
	contains(t, refused(t, order(requester, "wrapped", inputs{"server": "localhost"}), http.StatusUnprocessableEntity, "invalid"), "inputs.server", why)

	// The workspace's own value changes nothing, and an admin's stays with the stack.
	id := requester.provision("database", inputs{"name": name, "port": testenv.Postgres.Port})
	for _, command := range []string{"update", "destroy"} {
		contains(t, requester.cli(1, "stack", command, id, "--set", "host=localhost"), why)
	}
	admin.succeeds(admin.update(id, inputs{"host": "localhost"}))
	requester.succeeds(requester.update(id, inputs{"connection_limit": 3, "host": "localhost"}))

	admin.publish("choice", "", files{"main.tf": plainDatabase["main.tf"], "stackyard.hcl": `input "host" { options = ["localhost"] }`})
	requester.provision("choice", inputs{"name": name + "2", "host": "localhost"})
}

func TestFreeInputDoesNotBecomeAnAddressThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	admin, _ := withDatabases(t, "")
	requester := admin.with("ann", "requester")
	admin.publish("item", "", files{"main.tf": `variable "label" {}`})
	id := requester.provision("item", inputs{"label": "localhost"})
	admin.publish("item", "", files{"main.tf": needsPostgres + `
variable "label" {}
provider "postgresql" { host = var.label }`})
	contains(t, requester.cli(1, "stack", "upgrade", id), "inputs.label", "decides where a provider connects to")

	admin.workspace(api.NewWorkspace{Name: "open"})
	requester.succeeds(requester.orderInto("open", "item", inputs{"label": "localhost"}))
}
