package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stackyard/stackyard/internal/fault"
)

var separatorLine = regexp.MustCompile(`^(?i)"?sep=(.)"?[,;\t]*\n`)

// readCSV takes the separator that gives the most headings.
func readCSV(file []byte, expects func(string) bool) (Table, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || !utf8.Valid(file) || bytes.ContainsRune(file, 0) {
		return Table{}, fault.New(fault.Invalid, "The file is not UTF-8. Save it as CSV UTF-8.")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(file))
	separators := ",;\t|"
	if match := separatorLine.FindStringSubmatch(text); match != nil { // Excel's hint, which is no row to it
		text = text[len(match[0]):]
		separators = match[1]
	}
	var t Table
	var headingRow, best int
	for _, separator := range separators {
		number, score := findHeadings(csvRows(text, separator, true), expects)
		if score > best {
			t.Separator = separator
			headingRow = number
			best = score
		}
	}
	if best == 0 {
		return Table{}, errNoHeadings
	}
	err = t.fill(csvRows(hideBareQuotes(text, t.Separator), t.Separator, false), headingRow)
	return t, err
}

// bareQuote stands for a quote within a cell that does not begin with one, such as an inch mark. No file has it.
const bareQuote = "\x00"

// hideBareQuotes lets a strict reader take those quotes. A lenient one would also take a quote that is never closed, and all rows after it.
func hideBareQuotes(text string, separator rune) string {
	var hidden strings.Builder
	isCellStart, isQuoted, isInQuotes := true, false, false
	for _, r := range text {
		switch {
		case r == '"' && (isCellStart || isQuoted):
			isCellStart = false
			isQuoted = true
			isInQuotes = !isInQuotes
		case r == '"':
			r = rune(bareQuote[0])
		case isInQuotes:
		case r == separator || r == '\n':
			isCellStart = true
			isQuoted = false
		case separator == '\t' || strings.TrimSpace(string(r)) != "":
			isCellStart = false
		}
		hidden.WriteRune(r)
	}
	return hidden.String()
}

// csvRows yields each row until the first error.
func csvRows(text string, separator rune, isLenient bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma = separator
		reader.FieldsPerRecord = -1
		reader.LazyQuotes = isLenient
		reader.TrimLeadingSpace = separator != '\t'
		for withinCells := 0; ; { // line ends that begin no row
			cells, err := reader.Read()
			if broken, isBroken := errors.AsType[*csv.ParseError](err); isBroken {
				yield(Row{}, fault.New(fault.Invalid,
					"Row %d has a quote that is not closed, or one within a quoted cell that is not doubled.", broken.StartLine-withinCells))
			}
			if err != nil {
				return
			}
			line, _ := reader.FieldPos(0)
			number := line - withinCells
			for i, cell := range cells {
				cells[i] = strings.ReplaceAll(cell, bareQuote, `"`)
				withinCells += strings.Count(cell, "\n")
			}
			if !yield(newRow(number, cells), nil) {
				return
			}
		}
	}
}
