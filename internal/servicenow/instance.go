// Package servicenow takes ServiceNow's request items as orders, writes their progress back to them, and sets an instance up for that.
package servicenow

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service translates between ServiceNow and the other services, and is the outbox.Channel of tickets.
type Service struct {
	DB         *store.Store
	Outbox     *outbox.Service
	Catalog    *catalog.Service
	Workspaces *workspace.Service
	Stacks     *stack.Service

	tokens sync.Map // of *oauth2.Token, by tokenKey
}

// receiverName is that of a tenant's one instance.
const receiverName = string(outbox.ServiceNow)

// Credentials sign in to an instance: a user for Basic, a client for OAuth's client credentials grant, or both for its password grant.
type Credentials struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	Password     string `json:"password"`
	Username     string `json:"username"`
}

// An Instance is where a tenant's tickets are.
type Instance struct {
	URL         string            `json:"url"`
	Credentials Credentials       `json:"credentials"`
	States      map[string]string `json:"states"` // a ticket's state, by stage; "" leaves it as it is

	KeepsCMDB bool            `json:"keeps_cmdb,omitempty"` // from the first Install on
	Forms     map[string]Form `json:"forms,omitempty"`      // by sys_id
}

// defaultStates are those of a request item on an instance that has not changed them.
var defaultStates = map[string]string{
	"in_progress": "2", "awaiting_approval": "-5", "succeeded": "3", "failed": "4", "interrupted": "4", "rejected": "7", "cancelled": "7", "superseded": "7",
}

// Connect sets the tenant's instance, once its credentials have read from the table of request items.
// Credentials that are left out stay as they are, for the same URL; so do states.
func (s *Service) Connect(ctx context.Context, actor access.Actor, in Instance) (Instance, error) {
	was, err := s.instance(ctx, actor)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Instance{}, err
	}
	if in.URL = strings.TrimRight(in.URL, "/"); in.Credentials == (Credentials{}) && in.URL == was.URL {
		in.Credentials = was.Credentials
	}
	states := maps.Clone(defaultStates)
	maps.Copy(states, was.States)
	maps.Copy(states, in.States)
	in.States = states
	if err := in.check(); err != nil {
		return Instance{}, err
	}
	if _, err := s.tables(in).list(ctx, ticketTable, "", 1, "sys_id"); err != nil {
		return Instance{}, unusable(err)
	}
	_, err = s.Outbox.Change(ctx, actor, outbox.ServiceNow, receiverName, "servicenow.connect", true, func(r *outbox.Receiver) (err error) {
		if now := outbox.Settings[Instance](*r); now.URL == in.URL {
			in.KeepsCMDB = now.KeepsCMDB
			in.Forms = now.Forms
		}
		r.Settings, err = json.Marshal(in)
		return err
	})
	return in.redacted(), err
}

// change changes what Stackyard remembers of the instance, and audits that.
func (s *Service) change(ctx context.Context, actor access.Actor, action string, details tenant.Details, change func(*Instance)) error {
	_, err := s.Outbox.Change(ctx, actor, outbox.ServiceNow, receiverName, action, false, func(r *outbox.Receiver) (err error) {
		in := outbox.Settings[Instance](*r)
		if in.Forms == nil {
			in.Forms = map[string]Form{}
		}
		change(&in)
		r.Changed = details
		r.Settings, err = json.Marshal(in)
		return err
	})
	return err
}

func (in Instance) check() error {
	var faults fault.Fields
	if u, err := url.Parse(in.URL); err != nil || !egress.IsSecure(in.URL) || u.Path != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
		faults.Add("url", "must be the instance's https address and no more, such as https://acme.service-now.com")
	}
	if c := in.Credentials; c == (Credentials{}) || (c.Username == "") != (c.Password == "") || (c.ClientID == "") != (c.ClientSecret == "") {
		faults.Add("credentials", "must be a username with its password, a client_id with its client_secret, or both")
	}
	stages := slices.Sorted(maps.Keys(defaultStates))
	for _, stage := range slices.Sorted(maps.Keys(in.States)) {
		if _, err := strconv.Atoi(cmp.Or(in.States[stage], "0")); !slices.Contains(stages, stage) {
			faults.Add("states."+stage, "is not one of %s", strings.Join(stages, ", "))
		} else if err != nil {
			faults.Add("states."+stage, "must be the state's number, or empty to leave the state as it is")
		}
	}
	return faults.Err()
}

// Instance returns the tenant's instance, without its secrets.
func (s *Service) Instance(ctx context.Context, actor access.Actor) (Instance, error) {
	r, err := s.Outbox.Show(ctx, actor, outbox.ServiceNow, receiverName)
	return outbox.Settings[Instance](r).redacted(), err
}

// Disconnect forgets the instance, and what was still to be written to it. Tickets are still taken.
func (s *Service) Disconnect(ctx context.Context, actor access.Actor) (Instance, error) {
	r, err := s.Outbox.Delete(ctx, actor, outbox.ServiceNow, receiverName, "servicenow.disconnect")
	return outbox.Settings[Instance](r).redacted(), err
}

func (s *Service) instance(ctx context.Context, actor access.Actor) (Instance, error) {
	r, err := s.Outbox.Get(ctx, actor, outbox.ServiceNow, receiverName)
	return outbox.Settings[Instance](r), err
}

func (in Instance) redacted() Instance {
	in.Credentials.Password, in.Credentials.ClientSecret = "", ""
	return in
}

func unusable(err error) error {
	return fault.New(fault.Invalid, "The ServiceNow instance cannot be used: %s.", outbox.Explain(err))
}
