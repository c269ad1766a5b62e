package sheet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/stackyard/stackyard/internal/testenv"
)

func isHeading(text string) bool { return text == "host" || text == "cpus" }

func TestStrayCharactersAreRead(t *testing.T) {
	table, err := Read([]byte("ho\u00adst,note\n\u200bweb01\ufe0f\ufeff,a 19\" rack\n\"a \"\"b\"\"\",می\u200cخواهم\nc,2\" by 4\"\n"), "", isHeading)
	testenv.Must(t, err)
	testenv.Equal(t, "first row", table.Rows[0].Cells, []string{"web01", `a 19" rack`})
	testenv.Equal(t, "second row", table.Rows[1].Cells, []string{`a "b"`, "می\u200cخواهم"})
	testenv.Equal(t, "third row", table.Rows[2].Cells, []string{"c", `2" by 4"`})

	_, err = Read([]byte("host,note\na,\"never closed\nb,c\n"), "", isHeading)
	testenv.Contains(t, fmt.Sprint(err), "Row 2 has a quote that is not closed")
}

func TestWhatStandsInForAValueIsAFault(t *testing.T) {
	for _, cell := range []string{"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#WERT!", "#¡VALOR!", "#Н/Д", "#ЗНАЧ!", "Err:502", "###", "#Δ/Υ", "#NENÍ_K_DISPOZICI", "1.23457e+11", "1.23457E+11", "1,2E+15"} {
		testenv.Equal(t, cell+" is a fault", Fault(cell, false) != "" && Fault(cell, true) != "", true)
	}
	for _, cell := range []string{"#FF0000", "#ops", "#1", "N/A", "1e5", "5E10", "#"} {
		testenv.Equal(t, cell+" is a fault", Fault(cell, false), "")
	}
	testenv.Equal(t, "a million as a number", Fault("1E+06", true), "")
}

func TestOnlyARowThatStandsOutIsATotal(t *testing.T) {
	for rows, want := range map[string]string{
		"web07,4|web08,8|Total,12":                       "00T",
		"web07,4|web08,8|Total (2 servers),12":           "00T",
		"web07,4,8|web08,8,16|Total servers,12,12":       "00T",
		"web07,4|web08,8|,12":                            "00T",
		"web07,4,prod|web08,8,dev|Jumla,12":              "00T",
		"WEB07,4|WEB08,8|WEB09,1|Jumla,13":               "000T",
		"web07,4|web08,8|web09,1|ჯამი,13":                "000T",
		"web07,4|summe,4":                                "0T",
		`a,"1,5"|b,"2,25"|Gesamt,"3,75"`:                 "00T",
		"a,1.125|b,2.5|Sum,3.625":                        "00T",
		`a,900|b,800|Total,"1,700"`:                      "00T",
		"a,1|b,2|Subtotal,3|c,4|d,5|Subtotal,9|Total,12": "00T00TT",
		"web07,4|web08,8|Total,13|Average,6":             "00??",
		"web07,4|web08,4|Bastion,8":                      "00?",
		"web07,4|web08,8|Prepared by the shop team":      "00?",
		"web07,4|web08,8|web09":                          "000",
		"web07,4|web08,4|web09,8":                        "000",
		"web07,4|web08,4|web09,8,total":                  "000",
		"web07,4,prod|web08,4,prod|DB,8,prod":            "000",
		"db1,4|db2,4|cache,8":                            "000",
		"Alpha,1|Beta,2|Gamma,3":                         "000",
		"web07,4,1|web08,4,1|Gateway,8,5":                "000",
		"total,1|a,1":                                    "00",
	} {
		table, err := Read([]byte("host,cpus,disks\n"+strings.ReplaceAll(rows, "|", "\n")), "", isHeading)
		testenv.Must(t, err)
		var got string
		for _, kind := range table.Kinds() {
			got += map[Kind]string{Ordinary: "0", Total: "T", Doubtful: "?"}[kind]
		}
		testenv.Equal(t, rows, got, want)
	}
}

func workbookOf(t *testing.T, fill func(book *excelize.File) []error) []byte {
	book := excelize.NewFile()
	defer book.Close()
	for _, err := range fill(book) {
		testenv.Must(t, err)
	}
	file, err := book.WriteToBuffer()
	testenv.Must(t, err)
	return file.Bytes()
}

func TestWorkbookGivesWhatACellShowsAndWhatItHolds(t *testing.T) {
	file := workbookOf(t, func(book *excelize.File) []error {
		padded, paddedErr := book.NewStyle(&excelize.Style{CustomNumFmt: new("0000")})
		grouped, groupedErr := book.NewStyle(&excelize.Style{NumFmt: 4})
		return []error{
			paddedErr, groupedErr,
			book.SetCellStr("Sheet1", "A1", "Our servers"),
			book.SetSheetRow("Sheet1", "A3", &[]any{"host", "cpus", "site", "note"}),
			book.SetSheetRow("Sheet1", "A4", &[]any{42, 1024, "Berlin"}),
			book.SetSheetRow("Sheet1", "A6", &[]any{"b", 0.1 + 0.2}),
			book.SetCellStyle("Sheet1", "A4", "A4", padded),
			book.SetCellStyle("Sheet1", "B4", "B4", grouped),
			book.MergeCell("Sheet1", "C4", "C6"),
			book.SetCellFormula("Sheet1", "D6", "A6"),
			book.SetCellFormula("Sheet1", "A7", "A6"),
			book.SetSheetRow("Sheet1", "A8", &[]any{1.23456789012345e18, time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)}),
			book.SetRowVisible("Sheet1", 8, false),
		}
	})
	table, err := Read(file, "", isHeading)
	testenv.Must(t, err)
	testenv.Equal(t, "first row", table.Rows[0].Cells, []string{"0042", "1,024.00", "Berlin", ""})
	testenv.Equal(t, "its number", table.Rows[0].Value(1), "1024")
	testenv.Equal(t, "second row", table.Rows[1].Cells, []string{"b", "0.3", "Berlin", notCalculated})
	testenv.Equal(t, "its place", table.Rows[1].Number, 6)

	testenv.Equal(t, "a row of formulas", table.Rows[2].Cells[0], notCalculated)
	testenv.Contains(t, Fault(table.Rows[3].Cells[0], false), "digits are lost")
	testenv.Equal(t, "a date as a number", table.Rows[3].Value(1), table.Rows[3].Cells[1])
	testenv.Equal(t, "hidden rows", []bool{table.Rows[1].IsHidden, table.Rows[2].IsHidden, table.Rows[3].IsHidden}, []bool{false, false, true})

	for length := 4; length < len(file); length += 97 {
		_, err := Read(file[:length], "", isHeading)
		testenv.Contains(t, fmt.Sprint(err), "damaged")
	}
}

func TestOneOfSeveralSheetsMustBeChosen(t *testing.T) {
	file := workbookOf(t, func(book *excelize.File) (errs []error) {
		for _, site := range []string{"Berlin", "Oslo"} {
			_, err := book.NewSheet(site)
			errs = append(errs, err, book.SetSheetRow(site, "A1", &[]string{"host", "cpus"}), book.SetCellStr(site, "A2", site))
		}
		return errs
	})
	_, err := Read(file, "", isHeading)
	testenv.Contains(t, fmt.Sprint(err), "Several sheets", "Berlin", "Oslo")
	_, err = Read(file, "Paris", isHeading)
	testenv.Contains(t, fmt.Sprint(err), `no sheet "Paris"`, "Oslo")
	table, err := Read(file, "oslo", isHeading)
	testenv.Must(t, err)
	testenv.Equal(t, "row", table.Rows[0].Cells, []string{"Oslo", ""})
}
