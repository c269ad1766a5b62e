package bulk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/sheet"
)

const (
	// refColumn gives each row's external reference, unless the item has an input of that name.
	refColumn = "external_ref"

	noColumn = -1
)

// A layout says what each of a file's columns is for.
type layout struct {
	sheet.Table

	inputs []string // by column; "" for one that is none
	key    int
	ref    int
}

func isNamed(heading string, names ...string) bool {
	return heading != "" && module.Match(heading, names) != ""
}

func readLayout(file []byte, o Order, schema *module.Schema) (layout, error) {
	isHeading := func(text string) bool {
		return len(text) < 200 && (schema.FormInput(text) != "" || isNamed(text, o.Key, refColumn) || isNamed(text, o.Ignore...))
	}
	table, err := sheet.Read(file, isHeading)
	if err != nil {
		return layout{}, err
	}
	l := layout{Table: table, inputs: make([]string, len(table.Headings)), key: findKey(table.Headings, o.Key, schema), ref: noColumn}
	var faults fault.Fields
	for column := range l.Headings {
		l.assign(column, o, schema, &faults)
	}
	if l.key == noColumn {
		faults.Add("key", "the file has no column %.80q%s", o.Key, fault.Suggest(o.Key, l.Headings))
	}
	return l, faults.Err()
}

// findKey returns the column that is named as the key, or by default the first with a heading.
func findKey(headings []string, key string, schema *module.Schema) int {
	return slices.IndexFunc(headings, func(heading string) bool {
		input := schema.FormInput(heading)
		isSameInput := input != "" && input == schema.FormInput(key)
		return heading != "" && (key == "" || isNamed(heading, key) || isSameInput)
	})
}

// assign settles what a column is for.
func (l *layout) assign(column int, o Order, schema *module.Schema, faults *fault.Fields) {
	heading := l.Headings[column]
	input := schema.FormInput(heading)
	path := fmt.Sprintf("column %.80q", heading)
	hasValue := func(row sheet.Row) bool { return row.Cells[column] != "" }
	switch {
	case isNamed(heading, o.Ignore...):
	case heading == "":
		if slices.ContainsFunc(l.Rows, hasValue) {
			faults.Add(fmt.Sprintf("column %d", column+1), "has values and no heading")
		}
	case input != "" && slices.Contains(l.inputs, input):
		faults.Add(path, "is the second for the input %s", input)
	case input != "":
		l.inputs[column] = input
		in := schema.Input(input)
		mayBeSecret := in == nil || in.Secret() || strings.HasPrefix(strings.ToLower(heading), "sensitive_")
		if column == l.key && mayBeSecret {
			faults.Add(path, "may hold secrets, so it cannot be the key, which is shown; name another column as the key")
		}
	case isNamed(heading, refColumn):
		l.ref = column
	case column != l.key || o.Key == "":
		hint := cmp.Or(fault.Suggest(heading, schema.InputNames()), "; name it as the key, or as a column to ignore")
		faults.Add(path, "is not an input of this item%s", hint)
	}
}
