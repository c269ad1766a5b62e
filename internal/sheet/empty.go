package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// MediaType is that of a workbook.
const MediaType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

// A Column is one of a sheet to fill in.
type Column struct {
	Heading  string
	Help     string
	Choices  []string
	IsNumber bool // any other is formatted as text, which keeps 0042 and long numbers as they are typed
}

// Empty returns a workbook that has these headings and no rows.
func Empty(columns []Column) ([]byte, error) {
	const textFormat = 49
	book := excelize.NewFile()
	defer book.Close()
	sheet := book.GetSheetName(0)
	text, textErr := book.NewStyle(&excelize.Style{NumFmt: textFormat})
	bold, boldErr := book.NewStyle(&excelize.Style{NumFmt: textFormat, Font: &excelize.Font{Bold: true}})
	errs := []error{textErr, boldErr}
	for i, column := range columns[:min(len(columns), maxColumns)] {
		letter, _ := excelize.ColumnNumberToName(i + 1) // there are many more than maxColumns
		if !column.IsNumber {
			errs = append(errs, book.SetColStyle(sheet, letter, text))
		}
		errs = append(errs,
			book.SetColWidth(sheet, letter, letter, float64(min(max(len(column.Heading)+4, 16), 60))),
			book.SetCellStr(sheet, letter+"1", column.Heading),
			book.SetCellStyle(sheet, letter+"1", letter+"1", bold),
			book.AddDataValidation(sheet, column.guidance(letter)))
	}
	errs = append(errs, book.SetPanes(sheet, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
	file, err := book.WriteToBuffer()
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, fmt.Errorf("write the workbook: %w", err)
	}
	return file.Bytes(), nil
}

// guidance shows the help beside the cell, and offers the choices if Excel can hold them as plain text.
func (c Column) guidance(letter string) *excelize.DataValidation {
	guidance := excelize.NewDataValidation(true)
	guidance.Sqref = fmt.Sprintf("%s2:%[1]s%d", letter, MaxRows+1)
	guidance.SetInput(fmt.Sprintf("%.32s", c.Heading), fmt.Sprintf("%.250s", c.Help))
	isUnfit := func(choice string) bool {
		return strings.ContainsAny(choice, ",=\"") || strings.IndexAny(choice, "+-@") == 0
	}
	if len(c.Choices) > 0 && !slices.ContainsFunc(c.Choices, isUnfit) {
		_ = guidance.SetDropList(c.Choices) // a list that is too long is left out
	}
	return guidance
}
