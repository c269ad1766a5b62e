package servicenow

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Offer asks for a catalog item on the instance: a form that orders one item into one workspace, or changes such a stack.
type Offer struct {
	Item, Workspace   string
	Action            Action // by default Order
	Operation         string // of the action Operate
	AfterApproval     bool   // its tickets are sent only once ServiceNow has approved them
	Catalog, Category string // sys_ids; left as they are if empty
	Admin             Credentials
}

// An Offered is the catalog item that has been made or updated.
type Offered struct {
	Name      string
	SysID     string
	URL       string
	Variables []string
}

// Offer creates or updates a catalog item and its variables from the latest version's schema.
func (s *Service) Offer(ctx context.Context, actor access.Actor, o Offer) (Offered, error) {
	t, err := s.asAdmin(ctx, actor, o.Admin)
	if err != nil {
		return Offered{}, err
	}
	w, err := s.Workspaces.Get(ctx, actor, access.Order, o.Workspace)
	if err != nil {
		return Offered{}, err
	}
	version, err := s.Catalog.Orderable(ctx, actor, w.ID, o.Item, "")
	if err != nil {
		return Offered{}, err
	}
	if o.Operation != "" {
		o.Action = cmp.Or(o.Action, Operate)
	}
	o.Action = cmp.Or(o.Action, Order)
	questions, err := questionsFor(o, &version.Schema, w.Reveal().Variables)
	if err != nil {
		return Offered{}, err
	}

	title := o.title(&version.Schema)
	offered := Offered{Name: plainText([]string{title + " (" + w.Name + ")"}), SysID: recordID(actor.TenantID, w.Name, o.Item, string(o.Action)+o.Operation)}
	offered.URL = t.URL + "/sc_cat_item.do?sys_id=" + offered.SysID
	for _, q := range questions {
		offered.Variables = append(offered.Variables, q.name)
	}
	if err := t.offer(ctx, o, offered, version.Name, questions); err != nil {
		return Offered{}, unusable(err)
	}
	return offered, tenant.Audit(ctx, s.DB.Queries, actor, "servicenow.offer", o.Item, tenant.Details{"workspace": w.Name, "action": string(o.Action), "version": version.Name})
}

func (o Offer) title(schema *module.Schema) string {
	item := cmp.Or(schema.Title, o.Item)
	switch o.Action {
	case Order:
		return item
	case Operate:
		return item + ": " + schema.Operation(o.Operation).Label
	default:
		return strings.ToUpper(string(o.Action[:1])) + string(o.Action[1:]) + " " + item
	}
}

func (t tables) offer(ctx context.Context, o Offer, offered Offered, version string, questions []question) error {
	item := fields{"name": offered.Name, "short_description": "Fulfilled by Stackyard.", "active": "true", "sc_catalogs": o.Catalog, "category": o.Category}
	maps.DeleteFunc(item, func(_, value string) bool { return value == "" })
	if err := t.put(ctx, "sc_cat_item", offered.SysID, item, "name"); err != nil {
		return err
	}
	if err := t.ask(ctx, "cat_item", offered.SysID, questions); err != nil {
		return err
	}
	// What the form is for lies in a property, where a requester cannot change it as they could a hidden variable.
	route := struct {
		Action        Action `json:"action"`
		Workspace     string `json:"workspace"`
		Item          string `json:"item"`
		Version       string `json:"version,omitempty"` // the one that the form was made for
		Operation     string `json:"operation,omitempty"`
		AfterApproval bool   `json:"after_approval"`
	}{Action: o.Action, Operation: o.Operation, Workspace: o.Workspace, Item: o.Item, AfterApproval: o.AfterApproval}
	if o.Action == Order {
		route.Version = version
	}
	value, _ := json.Marshal(route) // it is strings and a boolean
	name := "stackyard.item." + offered.SysID
	return t.put(ctx, "sys_properties", recordID("sys_properties", name), fields{"name": name, "type": "string", "value": string(value), "write_roles": "admin"}, "value")
}

// ask gives a catalog item, or a set, its questions. It turns off those that it made earlier and that are no longer asked, and leaves any other alone.
func (t tables) ask(ctx context.Context, ownerField, ownerID string, questions []question) error {
	asked := map[string]bool{}
	for i, q := range questions {
		id, order := recordID(ownerID, q.name), strconv.Itoa(100*(i+1))
		asked[id] = true
		var err error
		if q.columns != nil {
			err = t.askRows(ctx, ownerID, id, order, q)
		} else {
			err = t.askOne(ctx, ownerField, ownerID, id, order, q)
		}
		if err != nil {
			return err
		}
	}
	isRows := func(name string) bool {
		return slices.ContainsFunc(questions, func(q question) bool { return q.name == name && q.columns != nil })
	}
	variables, err := t.list(ctx, "item_option_new", ownerField+"="+ownerID+"^active=true", 10000, "sys_id", "name")
	for i := 0; i < len(variables) && err == nil; i++ {
		if id, name := variables[i]["sys_id"].Value, variables[i]["name"].Value; id == recordID(ownerID, name) && (!asked[id] || isRows(name)) {
			_, err = t.patch(ctx, "item_option_new", id, fields{"active": "false"})
		}
	}
	if err != nil || ownerField != "cat_item" {
		return err
	}
	links, err := t.list(ctx, "io_set_item", "sc_cat_item="+ownerID, 10000, "sys_id", "variable_set")
	for i := 0; i < len(links) && err == nil; i++ {
		id, set := links[i]["sys_id"].Value, links[i]["variable_set"].Value
		if id == recordID("link", set) && !slices.ContainsFunc(questions, func(q question) bool { return q.columns != nil && recordID(ownerID, q.name) == set }) {
			err = t.remove(ctx, "io_set_item", id)
		}
	}
	return err
}

func (t tables) askOne(ctx context.Context, ownerField, ownerID, id, order string, q question) error {
	variable := fields{
		ownerField: ownerID, "name": q.name, "type": q.kind, "order": order, "active": "true", "mandatory": strconv.FormatBool(q.mandatory),
		"question_text": plainText([]string{q.label}), "help_text": plainText([]string{q.help}), "show_help": strconv.FormatBool(q.help != ""),
		"include_none": "true", "mask_use_encryption": strconv.FormatBool(q.kind == masked),
	}
	if err := t.put(ctx, "item_option_new", id, variable, "name"); err != nil || q.kind != selectBox {
		return err
	}
	for i, choice := range q.choices {
		f := fields{"question": id, "value": choice, "text": plainText([]string{choice}), "order": strconv.Itoa(100 * (i + 1)), "inactive": "false"}
		if err := t.put(ctx, "question_choice", recordID(id, choice), f, "value"); err != nil {
			return err
		}
	}
	choices, err := t.list(ctx, "question_choice", "question="+id, 10000, "sys_id", "value")
	for i := 0; i < len(choices) && err == nil; i++ {
		if !slices.Contains(q.choices, choices[i]["value"].Value) {
			_, err = t.patch(ctx, "question_choice", choices[i]["sys_id"].Value, fields{"inactive": "true"})
		}
	}
	return err
}

// askRows makes a multi-row variable set.
func (t tables) askRows(ctx context.Context, itemID, setID, order string, q question) error {
	set := fields{"internal_name": q.name, "title": plainText([]string{q.label}), "description": plainText([]string{q.help}), "type": "one_to_many", "order": order}
	if err := t.put(ctx, "item_option_new_set", setID, set, "internal_name"); err != nil {
		return err
	}
	if err := t.ask(ctx, "variable_set", setID, q.columns); err != nil {
		return err
	}
	return t.put(ctx, "io_set_item", recordID("link", setID), fields{"sc_cat_item": itemID, "variable_set": setID, "order": order}, "variable_set")
}
