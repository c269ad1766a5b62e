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

	inputs       []string       // by column; "" for one that is none
	dependencies map[string]int // columns, by the dependency's name
	labels       map[string]int // columns, by the label's key
	key          int
	ref          int
	notes        []string // for the report
}

func isNamed(heading string, names ...string) bool {
	return heading != "" && module.Match(heading, names) != ""
}

// labelKey returns KEY for the heading label.KEY, and "" for any other.
func labelKey(heading string) string {
	kind, key, _ := strings.Cut(heading, ".")
	if !strings.EqualFold(kind, "label") {
		return ""
	}
	return strings.TrimSpace(key)
}

// readLayout takes as the key the column that the order names; or else that of the item's last bulk order, or else the first.
func readLayout(file []byte, o Order, lastKey string, schema *module.Schema) (layout, error) {
	isHeading := func(text string) bool {
		return len(text) < 200 && (schema.FormInput(text)+schema.FormDependency(text)+labelKey(text) != "" || isNamed(text, o.Key, refColumn) || isNamed(text, o.Ignore...))
	}
	table, err := sheet.Read(file, o.Sheet, isHeading)
	if err != nil {
		return layout{}, err
	}
	l := layout{Table: table, inputs: make([]string, len(table.Headings)), dependencies: map[string]int{}, labels: map[string]int{}, ref: noColumn}
	l.key = findKey(l.Headings, cmp.Or(o.Key, lastKey), schema)
	isGuessed := o.Key == "" && l.key == noColumn
	if isGuessed {
		l.key = slices.IndexFunc(l.Headings, func(heading string) bool { return heading != "" })
	}
	var faults fault.Fields
	for column := range l.Headings {
		l.assign(column, o, isGuessed, schema, &faults)
	}
	if l.key == noColumn {
		faults.Add("key", "the file has no column %.80q%s", o.Key, fault.Suggest(o.Key, l.Headings))
	}
	l.dropTotals(&faults)
	if isGuessed && faults == nil {
		l.checkGuess(lastKey, schema, &faults)
	}
	return l, faults.Err()
}

func (l *layout) checkGuess(lastKey string, schema *module.Schema, faults *fault.Fields) {
	const remedy = "name the column that tells the rows apart as the key, with --key"
	if lastKey != "" {
		faults.Add("key", "the item's last sheet went by the column %.80q, which this one lacks; %s", lastKey, remedy)
	} else if doubt := doubtKey(l.Table, l.key, schema); doubt != "" {
		faults.Add("key", "the first column, %.80q, %s; %s", l.Headings[l.key], doubt, remedy)
	}
}

// dropTotals takes out the rows that sum others, and notes each.
func (l *layout) dropTotals(faults *fault.Fields) {
	var kept []sheet.Row
	var hidden []int
	for i, kind := range l.Kinds() {
		row := l.Rows[i]
		switch kind {
		case sheet.Ordinary:
			kept = append(kept, row)
			if row.IsHidden {
				hidden = append(hidden, row.Number)
			}
		case sheet.Total:
			l.notes = append(l.notes, fmt.Sprintf("Row %d is a total: it sums the rows above it, and is not ordered. If it is a stack, move it to the top.", row.Number))
		case sheet.Doubtful:
			faults.Add(fmt.Sprintf("row %d", row.Number), "may be a total of the rows above it, or a footer, and so is not ordered; remove it, or if it is a stack, move it to the top")
		}
	}
	l.Rows = kept
	if hidden != nil {
		faults.Add(fmt.Sprintf("row %d", hidden[0]), "is hidden or filtered out, as %d rows are in all; show them if they are to be ordered, or else delete them", len(hidden))
	}
}

// assign settles what a column is for.
func (l *layout) assign(column int, o Order, isGuessed bool, schema *module.Schema, faults *fault.Fields) {
	heading := l.Headings[column]
	input := schema.FormInput(heading)
	dependency := schema.FormDependency(heading)
	_, hasDependency := l.dependencies[dependency]
	_, hasLabel := l.labels[labelKey(heading)]
	path := fmt.Sprintf("column %.80q", heading)
	hasValue := func(row sheet.Row) bool { return row.Cells[column] != "" }
	switch {
	case isNamed(heading, o.Ignore...):
	case heading == "":
		if slices.ContainsFunc(l.Rows, hasValue) {
			faults.Add(fmt.Sprintf("column %d", column+1), "has values and no heading")
		}
	case input != "" && slices.Contains(l.inputs, input):
		faults.Add(path, "is a second column for the input %s", input)
	case input != "":
		l.inputs[column] = input
		in := schema.Input(input)
		mayBeSecret := in == nil || in.Secret() || strings.HasPrefix(strings.ToLower(heading), "sensitive_")
		if column == l.key && mayBeSecret {
			faults.Add(path, "may hold secrets, so it cannot be the key, which is shown; name another column as the key")
		}
	case hasDependency:
		faults.Add(path, "is a second column for the dependency %s", dependency)
	case dependency != "":
		l.dependencies[dependency] = column
	case hasLabel:
		faults.Add(path, "is a second column for the label %s", labelKey(heading))
	case labelKey(heading) != "":
		l.labels[labelKey(heading)] = column
	case isNamed(heading, refColumn):
		l.ref = column
	case column != l.key || isGuessed:
		hint := cmp.Or(fault.Suggest(heading, schema.InputNames()), "; name it as the key, or as a column to ignore")
		faults.Add(path, "is not an input of this item%s", hint)
	}
}
