// Package sheet reads a table from a CSV file or an Excel workbook, as people save them.
package sheet

import (
	"bytes"
	"iter"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
)

// The limits of a file.
const (
	MaxBytes = 16 << 20
	MaxRows  = 5000

	maxColumns   = 1000
	maxTitleRows = 20
)

// A Table has headings, and rows of as many cells. No cell has space around it, or an invisible character.
type Table struct {
	Headings  []string // "" over a column that has none
	Rows      []Row
	Separator rune // of a CSV file
}

// A Row is one that is not empty.
type Row struct {
	Number   int      // as a spreadsheet shows it
	Cells    []string // likewise
	IsHidden bool

	values []string // of a workbook: what the cells hold, whatever their format
}

// Value returns what a cell holds, which for 1,024.00 or 50% in a workbook is 1024 or 0.5.
func (r Row) Value(column int) string {
	if column < len(r.values) && r.values[column] != "" {
		return r.values[column]
	}
	return r.Cells[column]
}

// IsWorkbook reports whether a file is one, and not CSV.
func IsWorkbook(file []byte) bool { return bytes.HasPrefix(file, []byte("PK\x03\x04")) }

// Read finds the row of headings, which is the one with the most headings that the caller expects.
// In a workbook it reads the sheet of this name, or for "" the one that has such a row.
func Read(file []byte, name string, expects func(heading string) bool) (Table, error) {
	switch {
	case IsWorkbook(file):
		return readWorkbook(file, name, expects)
	case bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0")):
		return Table{}, fault.New(fault.Invalid, "The file is an old .xls workbook, or has a password. Save it as .xlsx with no password, or as CSV UTF-8.")
	case name != "":
		return Table{}, fault.New(fault.Invalid, "A CSV file has no sheets to choose from.")
	default:
		return readCSV(file, expects)
	}
}

var errNoHeadings = fault.New(fault.Invalid,
	"None of the file's first %d rows has the name of an input. Begin with a row of headings, one for each input.", maxTitleRows)

// findHeadings returns the number of the row with the most expected headings, and how many that has.
func findHeadings(rows iter.Seq2[Row, error], expects func(string) bool) (number, score int) {
	for row, err := range rows {
		if err != nil || row.Number > maxTitleRows {
			break
		}
		expected := slices.DeleteFunc(row.Cells[:min(len(row.Cells), maxColumns)], func(cell string) bool { return !expects(cell) })
		if len(expected) > score {
			number = row.Number
			score = len(expected)
		}
	}
	return number, score
}

func (t *Table) fill(rows iter.Seq2[Row, error], headingRow int) error {
	for row, err := range rows {
		switch {
		case err != nil:
			return err
		case len(row.Cells) > maxColumns:
			return fault.New(fault.TooLarge, "Row %d has more than %d columns.", row.Number, maxColumns)
		case row.Number < headingRow || len(row.Cells) == 0:
		case row.Number == headingRow:
			t.Headings = row.Cells
		case slices.Equal(row.Cells, t.Headings): // as at the top of each printed page
		case len(row.Cells) > len(t.Headings):
			return t.errTooLong(row)
		case len(t.Rows) == MaxRows:
			return fault.New(fault.TooLarge, "The file has more than %d rows. Split it.", MaxRows)
		default:
			row.Cells = append(row.Cells, make([]string, len(t.Headings)-len(row.Cells))...)
			t.Rows = append(t.Rows, row)
		}
	}
	if len(t.Rows) == 0 {
		return fault.New(fault.Invalid, "The file has no row below its headings.")
	}
	return nil
}

func (t *Table) errTooLong(row Row) error {
	if t.Separator == 0 {
		return fault.New(fault.Invalid, "Row %d has a value in column %d, which has no heading.", row.Number, len(row.Cells))
	}
	return fault.New(fault.Invalid, "Row %d has %d cells, and there are %d headings. Put quotes around a value that has a %q in it.",
		row.Number, len(row.Cells), len(t.Headings), t.Separator)
}

// newRow cleans the cells, and leaves out the empty ones at the end.
func newRow(number int, cells []string) Row {
	for i, cell := range cells {
		cells[i] = clean(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return Row{Number: number, Cells: cells}
}
