package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
)

// A user calls one server with a tenant's token. The tenant has a workspace, "main", whose variable dir is the site's out.
type user struct {
	*process

	api     *api.ClientWithResponses
	token   string
	headers []string
}

type (
	inputs map[string]any
	files  map[string]string
)

// as returns a user with this token, and with headers given as name and value.
func (p *process) as(token string, headers ...string) *user {
	var options []api.ClientOption
	for pair := range slices.Chunk(headers, 2) {
		options = append(options, api.WithHeader(pair[0], pair[1]))
	}
	client, err := api.Connect(p.url, token, options...)
	must(p.t, err)
	return &user{process: p, api: client, token: token, headers: headers}
}

func (p *process) tenant(name string) *user {
	p.t.Helper()
	created, err := p.as(operatorToken).api.CreateTenantWithResponse(p.t.Context(), api.NewTenant{Name: name})
	must(p.t, err)
	u := p.as(created.JSON201.Token)
	u.workspace(api.NewWorkspace{Name: "main"})
	return u
}

// with returns a user with a new token that has these roles, each as ROLE or ROLE@WORKSPACE.
func (u *user) with(name string, roles ...string) *user {
	u.t.Helper()
	request := api.NewToken{Name: name}
	for _, text := range roles {
		role, workspace, _ := strings.Cut(text, "@")
		request.Roles = append(request.Roles, api.ScopedRole{Role: api.Role(role), Workspace: workspace})
	}
	created, err := u.api.CreateTokenWithResponse(u.t.Context(), request)
	must(u.t, err)
	return u.as(created.JSON201.Token)
}

func (u *user) workspace(w api.NewWorkspace) {
	u.t.Helper()
	if w.Variables == nil {
		w.Variables = api.Values{"dir": value(u.out)}
	}
	_, err := u.api.CreateWorkspaceWithResponse(u.t.Context(), w)
	must(u.t, err)
}

func (u *user) changeWorkspace(change api.WorkspaceChange) {
	u.t.Helper()
	_, err := u.api.UpdateWorkspaceWithResponse(u.t.Context(), "main", change)
	must(u.t, err)
}

func raw(v any) json.RawMessage {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}

func value(v any) api.Value  { return api.Value{Value: raw(v)} }
func secret(v any) api.Value { return api.Value{Value: raw(v), Sensitive: true} }

func (in inputs) encode() api.Inputs {
	encoded := api.Inputs{}
	for name, v := range in {
		encoded[name] = raw(v)
	}
	return encoded
}

func (f files) Open(name string) (fs.File, error) {
	folder := fstest.MapFS{}
	for path, text := range f {
		folder[path] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return folder.Open(name)
}

func testdata(name string) fs.FS { return os.DirFS("testdata/" + name) }
func example(name string) fs.FS  { return os.DirFS("../../examples/" + name) }

func (u *user) tryPublish(p cli.Publication, folder fs.FS) (*api.Version, error) {
	var err error
	p.Archive, err = api.Pack(folder)
	must(u.t, err)
	return cli.Publish(u.t.Context(), u.api, p)
}

// publish publishes the next version of an item, which must become ready.
func (u *user) publish(item string, engine api.Engine, folder fs.FS) {
	u.t.Helper()
	u.publishAs(cli.Publication{Item: item, Engine: engine}, folder)
}

func (u *user) publishSecond(item string, folder fs.FS) {
	u.t.Helper()
	u.publishAs(cli.Publication{Item: item, Version: "2.0.0"}, folder)
}

func (u *user) publishAs(p cli.Publication, folder fs.FS) {
	u.t.Helper()
	version, err := u.tryPublish(p, folder)
	must(u.t, err)
	equal(u.t, "version's status ("+version.Error+")", version.Status, api.VersionStatusReady)
}

func (u *user) tryOrder(o api.Order, key string) (api.Stack, error) {
	if o.Workspace == "" {
		o.Workspace = "main"
	}
	ordered, err := u.api.OrderStackWithResponse(u.t.Context(), &api.OrderStackParams{IdempotencyKey: &key}, o)
	if err != nil {
		return api.Stack{}, err
	}
	return *ordered.JSON202, nil
}

// order orders into "main", and returns the first run.
func (u *user) previewOrder(item, name string, in inputs) api.Run {
	u.t.Helper()
	started, err := u.api.PreviewOrderWithResponse(u.t.Context(), nil, api.Order{Workspace: "main", Item: item, Name: name, Inputs: in.encode()})
	must(u.t, err)
	return *started.JSON202
}

func (u *user) order(item string, in inputs) api.Run { return u.orderInto("main", item, in) }

func (u *user) orderInto(workspace, item string, in inputs) api.Run {
	u.t.Helper()
	stack, err := u.tryOrder(api.Order{Workspace: workspace, Item: item, Inputs: in.encode()}, "")
	must(u.t, err)
	return stack.Run
}

// provision orders a stack that must become ready, and returns its id.
func (u *user) provision(item string, in inputs) string {
	u.t.Helper()
	return u.succeeds(u.order(item, in)).StackID
}

func (u *user) tryStart(stackID string, r api.NewRun) (api.Run, error) {
	started, err := u.api.StartRunWithResponse(u.t.Context(), stackID, nil, r)
	if err != nil {
		return api.Run{}, err
	}
	return *started.JSON202, nil
}

func (u *user) start(stackID string, r api.NewRun) api.Run {
	u.t.Helper()
	run, err := u.tryStart(stackID, r)
	must(u.t, err)
	return run
}

func (u *user) update(stackID string, in inputs) api.Run {
	u.t.Helper()
	return u.start(stackID, api.NewRun{Action: api.ActionUpdate, Inputs: in.encode()})
}

func (u *user) destroy(stackID string) api.Run {
	u.t.Helper()
	return u.start(stackID, api.NewRun{Action: api.ActionDestroy})
}

func (u *user) tryApprove(run api.Run, digest string) error {
	_, err := u.api.ApproveRunWithResponse(u.t.Context(), run.ID, nil, api.Approval{PlanDigest: digest})
	return err
}

func (u *user) approve(run api.Run) api.Run {
	u.t.Helper()
	must(u.t, u.tryApprove(run, run.PlanDigest))
	return run
}

func (u *user) cancel(run api.Run, force bool) {
	u.t.Helper()
	_, err := u.api.CancelRunWithResponse(u.t.Context(), run.ID, &api.CancelRunParams{Force: &force})
	must(u.t, err)
}

// get returns what a path answers, once the server can reach its database.
func get[T any](u *user, path string) (v T) {
	u.t.Helper()
	must(u.t, json.Unmarshal([]byte(u.text(path)), &v))
	return v
}

func (u *user) text(path string) (body string) {
	u.t.Helper()
	var status int
	eventually(u.t, "the server is available", func() bool {
		status, body = u.send(http.MethodGet, path, "")
		return status != http.StatusServiceUnavailable
	})
	equal(u.t, "status of "+path+": "+body[:min(len(body), 300)], status, http.StatusOK)
	return body
}

// status returns the status that a request, such as "GET /v1/stacks", is answered with.
func (u *user) status(request, body string) int {
	u.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	status, _ := u.send(method, path, body)
	return status
}

// send makes a request as curl would, with no client in the way.
func (u *user) send(method, path, body string) (int, string) {
	u.t.Helper()
	request, err := http.NewRequestWithContext(u.t.Context(), method, u.url+path, strings.NewReader(body))
	must(u.t, err)
	request.Header.Set("Authorization", "Bearer "+u.token)
	for pair := range slices.Chunk(u.headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	must(u.t, err)
	defer response.Body.Close()
	var answer bytes.Buffer
	_, err = io.Copy(&answer, response.Body)
	must(u.t, err)
	return response.StatusCode, answer.String()
}

func (u *user) run(id string) api.Run       { return get[api.Run](u, "/v1/runs/"+id) }
func (u *user) stack(id string) api.Stack   { return get[api.Stack](u, "/v1/stacks/"+id) }
func (u *user) stacks() []api.Stack         { return get[api.StackList](u, "/v1/stacks?limit=1000").Items }
func (u *user) state(stackID string) string { return u.text("/v1/stacks/" + stackID + "/state") }
func (u *user) runLog(run api.Run) string   { return u.text("/v1/runs/" + run.ID + "/log") }
func (u *user) plan(run api.Run) api.Plan   { return get[api.Plan](u, "/v1/runs/"+run.ID+"/plan") }
func (u *user) succeeds(run api.Run) api.Run {
	u.t.Helper()
	return u.reaches(run, api.RunStatusSucceeded)
}

// output returns an output as text: a string as it is, anything else as JSON.
func (u *user) output(stackID, name string) (text string) {
	u.t.Helper()
	v := get[api.Outputs](u, "/v1/stacks/"+stackID+"/outputs?reveal=true").Outputs[name].Value
	if json.Unmarshal(v, &text) != nil {
		return string(v)
	}
	return text
}

// settles waits until a run is done or awaits approval.
func (u *user) settles(run api.Run) api.Run {
	u.t.Helper()
	eventually(u.t, "run "+run.ID+" settles", func() bool {
		run = u.run(run.ID)
		return run.Done || run.Status == api.RunStatusAwaitingApproval
	})
	return run
}

func (u *user) reaches(run api.Run, status api.RunStatus) api.Run {
	u.t.Helper()
	run = u.settles(run)
	equal(u.t, "run's status ("+run.Message+")", run.Status, status)
	return run
}

// succeedsIfApproved approves the run if it waits.
func (u *user) succeedsIfApproved(run api.Run) {
	u.t.Helper()
	if run = u.settles(run); !run.Done {
		u.approve(run)
	}
	u.succeeds(run)
}

// events returns the types of the events of a run, in order.
func (u *user) events(runID string) (types []string) {
	u.t.Helper()
	for _, e := range u.feed() {
		if e.RunID == runID {
			types = append(types, e.Type)
		}
	}
	return types
}

func (u *user) feed() (events []api.Event) {
	for cursor := "0"; ; {
		page := get[api.EventList](u, "/v1/events?limit=1000&cursor="+cursor)
		if len(page.Items) == 0 {
			return events
		}
		events, cursor = append(events, page.Items...), page.NextCursor
	}
}

// addresses returns the managed resources in a state file, as type.name.
func addresses(t testing.TB, state string) (found []string) {
	t.Helper()
	var parsed struct {
		Resources []struct {
			Mode, Type, Name string
			Instances        []json.RawMessage
		}
	}
	must(t, json.Unmarshal([]byte(state), &parsed))
	for _, r := range parsed.Resources {
		if r.Mode == "managed" && len(r.Instances) > 0 {
			found = append(found, r.Type+"."+r.Name)
		}
	}
	slices.Sort(found)
	return found
}

// refused checks that err is a problem with this status and code, and returns all its words.
func refused(t testing.TB, err error, status int, code string) string {
	t.Helper()
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || problem.Status != status || problem.Code != code {
		t.Fatalf("got %#v, want a problem %d %s", err, status, code)
	}
	words := problem.Detail
	for _, field := range problem.Errors {
		words += "\n" + field.Path + ": " + field.Message
	}
	return words
}
