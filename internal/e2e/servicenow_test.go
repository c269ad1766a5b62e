package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

var deliveryEnv = []string{"STACKYARD_ALLOW_ADDRESSES=127.0.0.1/32", "STACKYARD_DELIVERY_BACKOFF=50ms", "STACKYARD_DELIVERY_TIMEOUT=3s"}

// A desk is a tenant with an instance that has been set up as docs/servicenow.md says.
type desk struct {
	*user
	in    *instance
	admin []string
}

func newDesk(t *testing.T, tokenFlags ...string) *desk {
	t.Parallel()
	return setUpDesk(t, ready(t, deliveryEnv...), tokenFlags...)
}

func setUpDesk(t *testing.T, admin *user, tokenFlags ...string) *desk {
	d := &desk{user: admin, in: newInstance(t)}
	d.admin = []string{"--admin", "admin", "--admin-password-file", d.file(passwords["admin"] + "\n")}
	d.publish("file", "", testdata("file"))
	d.cli(0, "servicenow", "connect", d.in.URL, "--username", "stackyard", "--password-file", d.file(passwords["stackyard"]))
	token, _ := stackyard(t, d.cliEnv(), 0, append([]string{"token", "create", "servicenow", "--role", "requester@main", "--role", "approver@main", "--acts-on-behalf"}, tokenFlags...)...)
	d.cli(0, append([]string{"servicenow", "install", "--token-file", d.file(token)}, d.admin...)...)
	for _, name := range []string{"ann", "bob"} {
		d.in.put("sys_user", "id-"+name, row{"user_name": name})
	}
	return d
}

func (d *desk) file(text string) string {
	path := filepath.Join(d.t.TempDir(), "file")
	write(d.t, text, path)
	return path
}

// offer returns the catalog item's sys_id.
func (d *desk) offer(item string, flags ...string) string {
	d.t.Helper()
	return regexp.MustCompile(`sys_id=(\w+)`).FindStringSubmatch(d.cli(0, slices.Concat([]string{"servicenow", "offer", item, "-w", "main"}, flags, d.admin)...))[1]
}

func sysIDOf(n int) string { return fmt.Sprintf("%032d", n) }

// request fills in a form, as USER or as "USER for OTHER", and returns the ticket's sys_id once the business rule has run.
func (d *desk) request(form, requester string, answers row) string {
	d.t.Helper()
	n := len(d.in.find("sc_req_item", "")) + 1
	id, people := sysIDOf(n), strings.Split(requester, " for ")
	d.in.put("sc_req_item", id, row{"number": fmt.Sprintf("RITM%07d", n), "cat_item": form, "request": "request-" + id, "opened_by": "id-" + people[0], "requested_for": "id-" + people[len(people)-1]})
	d.in.put("sc_request", "request-"+id, nil)
	for name, value := range answers {
		d.in.put("sc_item_option", id+name, row{"request_item": id, "name": name, "value": value})
	}
	d.in.runRule("submit", id, glide{})
	return id
}

func (d *desk) ticket(id string) row { return d.in.find("sc_req_item", "sys_id="+id)[0] }

func (d *desk) inState(id, state string) row {
	d.t.Helper()
	eventually(d.t, "the ticket has left the states 1 and 2", func() bool { return !slices.Contains([]string{"1", "2"}, d.ticket(id)["state"]) })
	if state != "-5" {
		eventually(d.t, "the ticket is closed", func() bool { return slices.Contains([]string{"3", "4", "7"}, d.ticket(id)["state"]) })
	}
	ticket := d.ticket(id)
	equal(d.t, "state, with the comments "+ticket["comments"], ticket["state"], state)
	return ticket
}

func (u *user) deliveries(query string) []api.Delivery {
	return get[api.DeliveryList](u, "/v1/deliveries?limit=1000&"+query).Items
}

func TestTwoTicketsMakeTwoStacksAndAResentOneMakesNothing(t *testing.T) {
	d := newDesk(t)
	form := d.offer("file")
	first := d.request(form, "ann", row{"tf_var_name": "0042", "tf_var_note": "[code]<script>${x}</script>[/code]"})
	second := d.request(form, "ann for bob", row{"tf_var_name": "b", "tf_var_text": "Yes"})
	ticket := d.inState(first, "3")
	contains(t, ticket["work_notes"], "has taken the request", "create local_file.this")
	contains(t, ticket["comments"], "0042.txt", "script")
	lacks(t, ticket["comments"], "[code]", "<script", "${")
	d.inState(second, "3")
	equal(t, "files", []string{read(d.out, "0042.txt"), read(d.out, "b.txt")}, []string{"hello", "Yes"})

	d.in.put("sc_req_item", first, row{"state": "1"})
	d.in.runRule("submit", first, glide{})
	equal(t, "the resent ticket's comments", d.ticket(first)["comments"], ticket["comments"])
	equal(t, "live stacks", len(d.live("file")), 2)
	equal(t, "applies", len(strings.Fields(read(d.out, "applies.log"))), 2)
	found := get[api.StackList](d.user, "/v1/stacks?ticket=RITM0000002").Items
	equal(t, "owner", []string{found[0].Owner, found[0].Run.RequestedFor, found[0].ExternalRef}, []string{"user:bob", "user:ann", "RITM0000002"})

	feed := d.feed()
	received := feed[slices.IndexFunc(feed, func(e api.Event) bool { return e.Type == "ticket.received" })]
	equal(t, "the event's workspace and item", received.Data["workspace"]+" "+received.Data["item"], "main file")

	contains(t, d.inState(d.request(form, "ann", nil), "4")["comments"], "refused", "name")
	d.publish("broken", "", files{"main.tf": `
resource "terraform_data" "this" {
  provisioner "local-exec" { command = "echo the disk is full; false" }
}`})
	contains(t, d.inState(d.request(d.offer("broken"), "ann", nil), "4")["comments"], "the disk is full")
}

func TestLaterTicketsChangeTheirOwnersStackOnceThePlanIsApproved(t *testing.T) {
	d := newDesk(t)
	d.changeWorkspace(api.WorkspaceChange{DefaultLifetime: "1d", SeparateApprover: new(true)})
	d.inState(d.request(d.offer("file"), "ann", row{"tf_var_name": "a"}), "3")
	update, stack := d.offer("file", "--action", "update"), row{"stackyard_stack": "ritm0000001", "tf_var_text": "new", "stackyard_extend_by": "2d"}
	contains(t, d.inState(d.request(update, "bob for ann", stack), "4")["comments"], "belongs to user:ann")

	decision := func(id, word string) string {
		return regexp.MustCompile(`stackyard ` + word + ` \w+`).FindString(d.inState(id, "-5")["work_notes"])
	}
	id := d.request(update, "ann", stack)
	approve := decision(id, "approve")
	contains(t, d.ticket(id)["work_notes"], "replace local_file.this")
	for why, g := range map[string]glide{
		"stackyard_approver": {User: "bob", Note: approve},
		"someone else":       {User: "Ann ", Approver: true, Note: approve},
		"digest":             {User: "bob", Approver: true, Note: "stackyard approve " + strings.Repeat("0", 64)},
	} {
		g = d.in.runRule("decide", id, g)
		equal(t, "aborted", g.Aborted, true)
		contains(t, g.Errors[0], why)
	}
	equal(t, "errors", d.in.runRule("decide", id, glide{User: "bob", Approver: true, Note: approve}).Errors, nil)
	contains(t, d.inState(id, "3")["work_notes"], "approved by user:bob")
	equal(t, "file", read(d.out, "a.txt"), "new")

	id = d.request(update, "ann", row{"stackyard_stack": "RITM0000003", "tf_var_text": "newer"})
	d.in.runRule("decide", id, glide{User: "bob", Approver: true, Note: decision(id, "reject") + " not on a Friday"})
	contains(t, d.inState(id, "7")["comments"], "not on a Friday")

	before := *d.stacks()[0].ExpiresAt
	contains(t, d.inState(d.request(d.offer("file", "--action", "extend"), "ann", stack), "3")["comments"], "now expires")
	equal(t, "hours added", d.stacks()[0].ExpiresAt.Sub(before).Hours(), 48)
	d.inState(d.request(d.offer("file", "--action", "destroy"), "ann", stack), "3")
	equal(t, "files", entries(d.out), []string{"applies.log"})
}

func TestApprovalInServiceNowCountsOnlyFromATokenThatMayAssertIt(t *testing.T) {
	for flag, state := range map[string]string{"--preapproves": "3", "--preapproves=false": "4"} {
		t.Run(flag, func(t *testing.T) {
			d := newDesk(t, flag)
			d.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
			d.offer("file", "--after-approval")
			id := d.request(d.offer("file"), "ann", row{"tf_var_name": "a"})
			equal(t, "stacks before the approval", len(d.stacks()), 0)
			d.in.put("sc_req_item", id, row{"approval": "approved"})
			d.in.sweep()
			equal(t, "stacks after an approval that no person gave", len(d.stacks()), 0)
			d.in.put("sysapproval_approver", "1", row{"sysapproval": "request-" + id, "state": "approved", "approver": "id-bob"})
			d.in.put("sc_request", "request-"+id, row{"approval": "requested"})
			d.in.sweep()
			equal(t, "stacks while the request waits for a second approver", len(d.stacks()), 0)
			d.in.put("sc_request", "request-"+id, row{"approval": "approved"})
			d.in.runRule("submit", id, glide{})
			if d.inState(id, state); state == "3" {
				equal(t, "approver", d.stacks()[0].Run.PreapprovedBy, "user:bob")
			}
		})
	}
}

func TestWritesReachATicketOnceAndInOrderWhateverTheInstanceAnswers(t *testing.T) {
	d := newDesk(t)
	contains(t, d.cli(1, "servicenow", "connect", d.in.URL, "--username", "stackyard", "--password-file", d.file("wrong")), "401")
	lacks(t, d.cli(0, "servicenow", "connect", d.in.URL, "--client-id", "client", "--client-secret-file", d.file("client-secret"), "--state", "in_progress=8"), "client-secret")
	form := d.offer("file")
	d.in.locked(func() { d.in.mishaps = []mishap{throttled, asleep, tokenRevoked, answerLost, throttled} })
	id := d.request(form, "ann", row{"tf_var_name": "a"})
	eventually(t, "the ticket is closed", func() bool { return d.ticket(id)["state"] == "3" })
	equal(t, "work notes, newest first", regexp.MustCompile(`Plan:|has taken`).FindAllString(d.ticket(id)["work_notes"], -1), []string{"Plan:", "has taken"})
	d.in.locked(func() {
		equal(t, "mishaps left, and calls before Retry-After", []int{len(d.in.mishaps), d.in.tooEarly}, []int{0, 0})
		d.in.dropped = "comments"
	})

	id = d.request(form, "ann", row{"tf_var_name": "b"})
	eventually(t, "a write is given up", func() bool { return len(d.deliveries("status=failed")) > 0 })
	contains(t, d.cli(0, "delivery", "list", "--status", "failed"), "did not take comments")
	equal(t, "stack", d.stacks()[0].Status, api.StackStatusReady)
	d.in.locked(func() { d.in.dropped = "" })
	d.cli(0, "delivery", "redeliver", d.deliveries("status=failed")[0].ID)
	eventually(t, "the comment is there", func() bool { return strings.Contains(d.ticket(id)["comments"], "b.txt") })
	lacks(t, d.log(), "client-secret", passwords["stackyard"], passwords["admin"])
}

func TestStateThatTheInstanceRefusesHoldsUpNoNote(t *testing.T) {
	d := newDesk(t)
	d.in.locked(func() { d.in.badState = "2" })
	ticket := d.inState(d.request(d.offer("file"), "ann", row{"tf_var_name": "a"}), "3")
	equal(t, "plans in the work notes", strings.Count(ticket["work_notes"], "Plan:"), 1)
	contains(t, d.cli(0, "delivery", "list", "--status", "failed"), "Data Policy Exception")
}

func TestTicketStaysOpenWhileStackyardIsOutOfReach(t *testing.T) {
	d := newDesk(t)
	form := d.offer("file")
	d.kill()
	id := d.request(form, "ann", row{"tf_var_name": "a"})
	d.in.sweep()
	d.in.rules.Wait()
	equal(t, "notices", strings.Count(d.ticket(id)["work_notes"], "not taken this ticket yet"), 1)
	d.serve("--listen", strings.TrimPrefix(d.url, "http://"))
	d.in.sweep()
	d.inState(id, "3")
}

func TestOfferedFormFollowsTheSchemaAndItsAnswersGetTheirTypes(t *testing.T) {
	d := newDesk(t)
	const module = `
variable "backup" { type = bool }
variable "disks" { type = list(object({ size-gb = number, thin = optional(bool, true) })) }
variable "password" {
  type      = string
  sensitive = true
}
output "password" {
  value     = var.password
  sensitive = true
}
`
	questions := func(form string) (all []string) {
		for _, q := range d.in.find("item_option_new", "active=true^cat_item="+form) {
			all = append(all, q["name"]+" "+q["type"])
		}
		return slices.Sorted(slices.Values(all))
	}
	d.publish("vm", "", files{"main.tf": module + `variable "old" { type = list(string) }`})
	form := d.offer("vm")
	equal(t, "questions", questions(form), []string{"tf_var_backup 1", "tf_var_disks 2", "tf_var_old 2", "tf_var_password 25"})
	d.publishSecond("vm", files{"main.tf": module})
	equal(t, "the form of the next version", d.offer("vm"), form)
	equal(t, "its questions", questions(form), []string{"tf_var_backup 1", "tf_var_disks 2", "tf_var_password 25"})
	contains(t, d.cli(0, append([]string{"servicenow", "offer", "vm", "-w", "main"}, d.admin...)...), "asks for tf_var_disks as JSON")
	equal(t, "sets on the form", len(d.in.find("io_set_item", "")), 0)
	contains(t, d.inState(d.request(form, "ann", row{"tf_var_backup": "No", "tf_var_password": "a", "tf_var_disks": `[{"size-gb": true}]`}), "4")["comments"], "size-gb")

	d.cli(0, "servicenow", "offer", "vm", "-w", "main", "--update-set", d.out+"/set.xml")
	d.in.commit(d.out + "/set.xml")
	equal(t, "its questions beside a multi-row set", questions(form), []string{"tf_var_backup 1", "tf_var_password 25"})

	answers := row{"tf_var_backup": "No", "tf_var_password": "hush-hush", "tf_var_disks": `[{"size_gb": "10", "thin": ""}]`}
	ticket := d.inState(d.request(form, "ann", answers), "3")
	lacks(t, fmt.Sprint(ticket)+d.text("/v1/servicenow/tickets/"+ticket["sys_id"]), "hush-hush")
	stack := d.stacks()[0]
	contains(t, string(raw(stack.Inputs)), `"backup":false`, `"disks":[{"size-gb":10}]`)
	contains(t, d.cli(0, "stack", "outputs", stack.ID, "--reveal"), "hush-hush")

	answers["tf_var_disks"] = `[{"size_gb": "1,024"}]`
	contains(t, d.inState(d.request(form, "ann", answers), "4")["comments"], "ambiguous")
}

func TestOrderSetsOnlyTheEnvironmentThatItsWorkspaceAllows(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("env", "", files{"main.tf": `
variable "dir" { type = string }
resource "terraform_data" "this" {
  provisioner "local-exec" { command = "printf $REGION > ${var.dir}/region" }
}`})
	order := api.Order{Item: "env", InputFormat: api.InputFormatForm, Inputs: inputs{"tf_env_REGION": "north"}.encode()}
	_, err := u.tryOrder(order, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "REGION")
	u.cli(0, "workspace", "update", "main", "--order-env", "REGION")
	stack, err := u.tryOrder(order, "")
	must(t, err)
	u.succeeds(stack.Run)
	equal(t, "region", read(u.out, "region"), "north")
}
