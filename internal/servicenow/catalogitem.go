package servicenow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// The tables of a catalog item's form.
const (
	variableTable = "item_option_new"
	choiceTable   = "question_choice"
	setTable      = "item_option_new_set"
	linkTable     = "io_set_item"
)

// A catalogItem is a form, as it is to be on the instance.
type catalogItem struct {
	Offer

	id, name   string
	questions  []question
	hasOwnFlow bool // an admin has given it a flow, a workflow or a plan
}

// rows returns its records, each after those that it refers to.
func (c *catalogItem) rows() []row {
	item := row{"sc_cat_item", c.id, fields{"name": c.name, "short_description": "Fulfilled by Stackyard.", "sc_catalogs": c.Catalog, "category": c.Category}}
	item.fields["no_quantity"] = "true" // a ticket is one stack
	item.fields["no_quantity_v2"] = "true"
	maps.DeleteFunc(item.fields, func(_, value string) bool { return value == "" })
	if !c.mends {
		item.fields["active"] = "true"
	}
	if !c.hasOwnFlow {
		item.fields["delivery_plan"] = emptyPlan().ID
	}
	route, _ := json.Marshal(c.Route) // it is strings and a boolean
	property := named("sys_properties", routePrefix+c.id, fields{"type": "string", "value": string(route), "write_roles": "admin"})
	return slices.Concat([]row{emptyPlan(), item}, questionRows("cat_item", c.id, c.questions), []row{property})
}

// questionRows returns the records of the questions of a catalog item, or of a set.
func questionRows(ownerField, ownerID string, questions []question) (rows []row) {
	for i, q := range questions {
		id := recordID(ownerID, q.name)
		if q.columns != nil {
			rows = append(rows, q.set(id, i))
			rows = append(rows, questionRows("variable_set", id, q.columns)...)
			rows = append(rows, row{linkTable, recordID("link", id), fields{"sc_cat_item": ownerID, "variable_set": id, "order": order(i)}})
			continue
		}
		variable := q.variable(id, i)
		variable.fields[ownerField] = ownerID
		rows = append(rows, variable)
		for j, choice := range q.choices {
			f := fields{"question": id, "value": choice, "text": plainText([]string{choice}), "order": order(j), "inactive": "false"}
			rows = append(rows, row{choiceTable, recordID(id, choice), f})
		}
	}
	return rows
}

func order(index int) string { return strconv.Itoa(100 * (index + 1)) }

func (q question) set(id string, index int) row {
	return row{setTable, id, fields{
		"internal_name": q.name,
		"title":         plainText([]string{q.label}),
		"description":   plainText([]string{q.help}),
		"type":          "one_to_many",
		"order":         order(index),
	}}
}

func (q question) variable(id string, index int) row {
	f := fields{
		"name":                q.name,
		"type":                q.kind,
		"order":               order(index),
		"active":              "true",
		"mandatory":           strconv.FormatBool(q.mandatory),
		"question_text":       plainText([]string{q.label}),
		"help_text":           plainText([]string{q.help}),
		"show_help":           strconv.FormatBool(q.help != ""),
		"include_none":        "true",
		"mask_use_encryption": strconv.FormatBool(q.kind == masked),
	}
	if q.kind == reference {
		f["reference"] = ciTable
		f["use_reference_qualifier"] = "advanced"
		f["reference_qual"] = q.qualifier
	}
	return row{variableTable, id, f}
}

// retirements returns the changes that take off a form what it had, and is no longer to have. Old tickets keep their answers.
func retirements(had, wanted []row) (changes []row) {
	for _, r := range had {
		if slices.ContainsFunc(wanted, r.is) {
			continue
		}
		switch r.Table {
		case variableTable:
			changes = append(changes, row{r.Table, r.ID, fields{"active": "false"}})
		case choiceTable:
			changes = append(changes, row{r.Table, r.ID, fields{"inactive": "true"}})
		case linkTable:
			changes = append(changes, row{Table: r.Table, ID: r.ID})
		}
	}
	return changes
}

// writeItem writes a catalog item, and says where the instance has made it differ from what was wanted.
func (t tables) writeItem(ctx context.Context, c *catalogItem) (notes []string, err error) {
	was, err := t.get(ctx, "sc_cat_item", c.id, "flow_designer_flow", "workflow", "delivery_plan")
	if err != nil && refusedWith(err, http.StatusNotFound) == nil {
		return nil, err
	}
	plan := was["delivery_plan"]
	hasOwnPlan := plan.Value != "" && plan.Value != emptyPlan().ID && plan.Display != "DEFAULT"
	c.hasOwnFlow = hasOwnPlan || was["flow_designer_flow"].Value != "" || was["workflow"].Value != ""
	for i, q := range c.questions {
		if q.columns == nil {
			continue
		}
		err := t.put(ctx, q.set(recordID(c.id, q.name), i))
		if dropped, _ := errors.AsType[notTaken](err); slices.Contains(dropped.fields, "type") {
			c.questions[i] = q.asJSON()
			notes = append(notes, fmt.Sprintf("%s asks for %s as JSON, since the instance makes no multi-row set through its API. An update set makes one.", c.name, q.name))
		} else if err != nil {
			return nil, err
		}
	}
	rows := c.rows()
	if err := t.putAll(ctx, rows); err != nil {
		return nil, err
	}
	return notes, t.retire(ctx, rows)
}

// retire takes off a form what Stackyard has put there earlier and no longer wants, and leaves all else alone.
func (t tables) retire(ctx context.Context, wanted []row) error {
	var had []row
	for _, r := range wanted {
		own, err := t.ownParts(ctx, r)
		if err != nil {
			return err
		}
		had = append(had, own...)
	}
	for _, change := range retirements(had, wanted) {
		var err error
		if change.fields == nil {
			err = t.remove(ctx, change.Table, change.ID)
		} else {
			err = t.put(ctx, change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownParts returns the variables, sets or choices that Stackyard has given a record. It knows them by their sys_ids.
func (t tables) ownParts(ctx context.Context, owner row) (parts []row, err error) {
	type search struct{ table, query, idPrefix, idField string }
	var searches []search
	switch {
	case owner.Table == "sc_cat_item":
		searches = []search{{variableTable, "active=true^cat_item=", owner.ID, "name"}, {linkTable, "sc_cat_item=", "link", "variable_set"}}
	case owner.Table == setTable:
		searches = []search{{variableTable, "active=true^variable_set=", owner.ID, "name"}}
	case owner.Table == variableTable && owner.fields["type"] == selectBox:
		searches = []search{{choiceTable, "question=", owner.ID, "value"}}
	}
	for _, s := range searches {
		found, err := t.list(ctx, s.table, s.query+owner.ID, 10000, "sys_id", s.idField)
		if err != nil {
			return nil, err
		}
		for _, part := range found {
			if id := part["sys_id"].Value; id == recordID(s.idPrefix, part[s.idField].Value) {
				parts = append(parts, row{Table: s.table, ID: id})
			}
		}
	}
	return parts, nil
}
