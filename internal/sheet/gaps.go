package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// gaps are the cells of a sheet that do not read as what they are. A blank would take its input's default unseen.
type gaps struct {
	standIns map[cellRange]string // for formulas with no value, and for numbers with more digits than a spreadsheet keeps
	merged   []cellRange
}

// A cellRange is some rows of one column. Rows count from 1, and columns from 0.
type cellRange struct{ column, first, last int }

func findGaps(file []byte, sheet string) (g gaps, err error) {
	parts, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return g, err
	}
	name, err := partOf(parts, sheet)
	if err != nil {
		return g, err
	}
	part, err := parts.Open(name)
	if err != nil {
		return g, err
	}
	defer part.Close()
	g.standIns = map[cellRange]string{}
	decoder := xml.NewDecoder(part)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return g, nil
		}
		if err != nil {
			return g, err
		}
		element, isStart := token.(xml.StartElement)
		if !isStart || element.Name.Local != "c" && element.Name.Local != "mergeCell" {
			continue
		}
		var e sheetElement
		if err := decoder.DecodeElement(&e, &element); err != nil {
			return g, err
		}
		g.note(e)
	}
}

// A sheetElement is a cell, or a range of merged cells.
type sheetElement struct {
	Cell    string  `xml:"r,attr"`
	Type    string  `xml:"t,attr"`
	Formula *string `xml:"f"`
	Value   *string `xml:"v"`
	Merged  string  `xml:"ref,attr"`
}

func (g *gaps) note(e sheetElement) {
	const maxNoted, firstInexact = 50_000, 1e15
	hasValue := e.Value != nil && (*e.Value != "" || e.Type == "str")
	if e.Formula != nil && !hasValue {
		g.standIns[rangeOf(e.Cell, e.Cell)] = notCalculated
	}
	if hasValue && (e.Type == "" || e.Type == "n") {
		number, _ := strconv.ParseFloat(*e.Value, 64) // anything else is 0
		if math.Abs(number) >= firstInexact {
			g.standIns[rangeOf(e.Cell, e.Cell)] = strconv.FormatFloat(number, 'E', 5, 64)
		}
	}
	if from, to, isRange := strings.Cut(e.Merged, ":"); isRange && len(g.merged) < maxNoted {
		g.merged = append(g.merged, rangeOf(from, to))
	}
}

// rangeOf returns a range of no rows for names that are not those of cells.
func rangeOf(from, to string) cellRange {
	column, first, _ := excelize.CellNameToCoordinates(from)
	_, last, _ := excelize.CellNameToCoordinates(to)
	return cellRange{column: column - 1, first: first, last: last}
}

// partOf returns the file within the workbook that has a sheet.
func partOf(parts fs.FS, sheet string) (string, error) {
	var book struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	if err := errors.Join(readPart(parts, "xl/workbook.xml", &book), readPart(parts, "xl/_rels/workbook.xml.rels", &links)); err != nil {
		return "", err
	}
	for _, listed := range book.Sheets {
		for _, link := range links.Relationship {
			if listed.Name == sheet && listed.ID == link.ID {
				return path.Join("xl", strings.TrimPrefix(link.Target, "/xl/")), nil
			}
		}
	}
	return "", fs.ErrNotExist
}

func readPart[T any](parts fs.FS, name string, into *T) error {
	content, err := fs.ReadFile(parts, name)
	if err != nil {
		return err
	}
	return xml.Unmarshal(content, into)
}

// spreadMerged gives each row of merged cells what they show.
func (g gaps) spreadMerged(rows []Row) {
	for _, at := range g.merged {
		spanned := at.within(rows)
		for i := 1; i < len(spanned) && spanned[0].Number == at.first; i++ {
			spanned[i].Cells[at.column] = spanned[0].Cells[at.column]
			spanned[i].values = append(spanned[i].values, make([]string, len(spanned[i].Cells)-len(spanned[i].values))...)
			spanned[i].values[at.column] = spanned[0].Value(at.column)
		}
	}
}

func (r cellRange) within(rows []Row) []Row {
	if r.column < 0 || r.column >= len(rows[0].Cells) || r.last < r.first {
		return nil
	}
	byNumber := func(row Row, number int) int { return row.Number - number }
	from, _ := slices.BinarySearchFunc(rows, r.first, byNumber)
	to, _ := slices.BinarySearchFunc(rows, r.last+1, byNumber)
	return rows[from:to]
}
