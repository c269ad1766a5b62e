package sheet

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/stackyard/stackyard/internal/fault"
)

const (
	maxUnzipped = 64 << 20
	maxSheets   = 100
)

var errDamaged = fault.New(fault.Invalid,
	"The file is no .xlsx workbook, is damaged, or unpacks to more than %d MB. Save it again as .xlsx, or as CSV UTF-8.", maxUnzipped>>20)

// A workbook is read as a stream alone. The library's other ways lay out each row up to its last cell, which a small file can make gigabytes.
type workbook struct{ *excelize.File }

func readWorkbook(file []byte, name string, expects func(string) bool) (Table, error) {
	opened, err := excelize.OpenReader(bytes.NewReader(file), excelize.Options{UnzipSizeLimit: maxUnzipped, UnzipXMLSizeLimit: maxUnzipped})
	if err != nil {
		return Table{}, errDamaged
	}
	defer opened.Close()
	book := workbook{opened}
	name, headingRow, err := book.choose(name, expects)
	if err != nil {
		return Table{}, err
	}
	gaps, err := findGaps(file, name)
	if err != nil {
		return Table{}, errDamaged
	}
	var t Table
	if err := t.fill(book.rows(name, gaps), headingRow); err != nil {
		return Table{}, err
	}
	gaps.spreadMerged(t.Rows)
	return t, nil
}

// choose never takes one of several sheets that have headings, since the others' rows would be left out unseen.
func (b workbook) choose(name string, expects func(string) bool) (chosen string, headingRow int, err error) {
	all := b.GetSheetList()
	if len(all) == 0 || len(all) > maxSheets {
		return "", 0, errDamaged
	}
	candidates := slices.DeleteFunc(slices.Clone(all), func(sheet string) bool {
		isVisible, _ := b.GetSheetVisible(sheet) // it fails for a name that no sheet can have
		return name == "" && !isVisible || name != "" && !strings.EqualFold(sheet, name)
	})
	if len(candidates) == 0 {
		return "", 0, fault.New(fault.Invalid, "The workbook has no sheet %.80q. Its sheets are %.80q.", name, all)
	}
	scores := map[string]int{}
	best := 0
	for _, sheet := range candidates {
		number, score := findHeadings(b.rows(sheet, gaps{}), expects)
		scores[sheet] = score
		if score > best {
			chosen = sheet
			headingRow = number
			best = score
		}
	}
	rivals := slices.DeleteFunc(candidates, func(sheet string) bool { return scores[sheet] == 0 })
	switch {
	case best == 0:
		return "", 0, errNoHeadings
	case len(rivals) > 1:
		return "", 0, fault.New(fault.Invalid, "Several sheets have the names of inputs: %.80q. Choose one as the sheet.", rivals)
	default:
		return chosen, headingRow, nil
	}
}

// rows yields each row until the first error.
func (b workbook) rows(sheet string, g gaps) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		shown, shownErr := b.Rows(sheet)
		held, heldErr := b.Rows(sheet)
		if shownErr != nil || heldErr != nil {
			yield(Row{}, errDamaged)
			return
		}
		for number := 1; shown.Next() && held.Next(); number++ {
			row, err := readRow(number, shown, held, g)
			if !yield(row, err) || err != nil {
				return
			}
		}
		if shown.Error() != nil {
			yield(Row{}, errDamaged)
		}
	}
}

func readRow(number int, shown, held *excelize.Rows, g gaps) (Row, error) {
	isHidden := shown.GetRowOpts().Hidden
	cells, err := shown.Columns()
	if err != nil {
		return Row{}, errDamaged
	}
	values, err := held.Columns(excelize.Options{RawCellValue: true})
	if err != nil {
		return Row{}, errDamaged
	}
	if len(values) > maxColumns {
		return Row{}, fault.New(fault.TooLarge, "Row %d has more than %d columns.", number, maxColumns)
	}
	cells = append(cells, make([]string, max(0, len(values)-len(cells)))...)
	for i, value := range values {
		cells[i] = cmp.Or(cells[i], value) // a format may hide it
		if standIn := g.standIns[cellRange{column: i, first: number, last: number}]; standIn != "" {
			cells[i] = standIn
			values[i] = standIn
		}
	}
	row := newRow(number, cells)
	row.IsHidden = isHidden && len(row.Cells) > 0
	for i, value := range values[:min(len(values), len(row.Cells))] {
		row.values = append(row.values, numberText(value, row.Cells[i]))
	}
	return row, nil
}

// dateLike matches a date or a time, which is what a spreadsheet makes of 1-2 or 4/8, and holds as a count of days.
var dateLike = regexp.MustCompile(`\d[-/:][\d\pL]|\pL{3}[-/]\d|^\d\d?\. ?(\d\d?\.\d{2}(\d{2})?$|\pL)`)

// numberText returns the 15 digits of a number that a spreadsheet works with, or "" for a cell that holds no number.
func numberText(held, shown string) string {
	const digits = 15
	number, err := strconv.ParseFloat(held, 64)
	if err != nil || held == shown || shown == "TRUE" || shown == "FALSE" || dateLike.MatchString(shown) {
		return ""
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', digits, 64), 64) // it has just been written
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
