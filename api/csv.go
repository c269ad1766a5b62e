package api

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// WriteCSV writes a list of one of this package's types as CSV, with a column for each JSON field.
// An object's fields have columns of their own, such as run.status. A map or a list is a cell of JSON.
func WriteCSV(w io.Writer, items reflect.Value) error {
	writer := csv.NewWriter(w)
	writer.UseCRLF = true
	headings, _ := flatten(reflect.Zero(items.Type().Elem()), "")
	rows := [][]string{headings}
	for _, item := range items.Seq2() {
		_, cells := flatten(item, "")
		rows = append(rows, cells)
	}
	return writer.WriteAll(rows)
}

func flatten(object reflect.Value, prefix string) (headings, cells []string) {
	for field, value := range object.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value.Kind() == reflect.Struct && field.Type != reflect.TypeFor[time.Time]() {
			innerHeadings, innerCells := flatten(value, prefix+name+".")
			headings = append(headings, innerHeadings...)
			cells = append(cells, innerCells...)
			continue
		}
		headings = append(headings, prefix+name)
		cells = append(cells, cellOf(value))
	}
	return headings, cells
}

// cellOf puts an apostrophe before text that a spreadsheet would take for a formula.
func cellOf(value reflect.Value) string {
	encoded, _ := json.Marshal(value.Interface()) // it came from JSON, or is about to be that
	var text string
	if json.Unmarshal(encoded, &text) != nil {
		return string(encoded)
	}
	if formula.MatchString(text) {
		return "'" + text
	}
	return text
}

var formula = regexp.MustCompile(`^(\s*[-=+@＝＋－＠]|[\t\r\n])`)
