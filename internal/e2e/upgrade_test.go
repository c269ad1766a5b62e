package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// schema7 is the released commit with that schema.
const schema7 = "9553a15"

// buildRelease builds a released commit from this repository's history, and returns its binary.
// It also compiles that release's command line against today's package api, as a user's program would be.
// Both are built in folders that stay, beside the provider mirror, so that Go's cache serves the next time.
func buildRelease(t *testing.T, commit string) string {
	dir := filepath.Join(filepath.Dir(testenv.Mirror(t)), "releases", commit)
	must(t, os.MkdirAll(dir, 0o755))
	build := exec.Command("sh", "-ec", `
		git -C "$1" archive -o "$PWD/source.tar" "$2"
		mkdir -p whole client && tar -xf source.tar -C whole && tar -xf source.tar -C client
		go build -C whole -buildvcs=false -o ../stackyard ./cmd/stackyard
		rm -r client/api && cp -R "$1/api" "$1/go.mod" "$1/go.sum" client && go build -C client ./internal/cli`, "-", repositoryRoot(t), commit)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s, which needs a clone with its history: %v\n%s", commit, err, output)
	}
	return filepath.Join(dir, "stackyard")
}

func repositoryRoot(t *testing.T) string {
	dir, err := os.Getwd()
	must(t, err)
	return filepath.Join(dir, "..", "..")
}

// An oldSite is what a release has stored.
type oldSite struct {
	twoServers

	waiting, trees                               []api.Run
	failed, denied                               api.Run
	onA, container, member, blueprint, withInput string
}

var repeatedOrder = api.Order{Item: "file", Inputs: inputs{"name": "keyed"}.encode(), Lifetime: "30d"}

// fill makes stacks of every kind, and runs that wait.
func (o *oldSite) fill(t *testing.T) {
	o.publish("file", api.EngineTerraform, testdata("file"))
	o.publish("tofu-file", api.EngineTofu, testdata("file"))
	o.publish("folder", "", testdata("folder"))
	o.publish("server", "", testdata("server"))
	o.publish("gated", "", testdata("gated"))
	o.publish("example", "", os.DirFS(filepath.Join(filepath.Dir(o.release), "whole/examples/postgres-database")))
	o.publish("plain", "", plainDatabase)
	o.publish("schema", "", schemaInDatabase)
	o.publish("database", "", databaseOn(o.b.Port))
	o.publish("blueprint", "", files{"stackyard.hcl": `
input "name" { type = string }
component "file" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = input.name }
}
output "path" { value = component.file.path }`})
	o.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"host": value("127.0.0.1"), "port": value(o.b.Port), "sslmode": value("disable")}})
	o.setPolicy("words", "package main\ndeny contains \"no\" if input.variables.text.value == \"forbidden\"")

	keyed, err := o.tryOrder(repeatedOrder, "key")
	must(t, err)
	o.succeeds(keyed.Run)
	o.cli(0, "stack", "protect", keyed.ID)
	o.provision("server", inputs{"hostname": "web", "folder": "front"})
	o.blueprint = o.provision("blueprint", inputs{"name": "part"})
	o.container = o.provision("plain", inputs{"name": o.name + "_outer"})
	o.member = o.provision("schema", inputs{"database": o.name + "_outer"})
	o.withInput = o.with("ann", "requester").provision("example", inputs{"name": o.name + "_ann", "host": "localhost"})
	o.denied = o.reaches(o.order("file", inputs{"name": "denied", "text": "forbidden"}), api.RunStatusFailed)
	o.succeeds(o.destroy(o.provision("file", inputs{"name": "destroyed"})))

	byHand(t, "CREATE DATABASE "+o.name+"_taken")
	failing := o.provision("example", inputs{"name": o.name + "_first"})
	o.failed = o.settles(o.update(failing, inputs{"name": o.name + "_taken"}))
	if !o.failed.Done {
		o.approve(o.failed)
	}
	o.reaches(o.failed, api.RunStatusFailed)

	abandoned := o.provision("file", inputs{"name": "adopted"})
	write(t, o.state(abandoned), o.out, "old.tfstate")
	o.cli(0, "stack", "abandon", abandoned)
	o.cli(0, "order", "file", "-w", "main", "--set", "name=adopted", "--adopt-state", filepath.Join(o.out, "old.tfstate"))

	g := newGate(o.user)
	interrupted := g.holdInApply()
	o.cancel(interrupted, true)
	o.reaches(interrupted, api.RunStatusInterrupted)
	g.open()

	o.cli(0, "workspace", "update", "other", "--var", fmt.Sprint("port=", o.a.Port))
	o.onA = o.succeeds(o.orderInto("other", "database", inputs{"name": o.name})).StackID

	o.waiting = []api.Run{
		o.rename(o.provision("file", inputs{"name": "a"}), "a2"),
		o.rename(o.provision("tofu-file", inputs{"name": "b"}), "b2"),
		o.rename(o.blueprint, "part2"),
	}
	o.leaveTreesUnfinished(t)
}

// leaveTreesUnfinished leaves trees with components that are applied, held and queued, and one that waits for another's shared component.
func (o *oldSite) leaveTreesUnfinished(t *testing.T) {
	o.workspace(api.NewWorkspace{Name: "trees", Approval: api.ApprovalRuleAlways, Variables: api.Values{"dir": value(o.out)}})
	order := func(hostname, folder string) api.Run {
		return o.orderInto("trees", "server", inputs{"hostname": hostname, "folder": folder})
	}
	halfDone := o.reaches(o.approve(o.reaches(order("half", "half"), api.RunStatusAwaitingApproval)), api.RunStatusAwaitingApproval)
	first := o.reaches(order("first", "both"), api.RunStatusAwaitingApproval)
	second := order("second", "both")
	eventually(t, "the second waits", func() bool { return strings.Contains(o.run(second.ID).Message, "another run on the component") })
	o.cli(0, "workspace", "update", "trees", "--pool", "nobody", "--approval", "destructive")
	o.approve(first)
	eventually(t, "the first is queued", func() bool { return o.run(first.ID).Message == "Applying the components." })
	o.trees = []api.Run{halfDone, first, second}
}

// record returns, by path, what the API answers about each stack and run.
func (u *user) record() map[string]any {
	answers := map[string]any{}
	ask := func(path string) {
		status, body := u.send(http.MethodGet, path, "")
		var decoded any
		if status != http.StatusOK || json.Unmarshal([]byte(body), &decoded) != nil {
			decoded = fmt.Sprint(status)
		}
		answers[path] = decoded
	}
	for _, stack := range u.stacks() {
		for _, part := range []string{"", "/state", "/states", "/resources", "/runs", "/claims"} {
			ask("/v1/stacks/" + stack.ID + part)
		}
		if stack.Status != api.StackStatusFailed && stack.Status != api.StackStatusInterrupted {
			ask("/v1/stacks/" + stack.ID + "/outputs?reveal=true")
		}
		ask("/v1/runs/" + stack.Run.ID + "/plan")
	}
	for _, path := range []string{"/v1/workspaces", "/v1/catalog", "/v1/policies", "/v1/components", "/v1/grants"} {
		ask(path)
	}
	return answers
}

// keeps fails unless today's answer has all of an earlier one. It may have more fields.
func keeps(t *testing.T, path string, today, earlier any) {
	t.Helper()
	switch earlier := earlier.(type) {
	case map[string]any:
		fields, _ := today.(map[string]any)
		for name, value := range earlier {
			keeps(t, path+"."+name, fields[name], value)
		}
	case []any:
		list, _ := today.([]any)
		equal(t, "length of "+path, len(list), len(earlier))
		for i, value := range earlier {
			keeps(t, fmt.Sprint(path, "[", i, "]"), list[i], value)
		}
	default:
		equal(t, path, today, earlier)
	}
}

func TestWhatSchema7StoredOpensAndGoesOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "STACKYARD_PUBLIC_URL=https://stackyard.example")
	release := buildRelease(t, schema7)
	s.release = release
	o := &oldSite{twoServers: addTwoServers(t, s.serve().tenant("acme"))}
	o.fill(t)
	before := o.record()
	o.stop()
	equal(t, "schema", testenv.Query[int](t, s.database, "SELECT version FROM schema_migrations"), 7)

	s.release = ""
	contains(t, s.restoredCopy(t).maintain(0, "restore", "check"), o.waiting[0].ID)
	o.user = s.serve().as(o.token)
	keeps(t, "", o.record(), before)
	repeated, err := o.tryOrder(repeatedOrder, "key")
	must(t, err)
	equal(t, "the stack of a repeated order", repeated.Status, api.StackStatusReady)

	oldCLI := func(code int, args ...string) string {
		t.Helper()
		stdout, stderr := runProgram(t, release, o.cliEnv(), code, args...)
		return stdout + stderr
	}
	for _, run := range o.waiting {
		contains(t, oldCLI(0, "run", "approve", run.ID, "--digest", run.PlanDigest), "1 replaced")
	}
	equal(t, "files", read(o.out, "a2.txt")+read(o.out, "b2.txt")+read(o.out, "part2.txt")+read(o.out, "a.txt"), "hellohellohello")
	contains(t, oldCLI(1, "order", "file", "-w", "main", "--set", "name=keyed"), "belongs to", repeated.ID)
	oldCLI(0, "order", "server", "-w", "main", "--set", "hostname=db", "--set", "folder=front")
	o.approve(o.trees[0])
	o.cli(0, "workspace", "update", "trees", "--pool", "default")
	for _, run := range o.trees {
		o.succeeds(run)
	}
	equal(t, "servers", slices.Concat(entries(o.out, "half"), entries(o.out, "both")), []string{"half", "first", "second"})
	equal(t, "shared folders", len(o.live("folder")), 3)
	contains(t, oldCLI(0, "stack", "list"), o.blueprint)
	for _, stack := range o.stacks() {
		if stack.Status == api.StackStatusReady {
			contains(t, oldCLI(0, "stack", "drift", stack.ID), "The resources match the state.")
		}
	}

	// What the release did not record protects its stacks all the same.
	equal(t, "denied", o.run(o.denied.ID).Denied, true)
	contains(t, o.output(o.failed.StackID, "url"), o.name+"_first")
	contains(t, oldCLI(1, "stack", "destroy", o.container), o.member)
	requester := o.with("bob", "requester")
	contains(t, requester.cli(1, "order", "example", "-w", "main", "--set", "name=a", "--set", "host=localhost"), "decides where a provider connects to")
	oldCLI(0, "stack", "update", o.withInput, "--set", "connection_limit=2")
	o.cli(0, "workspace", "update", "other", "--unset-var", "port")
	contains(t, oldCLI(3, "stack", "update", o.onA), "points elsewhere")
	oldCLI(0, "stack", "destroy", o.onA)
	equal(t, "databases", o.databases(), "")
}
