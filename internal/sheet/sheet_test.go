package sheet

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestTableIsTheSameHoweverItWasSaved(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`[a-z0-9ü]([a-z ,;|"\t\n]{0,6}[a-z])?`)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 4).Draw(t, "rows")
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		above := rapid.SliceOfN(rapid.SampledFrom([][]string{{"A title, with a comma"}, {"", ""}, {""}}), 0, 3).Draw(t, "above")
		testenv.Must(t, w.WriteAll(slices.Concat(above, [][]string{{"Name", "Size ", ""}}, rows, [][]string{{"", "", ""}})))
		saved, err := rapid.SampledFrom([]encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}).Draw(t, "encoding").NewEncoder().Bytes(file.Bytes())
		testenv.Must(t, err)

		table, err := Read(saved, "", func(heading string) bool { return heading == "Name" || heading == "Size" })
		testenv.Must(t, err)
		testenv.Equal(t, "headings", table.Headings, []string{"Name", "Size"})
		testenv.Equal(t, "rows", len(table.Rows), len(rows))
		for i, row := range table.Rows {
			testenv.Equal(t, "row", row, Row{Number: len(above) + 2 + i, Cells: rows[i]})
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add([]byte("\ufeffsep=;\r\nServers\r\nname;size\r\n\"a;b\";1\r\n;\r\n"))
	f.Add([]byte("name\tsize\na\t1"))
	f.Fuzz(func(t *testing.T, file []byte) {
		table, err := Read(file, "", func(heading string) bool { return heading == "name" })
		for i := 0; i < len(table.Rows) && err == nil; i++ {
			testenv.Equal(t, "cells in a row", len(table.Rows[i].Cells), len(table.Headings))
		}
	})
}
