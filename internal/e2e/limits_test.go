package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestQuotasHoldUnderConcurrentOrders(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("network", "", example("network-plan"))
	accepted := func(u *user, workspace string) (stacks []api.Stack) {
		all, errs := atOnce(func(int) (api.Stack, error) {
			return u.tryOrder(api.Order{Workspace: workspace, Item: "network", Inputs: inputs{"env": "a"}.encode()}, "")
		})
		for i, err := range errs {
			if err == nil {
				stacks = append(stacks, all[i])
			} else {
				contains(t, refused(t, err, http.StatusConflict, "quota_reached"), "limit of live stacks")
			}
		}
		return stacks
	}
	ann, bob, cem := admin.with("ann", "requester"), admin.with("bob", "requester"), admin.with("cem", "requester")
	admin.workspace(api.NewWorkspace{Name: "free"})
	admin.cli(0, "workspace", "update", "main", "--max-stacks", "3", "--max-stacks-per-requester", "2")
	admin.as(operatorToken).cli(0, "tenant", "update", "acme", "--max-stacks", "8", "--max-stacks-per-requester", "5")

	first := accepted(ann, "main")
	equal(t, "per requester in the workspace", len(first), 2)
	equal(t, "in the workspace", len(accepted(bob, "main")), 1)
	equal(t, "per requester in the tenant", len(accepted(ann, "free")), 3)
	equal(t, "in the tenant", len(accepted(cem, "free")), 2)

	ann.succeeds(ann.destroy(ann.succeeds(first[0].Run).StackID))
	equal(t, "after a destroy", len(accepted(cem, "main")), 1)
}

// untilThrottled repeats a request, and returns how many went before the first 429.
func untilThrottled(u *user, want int) int {
	u.t.Helper()
	for sent := range 5000 {
		request, err := http.NewRequestWithContext(u.t.Context(), http.MethodGet, u.url+"/v1/workers", nil)
		must(u.t, err)
		request.Header.Set("Authorization", "Bearer "+u.token)
		response, err := http.DefaultClient.Do(request)
		must(u.t, err)
		response.Body.Close()
		if response.StatusCode == http.StatusTooManyRequests {
			seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
			equal(u.t, "Retry-After is a wait", err == nil && seconds > 0, true)
			return sent
		}
		equal(u.t, "status", response.StatusCode, want)
	}
	u.t.Fatal("never throttled")
	return 0
}

func TestEachTokenHasItsOwnRateLimit(t *testing.T) {
	t.Parallel()
	admin := ready(t, "STACKYARD_RATE_LIMIT=2")
	eager := admin.with("eager", "admin")
	equal(t, "the burst passed", untilThrottled(eager, http.StatusOK) >= 20, true)
	admin.stacks()
	eventually(t, "the token may go on", func() bool { return eager.status("GET /v1/stacks", "") == http.StatusOK })
}

func TestFailedSignInsStopGuessesAndNotNeighbours(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.serve().tenant("acme").token
	var server *process
	throttled := false
	for try := 0; try < 3 && !throttled; try++ { // the bucket may refill just before the last guess
		server = s.serve() // which has seen neither token work
		equal(t, "failures before the limit", untilThrottled(server.as("a guess"), http.StatusUnauthorized) >= 60, true)
		throttled = server.as(operatorToken).status("GET /v1/workers", "") == http.StatusTooManyRequests
	}
	equal(t, "a right guess is refused too", throttled, true)
	server.as(token).stacks()
}

func TestSlowAndOversizedRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_CLIENT_TIMEOUT=1s")
	head := func(request, token, more string) string {
		return fmt.Sprintf("%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", request, token, more)
	}
	for sent, want := range map[string]string{
		"GET /v1/stacks HTTP/1.1\r\nHost:":                                                                           "",
		head("POST /v1/stacks", u.token, "Content-Length: 99") + "{":                                                 "did not arrive whole",
		head("POST /v1/stacks", "unknown", "Content-Length: 99") + "{":                                               "",
		head("PUT /v1/catalog/a/versions/1", u.token, "Content-Length: 104857601"):                                   "limit of 100 MB",
		head("POST /v1/stacks", u.token, "Transfer-Encoding: chunked") + "400001\r\n" + strings.Repeat(" ", 4<<20+1): "limit of 4 MB",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(u.url, "http://"))
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(3*time.Minute)))
		_, err = io.WriteString(conn, sent)
		must(t, err)
		answer, err := io.ReadAll(conn) // ends when the server hangs up
		must(t, err)
		conn.Close()
		contains(t, string(answer), want)
	}

	// A live log is no slow client.
	u.publish("item", "", files{"main.tf": `resource "time_sleep" "a" { create_duration = "3s" }`})
	run := u.order("item", nil)
	_, stream := u.as(u.token, "Accept", "text/event-stream").send(http.MethodGet, "/v1/runs/"+run.ID+"/log", "")
	contains(t, stream, `"done":true`)
}

func TestListenerCanServeTLS(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("certificate", "", example("tls-certificate"))
	id := u.provision("certificate", inputs{"dns_names": []string{"localhost"}})
	dir := t.TempDir()
	write(t, u.output(id, "certificate"), dir, "cert")
	write(t, u.output(id, "private_key"), dir, "key")

	secure := u.serve("--tls-cert", filepath.Join(dir, "cert"), "--tls-key", filepath.Join(dir, "key"))
	env := []string{"STACKYARD_URL=" + strings.Replace(secure.url, "127.0.0.1", "localhost", 1), "STACKYARD_TOKEN=" + u.token}
	_, complaint := stackyard(t, env, 1, "stack", "list")
	contains(t, complaint, "certificate")
	listed, _ := stackyard(t, append(env, "SSL_CERT_FILE="+filepath.Join(dir, "cert")), 0, "stack", "list", "--json")
	contains(t, listed, id, `"url": "https://`)

	_, err := tls.Dial("tcp", strings.TrimPrefix(secure.url, "https://"), &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
	contains(t, fmt.Sprint(err), "protocol version")
}

func TestQuotaCountsThePersonThatATicketIsFor(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("network", "", example("network-plan"))
	admin.changeWorkspace(api.WorkspaceChange{MaxStacksPerRequester: new(int32(1))})
	created, err := admin.api.CreateTokenWithResponse(t.Context(), api.NewToken{Name: "desk", ActsOnBehalf: true, Roles: []api.ScopedRole{{Role: api.RoleRequester}}})
	must(t, err)
	var statuses []int
	for i, people := range [][2]string{{"ann", "bob"}, {"ann", "bob"}, {"Ann", "carl"}, {"bob", "ann"}} {
		statuses = append(statuses, admin.as(created.JSON201.Token).status("POST /v1/servicenow/tickets", fmt.Sprintf(
			`{"sys_id": %q, "number": "RITM%d", "requested_for": %q, "opened_by": %q, "workspace": "main", "item": "network", "variables": {"env": "a"}}`,
			sysIDOf(i), i, people[0], people[1])))
	}
	equal(t, "statuses", statuses, []int{http.StatusAccepted, http.StatusConflict, http.StatusConflict, http.StatusAccepted})
	ann := admin.as(created.JSON201.Token, "On-Behalf-Of", "ann")
	_, err = ann.tryOrder(api.Order{Item: "network", Inputs: inputs{"env": "a"}.encode()}, "")
	refused(t, err, http.StatusConflict, "quota_reached")
	_, answer := ann.tryBulk("network", "env\nb\n")
	contains(t, answer, "quota_reached")
}

func TestFailuresBehindAProxyCountAgainstTheirOwnClient(t *testing.T) {
	t.Parallel()
	issuer := newIssuer(t)
	admin := ready(t, allowLoopback, "STACKYARD_WORKERS=0", "STACKYARD_TRUSTED_PROXIES=127.0.0.1")
	admin.cli(0, "oidc", "set", issuer.Issuer(), "--audience", "portal", "--api-audience", "api", "--require", "hd=example.com")
	admin.cli(0, "grant", "create", "user:ann", "viewer")
	token, err := issuer.Keypair.SignJWT(jwt.MapClaims{"iss": issuer.Issuer(), "aud": "api", "sub": "ann", "hd": "example.com", "exp": time.Now().Add(time.Hour).Unix()})
	must(t, err)
	from := func(address, token string) *user {
		return admin.as(token, "X-Forwarded-For", address, "Stackyard-Tenant", "acme")
	}
	untilThrottled(from("192.0.2.1", "a guess"), http.StatusUnauthorized)
	equal(t, "a new OIDC token from that client", from("192.0.2.1", token).status("GET /v1/stacks", ""), http.StatusOK)
	equal(t, "another client's mistake", from("192.0.2.2", "a guess").status("GET /v1/stacks", ""), http.StatusUnauthorized)
	equal(t, "guesses under a made-up address", untilThrottled(from("192.0.2.3, 192.0.2.1", "a guess"), http.StatusUnauthorized) < 30, true)
}

func TestSheetAndOrdersShareAQuotaExactly(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("network", "", example("network-plan"))
	u.cli(0, "workspace", "update", "main", "--max-stacks", "3", "--pool", "nobody")
	const sheet = "env\na\nb\nc\n"

	// The sheet waits at its last row, behind a stack of that name that is not committed.
	conn, err := pgx.Connect(t.Context(), u.database)
	must(t, err)
	defer conn.Close(t.Context())
	taken := u.previewOrder("network", "network-c", inputs{"env": "c"})
	_, err = conn.Exec(t.Context(), "BEGIN; UPDATE stacks SET status = 'ready' WHERE id = '"+taken.StackID+"'")
	must(t, err)
	answered := make(chan string)
	go func() {
		_, answer := u.send(http.MethodPost, "/v1/bulk-orders?workspace=main&item=network", sheet)
		answered <- answer
	}()
	eventually(t, "the sheet waits", func() bool {
		return testenv.Query[bool](t, u.database, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid')")
	})
	u.order("network", inputs{"env": "colleague"})
	_, err = conn.Exec(t.Context(), "ROLLBACK")
	must(t, err)
	contains(t, <-answered, "quota_reached", "because of row 4")
	equal(t, "stacks", len(u.stacks()), 1)
}
