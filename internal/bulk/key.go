package bulk

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/sheet"
)

// A row's key names its stack. If it differs at the next sending, the row is ordered twice.

// findKey returns the column of this heading, or of the same input under another.
func findKey(headings []string, key string, schema *module.Schema) int {
	return slices.IndexFunc(headings, func(heading string) bool {
		input := schema.FormInput(heading)
		return isNamed(heading, key) || input != "" && input == schema.FormInput(key)
	})
}

var (
	nameLike   = regexp.MustCompile(`(?i)(name|(^|[^a-z])(host|id|key|fqdn|slug))$`)
	remarkLike = regexp.MustCompile(`(?i)(^|[^a-z])(notes?|comments?|remarks?|description|desc|memo|reason|purpose|status|date|` +
		`notiz|bemerkung|kommentar|beschreibung|commentaire|remarque|notas?|comentarios?)$`)
)

// doubtKey says why a column that nobody has named is not taken for the key, or returns "".
func doubtKey(t sheet.Table, column int, schema *module.Schema) string {
	heading := t.Headings[column]
	in := schema.Input(schema.FormInput(heading))
	isName := nameLike.MatchString(heading)
	hasSpace := func(row sheet.Row) bool { return strings.ContainsFunc(row.Cells[column], unicode.IsSpace) }
	switch {
	case countsRows(t.Rows, column):
		return "counts the rows, which changes when one is added or they are sorted"
	case isName:
		return ""
	case remarkLike.MatchString(heading), slices.ContainsFunc(t.Rows, hasSpace):
		return "reads as a remark, which may be reworded"
	case in != nil && in.Type != cty.String && in.Type != cty.DynamicPseudoType:
		return "is a setting, which may be changed"
	}
	for _, other := range t.Headings {
		rival := schema.Input(schema.FormInput(other))
		if rival == nil || rival == in || rival.Secret() {
			continue
		}
		isOutranked := in != nil && !in.Required && rival.Required && rival.Type == cty.String
		if nameLike.MatchString(other) || isOutranked {
			return fmt.Sprintf("is no likelier than %.80q to tell the rows apart", other)
		}
	}
	return ""
}

func countsRows(rows []sheet.Row, column int) bool {
	for i, row := range rows {
		if row.Cells[column] != strconv.Itoa(i+1) {
			return false
		}
	}
	return len(rows) > 1
}
