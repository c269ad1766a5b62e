package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/testenv"
)

var (
	inNorth = needsExample("1.0.0") + "provider \"example\" { region = \"north\" }\n"

	// namedThing takes its region from the environment.
	namedThing = files{"main.tf": needsExample("1.0.0") + `
variable "name" { type = string }
resource "example_thing" "this" { name = var.name }
output "region" { value = example_thing.this.region }`}
)

func TestEachAliasKeepsItsOwnRegionBehindTheCache(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		module := inNorth + "resource \"example_thing\" \"north\" { name = \"north\" }\n"
		for _, region := range []string{"east", "south", "west"} {
			module += strings.ReplaceAll(`
provider "example" {
  alias  = "REGION"
  region = "REGION"
}
resource "example_thing" "REGION" {
  provider = example.REGION
  name     = "REGION"
}
`, "REGION", region)
		}
		module += `output "regions" { value = [for t in [example_thing.north, example_thing.east, example_thing.south, example_thing.west] : t.region] }`
		var cached *user
		sameWithoutCache(t, func(w *witness) {
			if cached == nil {
				cached = w.user
			}
			w.publish("item", engine, files{"main.tf": module})
			w.sees(w.order("item", nil), api.RunStatusSucceeded)
		}, exampleMirror(t))

		var runs []api.Run
		for range 20 {
			runs = append(runs, cached.order("item", nil))
		}
		for _, run := range runs {
			equal(t, "regions", cached.output(cached.succeeds(run).StackID, "regions"), `["north","east","south","west"]`)
		}
		equal(t, "lookups", cached.cacheCounts("lookups"), []string{"hit=20", "miss=1"})
	})
}

func TestCacheKeepsTheTypesThatAnyBlockOrTheStateNames(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		inJSON := `{"terraform": {"required_providers": {"example": {"source": "example.com/tests/example"}}},
			"resource": {"example_other": {"deep": {"name": "deep"}}}}`
		first := files{"child/main.tf.json": inJSON, "main.tf": inNorth + `
module "child" { source = "./child" }
resource "example_thing" "old" { name = "loud" }
resource "example_thing" "kept" { name = "kept" }`}
		second := files{"main.tf": inNorth + `
moved {
  from = example_thing.old
  to   = example_thing.new
}
resource "example_thing" "new" { name = "loud" }
removed {
  from = example_thing.kept
  lifecycle { destroy = false }
}
import {
  to = example_thing.found
  id = "found"
}
resource "example_thing" "found" { name = "found" }`}
		sameWithoutCache(t, func(w *witness) {
			w.publish("item", engine, first)
			id := w.sees(w.order("item", nil), api.RunStatusSucceeded).StackID
			w.publishSecond("item", second) // in which only the state has example_other
			w.sees(w.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0"}), api.RunStatusSucceeded)
			equal(t, "resources", addresses(t, w.state(id)), []string{"example_thing.found", "example_thing.new"})
			w.sees(w.start(id, api.NewRun{Action: api.ActionDrift}), api.RunStatusSucceeded)
			w.sees(w.destroy(id), api.RunStatusSucceeded)
		}, exampleMirror(t))
	})
}

func TestFunctionsEphemeralsAndAStateUpgradePassThroughTheCache(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		const module = `
provider "example" { region = "north" }
ephemeral "example_home" "this" {}
provider "example" {
  alias  = "near"
  region = ephemeral.example_home.this.region
}
resource "example_thing" "this" {
  provider = example.near
  name     = provider::example::shout("quiet")
}
output "id" { value = provider::example::shout(example_thing.this.id) }`
		sameWithoutCache(t, func(w *witness) {
			w.publish("item", engine, files{"main.tf": needsExample("1.0.0") + module})
			id := w.sees(w.order("item", nil), api.RunStatusSucceeded).StackID
			w.publishSecond("item", files{"main.tf": needsExample("2.0.0") + module})
			w.sees(w.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0"}), api.RunStatusSucceeded)
			equal(t, "the upgraded id", w.output(id, "id"), "NEAR-NORTH/QUIET")
		}, exampleMirror(t))
	})
}

func TestCachedSchemaFollowsTheEnvironment(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		sameWithoutCache(t, func(w *witness) {
			w.publish("item", engine, namedThing)
			contains(t, w.sees(w.order("item", inputs{"name": "a"}), api.RunStatusFailed).Message, "region")
			w.setEnv(map[string]string{"EXAMPLE_REGION": "east"})
			id := w.sees(w.order("item", inputs{"name": "b"}), api.RunStatusSucceeded).StackID
			equal(t, "region", w.output(id, "region"), "east")
		}, exampleMirror(t))
	})
}

func TestPostgresProviderIsTheSameBehindTheCache(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		name := "db_" + strings.ToLower(rand.Text()[:8])
		sameWithoutCache(t, func(w *witness) {
			w.changeWorkspace(api.WorkspaceChange{Env: postgresEnv()})
			w.publish("item", engine, plainDatabase)
			in := inputs{"name": name, "host": "127.0.0.1", "port": fmt.Sprint(testenv.Postgres.Port)}
			id := w.sees(w.order("item", in), api.RunStatusSucceeded).StackID
			w.sees(w.update(id, inputs{"encoding": "SQL_ASCII"}), api.RunStatusSucceeded)
			w.sees(w.destroy(id), api.RunStatusSucceeded)
		})
	})
}

func TestCancelCrashAndPanicArriveThroughTheCache(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t, exampleMirror(t), withMetrics)
		waiting := filepath.Join(u.out, "waiting")
		u.setEnv(map[string]string{"EXAMPLE_REGION": "east", "EXAMPLE_WAITING": waiting})
		u.publish("item", engine, namedThing)

		slow := u.order("item", inputs{"name": "slow"})
		eventually(t, "the provider is at work", func() bool { return read(waiting) != "" })
		u.cancel(slow, false)
		contains(t, u.runLog(u.settles(slow)), "The provider has heard it.")

		u.reaches(u.order("item", inputs{"name": "exit"}), api.RunStatusInterrupted)
		panicked := u.reaches(u.order("item", inputs{"name": "panic"}), api.RunStatusInterrupted)
		contains(t, u.runLog(panicked), "panic: the thing has gone wrong", "thing.go", "terraform-provider-example_v1.0.0 plugin crashed")
		equal(t, "fallbacks", u.cacheCounts("fallbacks"), nil)
		u.awaitClean()
	})
}

func TestProviderStartsOnceForAPlanAndOnceForAnApply(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t, exampleMirror(t), withMetrics)
		starts := filepath.Join(u.out, "starts")
		env := map[string]string{"EXAMPLE_REGION": "east", "EXAMPLE_STARTS": starts}
		u.setEnv(env)
		u.publish("item", engine, namedThing)
		u.provision("item", inputs{"name": "a"})
		equal(t, "starts that could write to a run's folders", strings.Count(read(starts), "started"), 2)

		other := u.tenant("globex")
		other.setEnv(env)
		other.publish("item", engine, namedThing)
		other.provision("item", inputs{"name": "b"})
		equal(t, "lookups of two tenants", u.cacheCounts("lookups"), []string{"miss=2"})
	})
}

func TestInAnyDoubtARunDoesWithoutTheCache(t *testing.T) {
	t.Parallel()
	u := ready(t, exampleMirror(t), withMetrics)
	u.setEnv(map[string]string{"EXAMPLE_REGION": "east"})
	u.publish("item", "", namedThing)
	u.provision("item", inputs{"name": "a"})

	entry := filepath.Join(u.dataDir, "schemas", entries(u.dataDir, "schemas")[0])
	write(t, read(entry)[:40], entry)
	u.provision("item", inputs{"name": "damaged"})
	u.provision("item", inputs{"name": "mended"})

	u.publish("provisioner", "", files{"main.tf": inNorth + `
variable "dir" { type = string }
resource "example_thing" "this" {
  name = "provisioned"
  provisioner "local-exec" { command = "env >${var.dir}/env" }
}`})
	u.provision("provisioner", nil)
	contains(t, read(u.out, "env"), "EXAMPLE_REGION")
	lacks(t, read(u.out, "env"), "TF_REATTACH_PROVIDERS", "STACKYARD_")

	u.publish("escaped", "", files{"main.tf": inNorth, "more.tf.json": `{"resource": {"example_\u006fther": {"this": {"name": "escaped"}}}}`})
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	u.succeeds(u.approve(u.reaches(u.order("escaped", nil), api.RunStatusAwaitingApproval)))

	u.setEnv(map[string]string{"EXAMPLE_WARN": "1"})
	warned := u.reaches(u.order("item", inputs{"name": "warned"}), api.RunStatusAwaitingApproval)
	equal(t, "changes", warned.Changes, api.Changes{Add: 1})

	equal(t, "fallbacks", u.cacheCounts("fallbacks"), []string{"damaged=1", "provisioner=1", "trimmed_type=1", "unreadable=1"})
}

func TestPrunedProviderIsFetchedAgain(t *testing.T) {
	t.Parallel()
	u := ready(t, exampleMirror(t), "STACKYARD_PROVIDER_STORE_SIZE=1", "STACKYARD_LEASE=4s")
	u.setEnv(map[string]string{"EXAMPLE_REGION": "east"})
	u.publishAs(cli.Publication{Item: "item"}, namedThing)
	u.awaitClean()
	store := filepath.Join(u.dataDir, "providers")
	equal(t, "a package and its link", len(entries(store)), 2)
	must(t, os.Chtimes(filepath.Join(store, entries(store)[0]), time.Time{}, time.Now().Add(-time.Hour)))
	eventually(t, "the store is pruned", func() bool { return entries(store) == nil })
	u.provision("item", inputs{"name": "a"})
}
