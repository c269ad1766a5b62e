package e2e

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

const needsPostgres = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}`

// twoServers is a tenant whose workspaces have one password for two Postgres servers.
type twoServers struct {
	*user

	a, b *localpg.Server
	name string // of a database or a role, which neither server has
}

func withTwoServers(t *testing.T) twoServers { return addTwoServers(t, ready(t)) }

func addTwoServers(t *testing.T, u *user) twoServers {
	s := twoServers{user: u, b: testenv.Postgres, name: "db_" + strings.ToLower(rand.Text()[:8])}
	s.a = &localpg.Server{Dir: t.TempDir(), Password: s.b.Password, Settings: []string{"fsync=off"}}
	must(t, s.a.Start(t.Context()))
	t.Cleanup(s.a.Stop)
	s.changeWorkspace(api.WorkspaceChange{Env: postgresEnv()})
	s.workspace(api.NewWorkspace{Name: "other", Env: postgresEnv()})
	return s
}

func postgresEnv() api.Values {
	return api.Values{
		"PGHOST": value("127.0.0.1"), "PGSSLMODE": value("disable"),
		"PGUSER": value(localpg.User), "PGPASSWORD": secret(testenv.Postgres.Password),
	}
}

// databases says which of the two servers have the database, as "a", "b" or "ab".
func (s twoServers) databases() (servers string) {
	for i, server := range []*localpg.Server{s.a, s.b} {
		if testenv.Query[bool](s.t, server.URL("postgres"), "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", s.name) {
			servers += "ab"[i : i+1]
		}
	}
	return servers
}

// databaseOn is a module for one database, on a port that a variable gives.
func databaseOn(defaultPort int) files {
	return files{"main.tf": needsPostgres + fmt.Sprintf(`
variable "port" { default = %d }
variable "name" {}
provider "postgresql" { port = var.port }
resource "postgresql_database" "d" { name = var.name }
resource "terraform_data" "kept" {}`, defaultPort)}
}

func TestStackWhoseWorkspaceLosesAVariableTouchesOnlyItsOwnServer(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		s := withTwoServers(t)
		s.publish("database", engine, databaseOn(s.b.Port))
		s.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"port": value(s.a.Port)}, Approval: api.ApprovalRuleNever})
		own := s.provision("database", inputs{"name": s.name})
		s.changeWorkspace(api.WorkspaceChange{UnsetVariables: []string{"port"}})

		moved := fmt.Sprintf(`its port was "%d", and is now "%d"`, s.a.Port, s.b.Port)
		contains(t, s.cli(3, "stack", "update", own), "points elsewhere", moved)
		contains(t, s.cli(1, "stack", "drift", own), "unknown whether the stack has drifted", moved)

		other := s.succeeds(s.orderInto("other", "database", inputs{"name": s.name})).StackID
		for _, action := range []api.Action{api.ActionUpdate, api.ActionRefresh} {
			contains(t, s.reaches(s.start(own, api.NewRun{Action: action}), api.RunStatusFailed).Message, "Nothing was applied", other)
		}
		contains(t, s.cli(1, "stack", "destroy", own, "--set", "port="+strconv.Itoa(s.b.Port)), "would delete", other)
		equal(t, "databases", s.databases(), "ab")

		contains(t, s.cli(0, "stack", "destroy", own), "no longer has port", "2 destroyed")
		equal(t, "databases", s.databases(), "b")
	})
}

func TestEnvironmentThatPointsElsewhereIsNoticedUpToTheApply(t *testing.T) {
	t.Parallel()
	s := withTwoServers(t)
	s.publish("database", "", files{"main.tf": needsPostgres + `
variable "name" {}
resource "postgresql_database" "d" { name = var.name }`})
	pointAt := func(server *localpg.Server) {
		s.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PGPORT": value(server.Port)}})
	}
	pointAt(s.a)
	id := s.provision("database", inputs{"name": s.name})

	run := s.reaches(s.start(id, api.NewRun{Action: api.ActionUpdate, Replace: []string{"postgresql_database.d"}}), api.RunStatusAwaitingApproval)
	pointAt(s.b)
	again := s.reaches(s.approve(run), api.RunStatusAwaitingApproval)
	contains(t, again.Message, "points elsewhere")
	contains(t, s.signedIn().visit("GET /runs/"+run.ID, "").body, "Warning:", "points elsewhere")
	contains(t, s.reaches(s.destroy(id), api.RunStatusAwaitingApproval).Message, "points elsewhere")
	equal(t, "databases", s.databases(), "a")

	s.changeWorkspace(api.WorkspaceChange{UnsetEnv: []string{"PGPORT", "PGPASSWORD"}})
	destroy := s.succeeds(s.destroy(id))
	equal(t, "databases", s.databases(), "")
	lacks(t, s.runLog(destroy), s.a.Password)
}

func TestUpgradeThatDropsAProviderBlockNeverStrandsItsObjects(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		s := withTwoServers(t)
		s.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PGPORT": value(s.b.Port)}})
		s.publish("database", engine, databaseOn(s.a.Port))
		id := s.provision("database", inputs{"name": s.name})
		s.publish("database", engine, files{"main.tf": `resource "terraform_data" "kept" {}`})

		contains(t, s.cli(1, "stack", "upgrade", id, "--unset", "name"), "postgresql_database.d would leave the state while its object lives on")
		equal(t, "state", addresses(t, s.state(id)), []string{"postgresql_database.d", "terraform_data.kept"})

		s.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PGPORT": value(s.a.Port)}})
		run := s.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1", Unset: []string{"name"}})
		s.succeeds(s.approve(s.reaches(run, api.RunStatusAwaitingApproval)))
		equal(t, "databases", s.databases(), "")
	})
}

func TestStacksThatMakeTheirOwnServersShareNoObject(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		s := withTwoServers(t)
		s.publish("own", engine, files{"main.tf": needsPostgres + `
variable "port" {}
variable "name" {}
resource "terraform_data" "server" { input = var.port }
provider "postgresql" { port = terraform_data.server.output }
resource "postgresql_database" "d" { name = var.name }`})
		first := s.provision("own", inputs{"name": s.name, "port": s.a.Port})
		second := s.succeeds(s.order("own", inputs{"name": s.name, "port": s.b.Port}))
		lacks(t, second.Message, first)
		equal(t, "databases", s.databases(), "ab")

		s.publish("plain", engine, databaseOn(s.b.Port))
		contains(t, s.reaches(s.order("plain", inputs{"name": s.name}), api.RunStatusFailed).Message, "belongs to", second.StackID)

		s.succeeds(s.update(first, nil))
		s.succeeds(s.destroy(second.StackID))
		equal(t, "databases", s.databases(), "a")
	})
}
