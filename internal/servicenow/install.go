package servicenow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"

	scripts "github.com/stackyard/stackyard/deploy/servicenow"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/tenant"
)

// recordID gives a record that Stackyard makes the same sys_id every time, so that it is updated and never doubled.
func recordID(path ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "stackyard %q", path)))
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

// Install puts the scripts of deploy/servicenow on the instance, with the address and the token that they call Stackyard with.
func (s *Service) Install(ctx context.Context, actor access.Actor, admin Credentials, serverURL, token string) (installed []string, err error) {
	t, err := s.asAdmin(ctx, actor, admin)
	if err != nil {
		return nil, err
	}
	rule := func(name, when, script string, onInsert bool) fields {
		return fields{"name": name, "collection": ticketTable, "when": when, "script": script, "advanced": "true", "active": "true", "action_insert": strconv.FormatBool(onInsert), "action_update": "true"}
	}
	for _, r := range []struct {
		table string
		fields
	}{
		{"sys_properties", fields{"name": "stackyard.url", "type": "string", "value": serverURL}},
		{"sys_properties", fields{"name": "stackyard.token", "type": "password2", "value": token, "is_private": "true", "read_roles": "admin", "write_roles": "admin"}},
		{"sys_user_role", fields{"name": "stackyard_approver", "description": "May approve and reject Stackyard's plans from a ticket."}},
		{"sys_script_include", fields{"name": "Stackyard", "script": scripts.Include, "active": "true"}},
		{"sys_script", rule("Stackyard: submit", "async", scripts.Submit, true)},
		{"sys_script", rule("Stackyard: decide", "before", scripts.Decide, false)},
	} {
		check := "name"
		if r.fields["script"] != "" { // which takes a role of its own to write
			check = "script"
		}
		if err := t.put(ctx, r.table, recordID(r.table, r.fields["name"]), r.fields, check); err != nil {
			return nil, unusable(err)
		}
		installed = append(installed, r.table+" "+r.fields["name"])
	}
	return installed, tenant.Audit(ctx, s.DB.Queries, actor, "servicenow.install", receiverName, nil)
}
