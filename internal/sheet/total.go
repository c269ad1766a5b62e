package sheet

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Kind is what a row is to the rows above it.
type Kind int

// The kinds.
const (
	Ordinary Kind = iota
	Total         // it sums them
	Doubtful      // it may be a total or a footer, or may be meant as an order
)

// summaryWord has the words for a total, or an average, in common languages. A row in any other is known by how it differs from its neighbours.
var summaryWord = regexp.MustCompile(`(?i)^((grand|sub)?total(s|e|t|es)?|totaal|sum(m[ae]|a)?|somm[ae]|soma|(gesamt|zwischen)(summe|ergebnis)?|` +
	`insgesamt|ergebnis|razem|celkem|spolu|összesen|yhteensä|kokku|kopā|viso|toplam|ialt|ukupno|skupaj|jumlah|tổng|итого|всего|разом|всього|общо|` +
	`σύνολο|合计|总计|小计|合計|総計|小計|總計|합계|총계|รวม|المجموع|الإجمالي|جمع|סה"כ|कुल|Σ|∑|average|mean|durchschnitt|mittelwert|moyenne|promedio)$`)

func hasSummaryWord(label string) bool {
	words := strings.FieldsFunc(label, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":：(),", r) })
	return slices.ContainsFunc(words, summaryWord.MatchString)
}

// Kinds returns the kind of each row.
func (t Table) Kinds() []Kind {
	kinds := make([]Kind, len(t.Rows))
	all := newTally(len(t.Headings))
	section := newTally(len(t.Headings)) // since the last total
	for i, row := range t.Rows {
		kinds[i] = section.judge(row)
		if kinds[i] != Total && section.rows != all.rows {
			kinds[i] = higher(kinds[i], all.judge(row))
		}
		if kinds[i] == Ordinary && i == len(t.Rows)-1 && all.isFooter(row) {
			kinds[i] = Doubtful
		}
		if kinds[i] != Ordinary {
			section = newTally(len(t.Headings))
			continue
		}
		all.add(row)
		section.add(row)
	}
	return kinds
}

// higher returns what counts of two judgements.
func higher(a, b Kind) Kind {
	if a == Total || b == Total {
		return Total
	}
	return max(a, b)
}

// A tally is what some ordinary rows come to.
type tally struct {
	rows    int
	columns []columnTally
}

type columnTally struct {
	sum     amount
	numbers int
	texts   int
	looks   map[look]bool
	isWordy bool // an ordinary row has a word for a total here, which is then a value like any other
}

// A look is how a text is written, whatever it says.
type look struct {
	beginsWithCapital, hasLowerCase, isASCII, hasSpace, endsWithColon bool
}

func lookOf(text string) look {
	return look{
		beginsWithCapital: strings.IndexFunc(text, unicode.IsUpper) == 0,
		hasLowerCase:      strings.ContainsFunc(text, unicode.IsLower),
		isASCII:           !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }),
		hasSpace:          strings.ContainsFunc(text, unicode.IsSpace),
		endsWithColon:     strings.HasSuffix(text, ":"),
	}
}

func newTally(columns int) *tally { return &tally{columns: make([]columnTally, columns)} }

func (t *tally) add(row Row) {
	t.rows++
	for i, cell := range row.Cells {
		column := &t.columns[i]
		if number := amountOf(row.Value(i)); number != nil {
			column.sum.add(number)
			column.numbers++
		} else if cell != "" {
			column.addText(cell)
		}
	}
}

func (c *columnTally) addText(text string) {
	if c.looks == nil {
		c.looks = map[look]bool{}
	}
	c.texts++
	c.looks[lookOf(text)] = true
	c.isWordy = c.isWordy || hasSummaryWord(text)
}

// evidence is how a row compares with a tally.
type evidence struct {
	sums, otherNumbers int
	isLabelled         bool // its first text has a word for a total
	isUnlike           bool // its first text is written as none above it
	lacks, fills       int  // of the further texts that all rows above have
}

func (t *tally) compare(row Row) (e evidence) {
	hasLabel := false
	for i, cell := range row.Cells {
		column := &t.columns[i]
		number := amountOf(row.Value(i))
		switch {
		case number != nil && !number.isZero() && number.equals(&column.sum):
			e.sums++
		case number != nil && !number.isZero():
			e.otherNumbers++
		case cell == "" && column.texts == t.rows:
			e.lacks++
		case cell == "" || number != nil:
		case !hasLabel:
			hasLabel = true
			e.isLabelled = hasSummaryWord(cell) && !column.isWordy
			e.isUnlike = !column.looks[lookOf(cell)]
		case column.texts == t.rows:
			e.fills++
		}
	}
	return e
}

// judge never takes a sum alone for a total, since a server may well have as many CPUs as the two before it.
func (t *tally) judge(row Row) Kind {
	if t.rows == 0 {
		return Ordinary
	}
	e := t.compare(row)
	isSum := e.sums > 0 && e.otherNumbers == 0 && e.fills == 0 && t.rows > 1
	switch {
	case e.isLabelled && e.sums > 0:
		return Total
	case e.isLabelled && e.fills == 0:
		return Doubtful
	case isSum && (e.lacks > 0 || e.isUnlike && t.rows > 2):
		return Total
	case isSum && e.isUnlike:
		return Doubtful
	default:
		return Ordinary
	}
}

// isFooter reports whether a row is one remark, such as who has made the sheet, below rows that all have more.
func (t *tally) isFooter(row Row) bool {
	filled := slices.DeleteFunc(slices.Clone(row.Cells), func(cell string) bool { return cell == "" })
	isFull := func(column columnTally) bool { return column.texts+column.numbers == t.rows }
	full := slices.DeleteFunc(slices.Clone(t.columns), func(column columnTally) bool { return !isFull(column) })
	if t.rows == 0 || len(filled) != 1 || len(full) < 2 {
		return false
	}
	isName := !strings.ContainsFunc(filled[0], unicode.IsSpace) && strings.ContainsFunc(filled[0], unicode.IsLetter)
	return !isName && amountOf(filled[0]) == nil
}
