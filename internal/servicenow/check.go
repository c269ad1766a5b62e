package servicenow

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/outbox"
)

const (
	probeCategory = "Stackyard check"
	probeAsked    = "asked"
	probePatience = 45 * time.Second // for the instance's scheduler, and a MID Server
)

// An Outcome is how a Step has ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A Step is one thing that Check has tried.
type Step struct {
	Name    string
	Outcome Outcome
	Problem string
	Remedy  string
}

// A Check asks for a test of the instance.
type Check struct {
	Admin  Credentials // without which the records may be unreadable
	Ticket string      // the number of one that may get a work note
}

type report []Step

// add records a step, and reports whether it has passed.
func (r *report) add(name string, err error, remedy string) bool {
	if err == nil {
		*r = append(*r, Step{Name: name, Outcome: Passed})
		return true
	}
	*r = append(*r, Step{Name: name, Outcome: Failed, Problem: outbox.Explain(err).Why, Remedy: remedy})
	return false
}

func (r *report) skip(name, why, remedy string) {
	*r = append(*r, Step{Name: name, Outcome: Skipped, Problem: why, Remedy: remedy})
}

func finding(format string, args ...any) error {
	return &outbox.Refusal{Why: fmt.Sprintf(format, args...)}
}

// Check tests the instance step by step: its user's rights, each record, and a call in each direction.
func (s *Service) Check(ctx context.Context, actor access.Actor, c Check) ([]Step, error) {
	in, instanceErr := s.instance(ctx, actor)
	admin, adminErr := s.asAdmin(ctx, actor, c.Admin)
	forms, formsErr := s.Forms(ctx, actor)
	if err := cmp.Or(instanceErr, adminErr, formsErr); err != nil {
		return nil, err
	}
	var r report
	writer := s.tables(in)
	if !r.checkRights(ctx, writer) {
		return r, nil
	}
	r.checkTicket(ctx, writer, c.Ticket)
	r.checkRecords(ctx, admin, c.Admin != Credentials{})
	for _, f := range forms {
		var behind error
		if f.IsBehind() {
			behind = finding("it was made for %s, and today's version is %s", f.MadeFor, cmp.Or(f.Latest, "none"))
		}
		r.add("The form "+f.Name+" is up to date", behind, "Run `stackyard servicenow offer` for it again.")
	}
	own, err := s.DB.GetTenant(ctx, actor.TenantID)
	if err != nil {
		return nil, err
	}
	r.checkCallBack(ctx, writer, own.Name)
	return r, nil
}

func (r *report) checkRights(ctx context.Context, writer tables) (signsIn bool) {
	_, err := writer.list(ctx, ticketTable, "", 1, "sys_id")
	remedy := "Check the address and the password, and run `stackyard servicenow connect` again. The user needs the role itil and \"Web service access only\"."
	if !r.add("Stackyard signs in, and reads tickets", err, remedy) {
		return false
	}
	for _, table := range []string{"sys_user", "sys_user_group"} {
		_, err := writer.list(ctx, table, "", 1, "sys_id")
		r.add("Stackyard reads "+table, err, "Let the user read "+table+", so that a configuration item gets its owner.")
	}
	return true
}

var ticketNumber = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (r *report) checkTicket(ctx context.Context, writer tables, number string) {
	const name = "Stackyard writes to a ticket, and reads that back"
	if number == "" {
		r.skip(name, "no ticket was named", "Give the number of one that may get a work note, with --ticket.")
		return
	}
	r.add(name, writer.writeTestNote(ctx, number), "Let the user read and write state, work_notes and comments of "+ticketTable+".")
}

func (t tables) writeTestNote(ctx context.Context, number string) error {
	if !ticketNumber.MatchString(number) {
		return finding("%.40q is no ticket's number", number)
	}
	found, err := t.list(ctx, ticketTable, "number="+number, 1, "sys_id")
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return finding("its user finds no ticket %s", number)
	}
	mark := "(Stackyard " + rand.Text() + ")"
	w := write{mark: mark, missing: fields{"work_notes": "This is a test.\n" + mark}}
	if _, err := t.patch(ctx, ticketTable, found[0]["sys_id"].Value, w.missing); err != nil {
		return err
	}
	ticket, err := t.get(ctx, ticketTable, found[0]["sys_id"].Value, "work_notes")
	w.compare(ticket)
	return cmp.Or(err, w.verdict())
}

func (r *report) checkRecords(ctx context.Context, admin tables, isAdmin bool) {
	_, err := admin.list(ctx, "sys_script", "", 1, "sys_id")
	if !isAdmin && err != nil {
		r.skip("The records are as they were written", "only an admin may read them", "Give --admin and --admin-password-file.")
		return
	}
	if !r.add("The admin signs in", err, "Check the password. Where basic authentication is restricted, the admin needs the role snc_basic_auth_api_access.") {
		return
	}
	for _, want := range append(fixedRows(), tokenProperty()) {
		r.add("The record "+want.String(), admin.compare(ctx, want), "Run `stackyard servicenow install` again. A rule that was turned off must be turned on by hand.")
	}
	for _, id := range slices.Sorted(maps.Keys(admin.Forms)) {
		r.add("The records of "+admin.Forms[id].Name, admin.findAll(ctx, admin.Forms[id].Rows), "Run `stackyard servicenow offer` for it again, or commit its update set.")
	}
}

func (t tables) compare(ctx context.Context, want row) error {
	read, err := t.get(ctx, want.Table, want.ID, want.fields.names()...)
	if refusedWith(err, http.StatusNotFound) != nil {
		return finding("it is missing")
	}
	if differing := want.differences(read); err == nil && differing != nil {
		return finding("it differs in %s", strings.Join(differing, " and "))
	}
	return err
}

func (t tables) findAll(ctx context.Context, rows []row) error {
	for _, r := range rows {
		if _, err := t.get(ctx, r.Table, r.ID, "sys_id"); err != nil {
			return err
		}
	}
	return nil
}

// A callBack is what check.js writes: the answer of GET /v1/me, or why there was none.
type callBack struct {
	OK           bool       `json:"ok"`
	Status       int        `json:"status"`
	Message      string     `json:"message"`
	Tenant       string     `json:"tenant"`
	ActsOnBehalf bool       `json:"acts_on_behalf"`
	Preapproves  bool       `json:"preapproves"`
	Roles        []heldRole `json:"roles"`
}

type heldRole struct {
	Role      access.Role `json:"role"`
	Workspace string      `json:"workspace"`
}

// checkCallBack writes a configuration item, which sets off a rule that calls Stackyard and writes the answer there.
func (r *report) checkCallBack(ctx context.Context, writer tables, tenantName string) {
	probe := named(ciTable, probeCategory, fields{"category": probeCategory, "comments": probeAsked, "install_status": retiredInstall, "operational_status": retired})
	if !r.add("Stackyard writes to the CMDB", writer.put(ctx, probe), "Let the user create and write "+ciTable+".") {
		return
	}
	answer, err := writer.awaitAnswer(ctx, probe)
	if !r.add("The instance runs Stackyard's rules", err, "Run `stackyard servicenow install`, or commit its update set. If that is done, look at the instance's system log.") {
		return
	}
	remedy := "Check the property stackyard.url, the firewall and the certificate. For a private network, name a MID Server in the property stackyard.mid_server."
	if answer.Status == http.StatusUnauthorized {
		remedy = "Put a token that is valid into the property stackyard.token, or give one to `stackyard servicenow install`."
	}
	if !answer.OK {
		err = finding("%.300s", strings.TrimSuffix(answer.Message, "."))
	}
	if r.add("The instance calls Stackyard", err, remedy) {
		r.add("Its token may do what the forms need", answer.judge(tenantName, writer.Forms), "Make a token with `stackyard token create` that has this, and install it.")
	}
}

func (t tables) awaitAnswer(ctx context.Context, probe row) (answer callBack, err error) {
	for deadline := time.Now().Add(probePatience); time.Now().Before(deadline); time.Sleep(time.Second / 2) {
		read, err := t.get(ctx, probe.Table, probe.ID, "comments")
		if err != nil {
			return answer, err
		}
		if json.Unmarshal([]byte(read["comments"].Value), &answer) == nil {
			return answer, nil
		}
	}
	return answer, finding("the rule \"Stackyard: check\" has not answered within %s", probePatience)
}

func (c callBack) judge(tenantName string, forms map[string]Form) error {
	if c.Tenant != tenantName {
		return finding("it is a token of another tenant")
	}
	if !c.ActsOnBehalf {
		return finding("it lacks --acts-on-behalf")
	}
	for _, id := range slices.Sorted(maps.Keys(forms)) {
		f := forms[id]
		orders := slices.ContainsFunc(c.Roles, func(held heldRole) bool {
			return (held.Role == access.Requester || held.Role == access.Admin) && cmp.Or(held.Workspace, f.Workspace) == f.Workspace
		})
		if !orders {
			return finding("it lacks --role requester@%s", f.Workspace)
		}
		if f.AfterApproval && !c.Preapproves {
			return finding("it lacks --preapproves, which %s needs", f.Name)
		}
	}
	return nil
}
