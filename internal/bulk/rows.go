package bulk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/sheet"
	"github.com/stackyard/stackyard/internal/stack"
)

// A checkedRow is a row that would pass as an order.
type checkedRow struct {
	order  stack.CheckedOrder
	update stack.Update // if it has a stack
	number int
	key    string
	name   string // of its stack
}

// checkRows returns the rows as orders, or all their faults by row and column.
func checkRows(ctx context.Context, l layout, check *stack.OrderCheck) ([]checkedRow, error) {
	var faults fault.Fields
	var rows []checkedRow
	firstRows := map[string]int{} // by key, in lower case
	for _, row := range l.Rows {
		key := row.Cells[l.key]
		o := stack.Order{Name: check.Version.Item + "-" + key, Form: true, Inputs: l.values(row, &check.Version.Schema, &faults)}
		o.Dependencies = map[string]string{}
		for name, column := range l.dependencies {
			o.Dependencies[name] = row.Cells[column]
		}
		o.Labels = label.Set{}
		for key, column := range l.labels {
			if row.Cells[column] != "" {
				o.Labels[key] = row.Cells[column]
			}
		}
		if l.ref != noColumn {
			o.ExternalRef = row.Cells[l.ref]
		}
		first, isRepeated := firstRows[strings.ToLower(key)]
		switch {
		case key == "":
			faults.Add(l.cell(row, l.key), "is blank, and the key column must not be")
		case isRepeated:
			faults.Add(l.cell(row, l.key), "has the same key as row %d; each row needs its own, so perhaps name another column as the key", first)
		default:
			firstRows[strings.ToLower(key)] = row.Number
		}
		order, err := check.Check(ctx, o)
		if err := l.addFaults(row, err, &faults); err != nil {
			return nil, err
		}
		rows = append(rows, checkedRow{order: order, number: row.Number, key: key, name: o.Name})
	}
	return rows, faults.Err()
}

// addFaults puts the faults of a row's order at their places in the file. It returns any other error.
func (l layout) addFaults(row sheet.Row, err error, faults *fault.Fields) error {
	refusal, isRefused := errors.AsType[*fault.Error](err)
	if !isRefused || refusal.Fields == nil {
		return err
	}
	for _, f := range refusal.Fields {
		faults.Add(l.locate(row, f.Path), "%s", f.Message)
	}
	return nil
}

// dottedThousands is a whole number where decimals have a comma, which is where spreadsheets part cells with a semicolon.
var dottedThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)

func (l layout) values(row sheet.Row, schema *module.Schema, faults *fault.Fields) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for i, cell := range row.Cells {
		in := schema.Input(l.inputs[i])
		isNumber := in != nil && in.IsNumber()
		if isNumber {
			cell = row.Value(i)
		}
		isRead := l.inputs[i] != "" || i == l.key || i == l.ref || labelKey(l.Headings[i]) != ""
		if why := sheet.Fault(cell, isNumber); why != "" && isRead {
			faults.Add(l.cell(row, i), "%s", why)
		}
		if l.inputs[i] == "" {
			continue
		}
		if l.Separator == ';' && isNumber && dottedThousands.MatchString(cell) {
			faults.Add(l.cell(row, i),
				"is ambiguous in a file with semicolons, where a point may group thousands; leave the point out, or add a last 0")
		}
		values[l.Headings[i]], _ = json.Marshal(cell) // a string always encodes
	}
	return values
}

func (l layout) cell(row sheet.Row, column int) string {
	return fmt.Sprintf("row %d, column %.80s", row.Number, l.Headings[column])
}

// locate turns the path of an order's fault into a place in the file.
func (l layout) locate(row sheet.Row, path string) string {
	if path == "name" {
		return l.cell(row, l.key)
	}
	if name, isDependency := strings.CutPrefix(path, "dependencies."); isDependency {
		if column, isThere := l.dependencies[name]; isThere {
			return l.cell(row, column)
		}
		return fmt.Sprintf("row %d, column %s", row.Number, name)
	}
	if key, isLabel := strings.CutPrefix(path, "labels."); isLabel {
		return fmt.Sprintf("row %d, column label.%s", row.Number, key)
	}
	name, isInput := strings.CutPrefix(path, "inputs.")
	if !isInput {
		return fmt.Sprintf("row %d, %s", row.Number, path)
	}
	end := strings.IndexAny(name+".", ".[")
	if column := slices.Index(l.inputs, name[:end]); column >= 0 {
		return l.cell(row, column) + name[end:]
	}
	return fmt.Sprintf("row %d, column %s", row.Number, name)
}
