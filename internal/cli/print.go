package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/stackyard/stackyard/api"
)

var (
	unstyled = lipgloss.NewStyle()
	good     = unstyled.Foreground(lipgloss.Green)
	notable  = unstyled.Foreground(lipgloss.Yellow)
	bad      = unstyled.Foreground(lipgloss.Red)
	faint    = unstyled.Faint(true)
)

// say prints a line of progress or advice, in colour where the terminal has it.
func (s *session) say(style lipgloss.Style, format string, args ...any) {
	for line := range strings.SplitSeq(plain(fmt.Sprintf(format, args...)), "\n") {
		_, _ = lipgloss.Fprintln(s.notes, style.Render(line))
	}
}

// plain keeps other people's text from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '\uFFFD'
		}
		return r
	}, text)
}

// table prints rows in columns.
func (s *session) table(rows ...[]string) {
	w := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.TrimRight(plain(strings.Join(row, "\t")), "\t"))
	}
	w.Flush()
}

// list fetches every page, and prints the items as a table, or as JSON in the shape of the API's lists.
func list[T any](s *session, none, headings string, page func(cursor *string) ([]T, string, error), row func(T) []string) error {
	items := []T{}
	for next := ""; ; {
		more, cursor, err := page(optional(next))
		if err != nil {
			return err
		}
		if items, next = append(items, more...), cursor; next == "" || len(more) == 0 {
			break
		}
	}
	if s.csv {
		return api.WriteCSV(s.out, reflect.ValueOf(items))
	}
	return s.result(map[string][]T{"items": items}, func() {
		if len(items) == 0 {
			s.say(unstyled, "%s", none)
			return
		}
		rows := [][]string{strings.Fields(headings)}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		s.table(rows...)
	})
}

// whole gives list the items of a list that has no pages.
func whole[T any](items []T) func(*string) ([]T, string, error) {
	return func(*string) ([]T, string, error) { return items, "", nil }
}

// pairs reads as "env=prod, team=data".
func pairs(values map[string]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name+"="+values[name])
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// showValues prints a heading and, under it, values by name.
func (s *session) showValues(heading string, values api.Values) {
	if len(values) > 0 {
		fmt.Fprintf(s.out, "\n%s:\n", heading)
		s.showAssignments("  ", values)
	}
}

func (s *session) showAssignments(indent string, values api.Values) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text := "(sensitive)"
		if value := values[name].Value; value != nil {
			text = literal(value)
		}
		if values[name].File && values[name].Value != nil {
			text = fmt.Sprintf("%.40s…", text)
		}
		if reference := values[name].Vault; reference != "" {
			text = "from Vault: " + reference
		}
		if values[name].File {
			text += " (file)"
		}
		if values[name].Enforced {
			text += " (enforced)"
		}
		rows = append(rows, []string{indent + name, "= " + text})
	}
	s.table(rows...)
}

// literal writes a JSON value on one line, without the escapes that only HTML needs.
func literal(value json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return "null"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // it came from JSON
	return strings.TrimSpace(text.String())
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

// width returns the width of the terminal that w writes to, or 0 if it is none.
func width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd()))
	return columns
}
