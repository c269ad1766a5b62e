package servicenow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// routePrefix begins the name of the property that has a form's Route.
const routePrefix = "stackyard.item."

// A Route is what a form's tickets ask for. It lies in a property, where a requester cannot change it as they could a hidden variable.
type Route struct {
	Action        Action            `json:"action"` // by default Order
	Workspace     string            `json:"workspace"`
	Item          string            `json:"item"`
	Version       string            `json:"version,omitempty"`   // the one that an order's form was made for
	Operation     string            `json:"operation,omitempty"` // of the action Operate
	AfterApproval bool              `json:"after_approval"`      // its tickets are sent only once a person has approved them
	Labels        map[string]string `json:"labels,omitempty"`    // keys, by their variables
}

func (r Route) formID(tenantID string) string {
	return recordID(tenantID, r.Workspace, r.Item, string(r.Action)+r.Operation)
}

// An Offer asks for a catalog item on the instance: a form that orders one item into one workspace, or changes such a stack.
type Offer struct {
	Route

	Catalog, Category string // sys_ids; left as they are if empty
	Admin             Credentials
	UpdateSet         bool // return it as a file, and write nothing
	WithoutApproval   bool // take AfterApproval off a form that has it

	mends bool // leave it turned off, if someone has done that
}

// An Offered is the catalog item that has been made or updated.
type Offered struct {
	Name      string
	Notes     []string
	SysID     string
	UpdateSet string
	URL       string
	Variables []string
}

// A Form is what Stackyard remembers of a catalog item.
type Form struct {
	Route

	Name    string `json:"name"`
	MadeFor string `json:"made_for"` // a version
	Rows    []row  `json:"rows"`     // so that the next update set can turn off what is no longer asked

	URL    string `json:"-"`
	Latest string `json:"-"` // the version that an order gets today, if there is one
}

// IsBehind reports whether the form asks for the inputs of another version than today's.
func (f Form) IsBehind() bool {
	return f.Latest != f.MadeFor && f.Action != Extend && f.Action != Destroy
}

// Offer creates or updates a catalog item and its variables, from the version that the workspace orders today.
func (s *Service) Offer(ctx context.Context, actor access.Actor, o Offer) (Offered, error) {
	t, err := s.asAdmin(ctx, actor, o.Admin)
	if err != nil {
		return Offered{}, err
	}
	if o.Operation != "" {
		o.Action = cmp.Or(o.Action, Operate)
	}
	o.Action = cmp.Or(o.Action, Order)
	o.AfterApproval = o.AfterApproval || t.Forms[o.formID(actor.TenantID)].AfterApproval && !o.WithoutApproval
	return s.offer(ctx, actor, t, o)
}

func (s *Service) offer(ctx context.Context, actor access.Actor, t tables, o Offer) (Offered, error) {
	w, version, err := s.versionFor(ctx, actor, o.Route)
	if err != nil {
		return Offered{}, err
	}
	o.Workspace = w.Name
	if o.Action == Order {
		o.Version = version.Name
	}
	questions, err := questionsFor(&o.Route, &version.Schema, w, t.KeepsCMDB)
	if err != nil {
		return Offered{}, err
	}
	item := catalogItem{Offer: o, id: o.formID(actor.TenantID), name: o.title(&version.Schema), questions: questions}
	offered := Offered{Name: item.name, SysID: item.id, URL: t.formURL(item.id)}
	for _, q := range questions {
		offered.Variables = append(offered.Variables, q.name)
	}
	if o.UpdateSet {
		_, item.hasOwnFlow = t.Forms[item.id] // nobody can look, so only a form's first set gives it a plan
		rows := item.rows()
		offered.UpdateSet, err = updateSet("Stackyard: "+item.name, append(rows, retirements(t.Forms[item.id].Rows, rows)...), time.Now())
	} else if offered.Notes, err = t.writeItem(ctx, &item); err != nil {
		err = unusable(err)
	}
	if err != nil {
		return Offered{}, err
	}
	details := tenant.Details{"item": o.Item, "workspace": w.Name, "action": string(o.Action), "version": version.Name}
	return offered, s.change(ctx, actor, "servicenow.offer", details, func(in *Instance) {
		in.Forms[item.id] = Form{Route: o.Route, Name: item.name, MadeFor: version.Name, Rows: item.rows()}
	})
}

func (s *Service) versionFor(ctx context.Context, actor access.Actor, r Route) (*workspace.Workspace, *catalog.Version, error) {
	w, err := s.Workspaces.Get(ctx, actor, access.View, r.Workspace)
	if err != nil {
		return nil, nil, err
	}
	version, err := s.Catalog.Orderable(ctx, actor, w.ID, r.Item, cmp.Or(r.Version, w.ItemVersions[r.Item]))
	return w, version, err
}

// Forms returns the catalog items that have been offered, by name.
func (s *Service) Forms(ctx context.Context, actor access.Actor) (forms []Form, err error) {
	in, err := s.Instance(ctx, actor)
	if err != nil {
		return nil, err
	}
	for id, f := range in.Forms {
		f.URL = in.formURL(id)
		_, latest, err := s.versionFor(ctx, actor, Route{Workspace: f.Workspace, Item: f.Item})
		if _, isRefused := errors.AsType[*fault.Error](err); err != nil && !isRefused {
			return nil, err
		}
		if err == nil {
			f.Latest = latest.Name
		}
		forms = append(forms, f)
	}
	slices.SortFunc(forms, func(a, b Form) int { return cmp.Compare(a.Name, b.Name) })
	return forms, nil
}

func (in Instance) formURL(id string) string { return in.URL + "/sc_cat_item.do?sys_id=" + id }

// title keeps the workspace within the 100 characters of a catalog item's name.
func (r Route) title(schema *module.Schema) string {
	title := cmp.Or(schema.Title, r.Item)
	switch r.Action {
	case Order:
	case Operate:
		title += ": " + schema.Operation(r.Operation).Label
	default:
		title = strings.ToUpper(string(r.Action[:1])) + string(r.Action[1:]) + " " + title
	}
	where := " (" + r.Workspace + ")"
	return fmt.Sprintf("%.*s%s", 100-len(where), plainText([]string{title}), where)
}
