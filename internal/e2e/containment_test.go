package e2e

import (
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

var schemaInDatabase = files{"main.tf": needsPostgres + `
variable "database" {}
variable "host" {}
variable "port" {}
provider "postgresql" {
  host    = var.host
  port    = var.port
  sslmode = "disable"
}
resource "postgresql_schema" "this" {
  name     = "app"
  database = var.database
}`}

func hasSchema(t *testing.T, database string) bool {
	return testenv.Query[bool](t, testenv.Postgres.URL(database), "SELECT to_regnamespace('app') IS NOT NULL")
}

func TestDatabaseIsNotLostWhileAnotherStackHasASchemaInIt(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, name := withDatabases(t, engine)
		u.publish("plain", engine, plainDatabase)
		u.publish("schema", engine, schemaInDatabase)
		a := u.provision("plain", inputs{"name": name})
		approved := u.reaches(u.update(a, inputs{"encoding": "SQL_ASCII"}), api.RunStatusAwaitingApproval)
		b := u.provision("schema", inputs{"database": name})

		names := []string{`postgresql_database "` + name + `"`, b, "postgresql_schema.this"}
		contains(t, u.reaches(u.approve(approved), api.RunStatusFailed).Message, names...)
		contains(t, u.reaches(u.destroy(a), api.RunStatusFailed).Message, names...)
		contains(t, u.cli(1, "stack", "update", a, "--replace", "postgresql_database.this", "--preview"), names...)
		contains(t, u.cli(1, "stack", "update", a, "--set", "name=x"+name), names...)
		equal(t, "the schema exists", hasSchema(t, name), true)
		equal(t, "claims of the schema's stack", len(u.claims(b)), 1)

		u.succeeds(u.destroy(b))
		u.succeeds(u.destroy(a))
	})
}

func TestBlueprintLosesItsOwnContainerOnlyTogetherWithWhatIsInIt(t *testing.T) {
	t.Parallel()
	u, name := withDatabases(t, "")
	u.publish("plain", "", files{"main.tf": plainDatabase["main.tf"], "outputs.tf": `output "name" { value = postgresql_database.this.name }`})
	u.publish("schema", "", schemaInDatabase)
	u.publish("both", "", files{"stackyard.hcl": `
input "name" { type = string }
input "encoding" { type = string }
component "database" {
  item    = "plain"
  version = "1.0.0"
  inputs  = { name = input.name, encoding = input.encoding }
}
component "schema" {
  item    = "schema"
  version = "1.0.0"
  inputs  = { database = component.database.name }
}`})
	id := u.provision("both", inputs{"name": name, "encoding": "UTF8"})

	replaced := u.reaches(u.update(id, inputs{"encoding": "SQL_ASCII"}), api.RunStatusAwaitingApproval)
	contains(t, u.reaches(u.approve(replaced), api.RunStatusFailed).Message, "has postgresql_schema.this in it")
	equal(t, "the schema exists", hasSchema(t, name), true)

	u.cli(0, "stack", "destroy", id, "--preview")
	u.succeeds(u.destroy(id))
	equal(t, "the database exists", inPostgres[bool](t, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name), false)
}
