package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// A marketplace calls the broker as a platform does.
type marketplace struct {
	*user
	ids string // service_id and plan_id, as JSON
}

const instancePath = "/v2/service_instances/6f1c"

func (m marketplace) call(request, parameters string, want int) string {
	m.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	status, answer := m.send(method, path, `{`+m.ids+`, "parameters": `+cmp.Or(parameters, "{}")+`}`)
	equal(m.t, request+": "+answer, status, want)
	return answer
}

func (m marketplace) polls(accepted, want string) {
	m.t.Helper()
	var last struct{ Operation, State, Description string }
	must(m.t, json.Unmarshal([]byte(accepted), &last))
	eventually(m.t, "the operation ends, or waits", func() bool {
		must(m.t, json.Unmarshal([]byte(m.text(instancePath+"/last_operation?operation="+last.Operation)), &last))
		return last.State != "in progress" || strings.Contains(last.Description, "can be approved")
	})
	equal(m.t, last.Description, last.State, want)
}

func TestBrokerProvisionsBindsAndDeprovisionsADatabase(t *testing.T) {
	t.Parallel()
	admin, name := withDatabases(t, "")
	admin.workspace(api.NewWorkspace{Name: "closed"})
	token := admin.with("marketplace", "requester@main", "viewer").token
	equal(t, "with no version", admin.as(token).status("GET /v2/catalog", ""), http.StatusPreconditionFailed)
	equal(t, "with no token", admin.as("").status("GET /v2/catalog", ""), http.StatusUnauthorized)
	m := marketplace{user: admin.as(token, "X-Broker-API-Version", "2.17")}
	type offering struct {
		ID    string
		Plans []struct{ ID, Name string }
	}
	services := get[struct{ Services []offering }](m.user, "/v2/catalog").Services
	equal(t, "plans", len(services[0].Plans), 1)
	contains(t, m.text("/v2/catalog"), `"$schema"`, `"connection_limit"`, `"required":["name"]`)
	lacks(t, m.text("/v2/catalog"), `"host"`)
	m.ids = fmt.Sprintf(`"service_id": %q, "plan_id": %q`, services[0].ID, services[0].Plans[0].ID)

	const async, binding = instancePath + "?accepts_incomplete=true", instancePath + "/service_bindings/app"
	order := `{"name": "` + name + `"}`
	contains(t, m.call("PUT "+instancePath, order, 422), "AsyncRequired")
	contains(t, m.call("PUT "+async, `{"size": 1}`, 400), "size")
	m.call("DELETE "+async, "", 410)
	accepted := m.call("PUT "+async, order, 202)
	equal(t, "the same again", m.call("PUT "+async, order, 202), accepted)
	m.call("PUT "+async, `{"name": "other"}`, 409)
	m.polls(accepted, "succeeded")
	m.call("PUT "+async, order, 200)

	m.call("PUT "+binding, `{"role": "reader"}`, 400)
	var bound struct{ Credentials struct{ URL string } }
	must(t, json.Unmarshal([]byte(m.call("PUT "+binding, "", 201)), &bound))
	equal(t, "the application connects", connects(t, bound.Credentials.URL), true)
	equal(t, "the binding again", m.call("PUT "+binding, "", 200), m.call("GET "+binding, "", 200))
	stranger := marketplace{admin.as(admin.with("other", "requester").token, m.headers...), m.ids}
	for _, request := range []string{"GET " + binding, "PUT " + binding, "DELETE " + binding, "PATCH " + async, "DELETE " + async} {
		stranger.call(request, "", 403)
	}

	m.polls(m.call("PATCH "+async, `{"connection_limit": 3}`, 202), "succeeded")
	contains(t, m.call("GET "+instancePath, "", 200), `"connection_limit":3`)
	m.polls(m.call("PATCH "+async, `{"name": "`+name+`_new"}`, 202), "in progress")
	contains(t, m.call("PATCH "+async, `{"name": "`+name+`_new"}`, 202), admin.stacks()[0].Run.ID)
	contains(t, m.call("PATCH "+async, "", 422), "ConcurrencyError")
	admin.cli(0, "run", "reject", admin.stacks()[0].Run.ID)
	m.polls("{}", "failed")

	m.call("DELETE "+binding, "", 200)
	m.call("DELETE "+binding, "", 410)
	m.polls(m.call("DELETE "+async, "", 202), "succeeded")
	m.call("DELETE "+async, "", 410)
	equal(t, "the application connects in the end", connects(t, bound.Credentials.URL), false)
}

func TestBindingHasNoSecretThatIsNotMarkedForTheOwner(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("db", "", labelled)
	m := marketplace{user: admin.as(admin.token, "X-Broker-API-Version", "2.17")}
	plan := regexp.MustCompile(`(ten_\w+~db)~main`).FindStringSubmatch(m.text("/v2/catalog"))
	m.ids = fmt.Sprintf(`"service_id": %q, "plan_id": %q`, plan[1], plan[0])
	m.polls(m.call("PUT "+instancePath+"?accepts_incomplete=true", `{"name": "a"}`, 202), "succeeded")
	credentials := m.call("PUT "+instancePath+"/service_bindings/app", "", 201)
	contains(t, credentials, "own-secret")
	lacks(t, credentials, "root")
}
