package servicenow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	scripts "github.com/stackyard/stackyard/deploy/servicenow"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
)

// An Installation asks for the scripts of deploy/servicenow on the instance.
type Installation struct {
	ServerURL, Token string // what the scripts call Stackyard at, and with
	Admin            Credentials
	UpdateSet        bool // return them as a file, and write nothing
}

// Installed says what an Installation has come to.
type Installed struct {
	Items     []string
	Notes     []string
	UpdateSet string
}

// emptyPlan is the execution plan of Stackyard's catalog items. The default one has two manual tasks, whose closing closes the ticket.
func emptyPlan() row {
	return named("sc_cat_item_delivery_plan", "Stackyard", fields{"short_description": "No tasks: Stackyard fulfils and closes the ticket.", "active": "true"})
}

func tokenProperty() row {
	return named("sys_properties", "stackyard.token", fields{"type": "password2", "read_roles": "admin", "write_roles": "admin"})
}

// fixedRows are those that are the same on every instance.
func fixedRows() []row {
	include := func(name string) row {
		return named("sys_script_include", name, fields{"script": scripts.Script(name), "active": "true"})
	}
	rule := func(name, table, when, condition string, onInsert bool) row {
		return named("sys_script", "Stackyard: "+name, fields{
			"collection":    table,
			"when":          when,
			"condition":     condition,
			"script":        scripts.Script(name),
			"advanced":      "true",
			"active":        "true",
			"action_insert": strconv.FormatBool(onInsert),
			"action_update": "true",
		})
	}
	return []row{
		named("sys_user_role", "stackyard_approver", fields{"description": "May approve and reject Stackyard's plans from a ticket."}),
		emptyPlan(),
		include("Stackyard"),
		include("StackyardTicket"),
		rule("submit", ticketTable, "async_always", "new StackyardTicket(current).isDue()", true),
		rule("close", ticketTable, "async_always", "new StackyardTicket(current).isDone()", false),
		rule("decide", ticketTable, "before", "current.work_notes.changes()", false),
		rule("check", ciTable, "async_always", "current.category == '"+probeCategory+"'", true),
		named("sysauto_script", "Stackyard: send what is left", fields{
			"script":     scripts.Script("sweep"),
			"run_type":   "periodically",
			"run_period": "1970-01-01 00:05:00",
			"active":     "true",
		}),
	}
}

// asAdmin returns the tenant's instance under credentials that may configure it. They are not stored.
func (s *Service) asAdmin(ctx context.Context, actor access.Actor, admin Credentials) (tables, error) {
	in, err := s.instance(ctx, actor)
	if err != nil {
		return tables{}, err
	}
	in.Credentials = cmp.Or(admin, in.Credentials)
	return s.tables(in), in.check()
}

// Install puts the scripts on the instance, writes the forms that are there again, and starts keeping stacks in the CMDB.
func (s *Service) Install(ctx context.Context, actor access.Actor, i Installation) (done Installed, err error) {
	t, err := s.asAdmin(ctx, actor, i.Admin)
	if err != nil {
		return done, err
	}
	token := tokenProperty()
	if !i.UpdateSet && i.Token != "" { // a file is passed around, so it never has the token
		token.fields["value"] = i.Token
		token.fields["is_private"] = "true" // which would keep an update set from importing it
	} else {
		done.Notes = append(done.Notes, "The token is not among these. Unless it is there already, paste it into the system property stackyard.token.")
	}
	address := named("sys_properties", "stackyard.url", fields{"type": "string", "value": i.ServerURL})
	rows := append([]row{address, token}, fixedRows()...)
	for _, r := range rows {
		done.Items = append(done.Items, r.String())
	}
	if i.UpdateSet {
		done.UpdateSet, err = updateSet("Stackyard", rows, time.Now())
	} else if err = t.putAll(ctx, rows); err != nil {
		err = unusable(err)
	}
	if err != nil {
		return done, err
	}
	if err := s.startCMDB(ctx, actor); err != nil || i.UpdateSet {
		return done, err
	}
	return done, s.mendForms(ctx, actor, t, &done)
}

// mendForms writes each of the instance's forms as today's release would, for the version that it has.
func (s *Service) mendForms(ctx context.Context, actor access.Actor, t tables, done *Installed) error {
	properties, err := t.list(ctx, "sys_properties", "nameSTARTSWITH"+routePrefix, 10000, "name", "value")
	if err != nil {
		return unusable(err)
	}
	for _, property := range properties {
		var r Route
		id := strings.TrimPrefix(property["name"].Value, routePrefix)
		if json.Unmarshal([]byte(property["value"].Value), &r) != nil || id != r.formID(actor.TenantID) {
			continue // someone has made that form by hand
		}
		offered, err := s.offer(ctx, actor, t, Offer{Route: r, mends: true})
		if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
			done.Notes = append(done.Notes, fmt.Sprintf("The %s form of %s in %s is as it was. %s", r.Action, r.Item, r.Workspace, refusal))
			continue
		}
		if err != nil {
			return err
		}
		done.Items = append(done.Items, "sc_cat_item "+offered.Name)
		done.Notes = append(done.Notes, offered.Notes...)
	}
	return nil
}
