package e2e

import (
	"fmt"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/stackyard/stackyard/api"
)

// A company is a tenant whose people sign in with OIDC.
type company struct {
	*user
	issuer *mockoidc.MockOIDC
}

func newCompany(t *testing.T, env ...string) company {
	c := company{ready(t, append(env, allowLoopback)...), newIssuer(t)}
	c.cli(0, "oidc", "set", c.issuer.Issuer(), "--audience", "stackyard")
	return c
}

func (c company) person(name string, groups ...string) *user {
	claims := jwt.MapClaims{"iss": c.issuer.Issuer(), "aud": "stackyard", "sub": name, "exp": time.Now().Add(time.Hour).Unix(), "groups": groups}
	token, err := c.issuer.Keypair.SignJWT(claims)
	must(c.t, err)
	return c.as(token, "Stackyard-Tenant", "acme")
}

var labelled = files{
	"main.tf": `
variable "name" { type = string }
variable "tags" { type = map(string) }
variable "region" { default = "north" }
resource "terraform_data" "this" { input = var.region }
output "tags" { value = var.tags }
output "password" {
  value     = "own-secret"
  sensitive = true
}
output "root_password" {
  value     = "root-secret"
  sensitive = true
}`,
	"stackyard.hcl": `
name = "db-${input.name}"
input "tags" { value = stack.labels }
output "password" { for_owner = true }`,
}

func TestStackGoesFromARequesterToAGroupAndToAnotherWorkspace(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	c.publish("db", "", labelled)
	c.workspace(api.NewWorkspace{Name: "prod", Variables: api.Values{"region": value("south")}})
	c.changeWorkspace(api.WorkspaceChange{Labels: api.Labels{"env": "dev"}, RequiredLabels: &[]string{"team"}})
	c.cli(0, "grant", "create", "group:staff", "requester", "-w", "main")
	c.cli(0, "grant", "create", "user:eve", "approver")
	ann, bob, eve := c.person("ann", "staff"), c.person("bob", "staff", "data"), c.person("eve")

	order := api.Order{Item: "db", Lifetime: "30d", Inputs: inputs{"name": "shop"}.encode()}
	_, err := ann.tryOrder(order, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "labels.team")
	order.Labels = api.Labels{"team": "=cmd()"}
	ann.placed(order)
	first := c.stacks()[0]
	id, path := first.ID, "/v1/stacks/"+first.ID
	equal(t, "name", first.Name, "db-shop")
	equal(t, "tags", c.output(id, "tags"), `{"env":"dev","team":"=cmd()"}`)
	revealed := ann.text(path + "/outputs?reveal=true")
	contains(t, revealed, "own-secret")
	lacks(t, revealed, "root-secret")
	mayAct := func(u *user) []int {
		return []int{u.status("PATCH "+path, `{"external_ref": "a"}`), u.status("GET "+path+"/outputs?reveal=true", "")}
	}
	yes, no := []int{http.StatusOK, http.StatusOK}, []int{http.StatusForbidden, http.StatusForbidden}
	equal(t, "ann and bob at first", [][]int{mayAct(ann), mayAct(bob)}, [][]int{yes, no})

	contains(t, c.cli(1, "stack", "handover", "user:anne", "group:data"), "Check the spelling")
	c.cli(0, "stack", "handover", "user:ann", "group:data")
	equal(t, "ann and bob after she has left", [][]int{mayAct(ann), mayAct(bob)}, [][]int{no, yes})
	equal(t, "renaming", bob.status("PATCH "+path, `{"name": "Shop-EU"}`), http.StatusOK)
	for query, want := range map[string]int{"search=op-eu": 1, "search=%25": 0, "owner=me": 1, "owner=user:ann": 0, "label=env=dev": 1, "label=env=prod": 0} {
		equal(t, query, len(get[api.StackList](bob, "/v1/stacks?"+query).Items), want)
	}
	c.cli(0, "stack", "edit", id, "--name", "=Shop")
	contains(t, c.cli(0, "stack", "list", "--csv"), "'=Shop")

	equal(t, "a move with no right there", bob.status("PATCH "+path, `{"workspace": "prod"}`), http.StatusNotFound)
	c.cli(0, "grant", "create", "group:data", "requester", "-w", "prod")
	move := func() api.Run {
		equal(t, "a move", bob.status("PATCH "+path, `{"workspace": "prod"}`), http.StatusOK)
		return c.reaches(c.stack(id).Run, api.RunStatusAwaitingApproval)
	}
	rejected := move()
	contains(t, c.cli(1, "stack", "edit", id, "--owner", "user:eve"), "Cancel it first")
	equal(t, "rejecting", eve.status("POST /v1/runs/"+rejected.ID+"/reject", `{"reason": "after the release"}`), http.StatusOK)
	equal(t, "what stays", c.run(rejected.ID).Reason+" in "+c.stack(id).Workspace, "after the release in main")
	approved := move()
	equal(t, "approving", eve.status("POST /v1/runs/"+approved.ID+"/approve", `{"plan_digest": "`+approved.PlanDigest+`", "comment": "go ahead"}`), http.StatusOK)
	c.succeeds(approved)
	moved := c.stack(id)
	equal(t, "workspace and owner", moved.Workspace+" "+moved.Owner, "prod group:data")
	equal(t, "expiry", moved.ExpiresAt, first.ExpiresAt)
	equal(t, "runs", len(get[api.RunList](c.user, path+"/runs").Items), 3)
	equal(t, "bob in the end", mayAct(bob), yes)
	equal(t, "ann in the end", ann.status("GET "+path, ""), http.StatusNotFound)
	contains(t, c.text("/v1/audit?limit=1000"), `"owner.before":"user:ann"`, `"name.before":"db-shop"`, "after the release", "go ahead", "stack.move")
}

// A mailbox is an SMTP server, and each of its sessions. It refuses mail for nobody@.
type mailbox struct {
	mu      sync.Mutex
	letters []string
}

func (*mailbox) Reset()                                        {}
func (*mailbox) Logout() error                                 { return nil }
func (*mailbox) Mail(string, *smtp.MailOptions) error          { return nil }
func (m *mailbox) NewSession(*smtp.Conn) (smtp.Session, error) { return m, nil }

func (*mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = append(m.letters, fmt.Sprintf("%s\n%s\n%s", message.Header.Get("To"), message.Header.Get("Subject"), body))
	return err
}

func (m *mailbox) all(subject string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.letters), func(letter string) bool { return !strings.Contains(letter, subject) })
}

func TestPeopleAreToldByMailAndInChat(t *testing.T) {
	t.Parallel()
	box := &mailbox{}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := smtp.NewServer(box)
	go func() { _ = server.Serve(listener) }() // until it is closed
	t.Cleanup(func() { _ = server.Close() })
	admin := ready(t, append([]string{"STACKYARD_SMTP_URL=smtp://" + listener.Addr().String(), "STACKYARD_MAIL_FROM=stackyard@example.com"}, deliveryEnv...)...)
	admin.publish("file", "", testdata("file"))
	ann, eve := admin.with("ann", "requester"), admin.with("eve", "approver")
	admin.with("gone", "approver")
	for name, address := range map[string]string{"ann": "ann", "eve": "eve", "gone": "nobody"} {
		admin.cli(0, "contact", "set", "token:"+name, address+"@example.com")
	}
	posts := make(chan string, 100)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part would fail the test below
		posts <- string(body)
	}))
	defer chat.Close()
	admin.cli(0, "webhook", "create", "chat", chat.URL, "--format", "slack")
	letter := func(subject string) string {
		eventually(t, "mail says "+subject, func() bool { return len(box.all(subject)) > 0 })
		return box.all(subject)[0]
	}

	waiting := ann.reaches(ann.update(ann.provision("file", inputs{"name": "a"}), inputs{"text": "new"}), api.RunStatusAwaitingApproval)
	contains(t, letter("awaits approval"), "eve@example.com", "replace local_file.this", "/runs/"+waiting.ID)
	contains(t, <-posts, "awaits approval", "plain_text", waiting.ID)
	eve.cli(0, "run", "reject", waiting.ID, "--reason", "<!channel> not today")
	contains(t, letter("is rejected"), "ann@example.com", "not today")
	lacks(t, <-posts, `\u003c!channel`, "<!channel")
	eventually(t, "the refusal shows", func() bool { return len(admin.deliveries("status=failed")) == 1 })

	admin.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	write(t, "name\nb\nc\nd\n", admin.out, "rows.csv")
	bulkID := regexp.MustCompile(`blk_\w+`).FindString(ann.cli(3, "bulk", "order", "file", admin.out+"/rows.csv", "-w", "main", "--yes"))
	contains(t, letter("The bulk order of file in main awaits approval"), "3 ×")
	eve.cli(0, "bulk", "approve", bulkID, "--yes")
	letter("The bulk order of file in main is done")
	equal(t, "letters about plans that wait", len(box.all("awaits approval\n")), 2)
}

func TestRenamedStackKeepsTheNameThatItsObjectsHave(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("named", "", files{"main.tf": `variable "name" {}`, "stackyard.hcl": `input "name" { value = stack.name }`})
	u.publish("unnamed", "", files{"main.tf": ""})
	for item, code := range map[string]int{"named": 1, "unnamed": 0} {
		u.placed(api.Order{Item: item, Name: item})
		u.cli(0, "stack", "edit", item, "--name", "old-"+item)
		u.cli(code, "order", item, "-w", "main", "--name", item)
	}
}
