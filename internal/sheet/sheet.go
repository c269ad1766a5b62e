// Package sheet reads a table from a CSV file, as spreadsheets save one.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stackyard/stackyard/internal/fault"
)

// The limits of a file.
const (
	MaxBytes = 16 << 20
	MaxRows  = 5000

	maxColumns   = 1000
	maxTitleRows = 20
)

// A Table has headings, and rows of as many cells. No cell has space around it.
type Table struct {
	Headings  []string // "" over a column that has none
	Rows      []Row
	Separator rune
}

// A Row is one that is not empty.
type Row struct {
	Number int // as a spreadsheet shows it
	Cells  []string
}

var separatorLine = regexp.MustCompile(`^(?i)"?sep=(.)"?[,;\t]*\n`)

// Read finds the separator and the row of headings, which are those that give the most headings that the caller expects.
func Read(file []byte, expects func(heading string) bool) (Table, error) {
	if bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0")) {
		return Table{}, fault.New(fault.Invalid, "The file is a workbook. Save its sheet as CSV UTF-8.")
	}
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || !utf8.Valid(file) || bytes.ContainsRune(file, 0) {
		return Table{}, fault.New(fault.Invalid, "The file is not UTF-8. Save it as CSV UTF-8.")
	}
	text, separators := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(file)), ",;\t|"
	if match := separatorLine.FindStringSubmatch(text); match != nil { // Excel's hint, which is no row to it
		text, separators = text[len(match[0]):], match[1]
	}

	var best struct {
		separator  rune
		row, score int
	}
	for _, separator := range separators {
		for row, err := range rows(text, separator, true) {
			if err != nil || row.Number > maxTitleRows {
				break
			}
			if score := len(slices.DeleteFunc(row.Cells[:min(len(row.Cells), maxColumns)], func(cell string) bool { return !expects(cell) })); score > best.score {
				best.separator, best.row, best.score = separator, row.Number, score
			}
		}
	}
	if best.score == 0 {
		return Table{}, fault.New(fault.Invalid, "None of the file's first %d rows has the name of an input. Begin with a row of headings, one for each input.", maxTitleRows)
	}
	return readFrom(text, best.separator, best.row)
}

func readFrom(text string, separator rune, headingRow int) (Table, error) {
	t := Table{Separator: separator}
	for row, err := range rows(text, separator, false) {
		switch {
		case err != nil:
			return t, fault.New(fault.Invalid, "Row %d has a quote that is not closed, or one within a cell that is not doubled.", row.Number)
		case row.Number < headingRow || len(row.Cells) == 0:
		case len(row.Cells) > maxColumns:
			return t, fault.New(fault.TooLarge, "Row %d has more than %d columns.", row.Number, maxColumns)
		case row.Number == headingRow:
			t.Headings = row.Cells
		case slices.Equal(row.Cells, t.Headings): // as at the top of each printed page
		case len(row.Cells) > len(t.Headings):
			return t, fault.New(fault.Invalid, "Row %d has %d cells, and there are %d headings. Put quotes around a value that has a %q in it.", row.Number, len(row.Cells), len(t.Headings), separator)
		case len(t.Rows) == MaxRows:
			return t, fault.New(fault.TooLarge, "The file has more than %d rows. Split it.", MaxRows)
		default:
			row.Cells = append(row.Cells, make([]string, len(t.Headings)-len(row.Cells))...)
			t.Rows = append(t.Rows, row)
		}
	}
	if len(t.Rows) == 0 {
		return t, fault.New(fault.Invalid, "The file has no row below its headings.")
	}
	return t, nil
}

// rows yields each row without the empty cells at its end, until the first error.
func rows(text string, separator rune, lenient bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, lenient, separator != '\t'
		for withinCells := 0; ; { // line ends that begin no row
			cells, err := reader.Read()
			if broken, ok := errors.AsType[*csv.ParseError](err); ok {
				yield(Row{Number: broken.StartLine - withinCells}, err)
			}
			if err != nil {
				return
			}
			line, _ := reader.FieldPos(0)
			row := Row{Number: line - withinCells, Cells: cells}
			for i, cell := range cells {
				cells[i], withinCells = strings.TrimSpace(cell), withinCells+strings.Count(cell, "\n")
			}
			for len(row.Cells) > 0 && row.Cells[len(row.Cells)-1] == "" {
				row.Cells = row.Cells[:len(row.Cells)-1]
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}
