package sheet

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"
)

// A Kind is what a row is to the rows above it.
type Kind int

// The kinds.
const (
	Ordinary Kind = iota
	Total         // it sums them
	Doubtful      // it is labelled as their total, and is not their sum
)

// totalLabel has the word for a total in common languages. A row in any other is known by how it differs from its neighbours.
var totalLabel = regexp.MustCompile(`(?i)^((grand|sub)[ -]?)?(total(s|e|t|es|aal| général| general| geral)?|totaal|sum(m[ae]|a)?|somm[ae]|soma|` +
	`(gesamt|zwischen)(summe|ergebnis)?|insgesamt|ergebnis|razem|celkem|spolu|összesen|yhteensä|toplam|i alt|ukupno|jumlah|tổng( cộng)?|` +
	`итого|всего|разом|σύνολο|合计|总计|小计|合計|総計|小計|總計|합계|총계|รวม|المجموع|الإجمالي|סה"כ|कुल|Σ|∑)\s*[:：]?$`)

// Kinds returns the kind of each row.
//
// A sum alone makes no total, since a server may well have as many CPUs as the two before it. The row must also be labelled as one,
// lack what all others have, or have a text unlike any above it.
func (t Table) Kinds() []Kind {
	kinds := make([]Kind, len(t.Rows))
	all := newTally(len(t.Headings))
	section := newTally(len(t.Headings)) // since the last total
	for i, row := range t.Rows {
		isLabelled := false
		for column, cell := range row.Cells {
			isLabelled = isLabelled || totalLabel.MatchString(cell) && !all.columns[column].isLabel
		}
		switch {
		case section.isSummedBy(row, isLabelled), all.isSummedBy(row, isLabelled):
			kinds[i] = Total
			section = newTally(len(t.Headings))
		case isLabelled && i == len(t.Rows)-1 && all.rows > 0 && totalLabel.MatchString(firstText(row)):
			kinds[i] = Doubtful
		default:
			all.add(row)
			section.add(row)
		}
	}
	return kinds
}

func firstText(row Row) string {
	for _, cell := range row.Cells {
		if cell != "" {
			return cell
		}
	}
	return ""
}

// A tally is what some ordinary rows come to.
type tally struct {
	rows    int
	columns []columnTally
}

type columnTally struct {
	sum     big.Rat
	numbers int
	filled  int
	looks   map[look]bool
	isLabel bool // an ordinary row has a word for a total here, which is then a value like any other
}

// A look is how a text is written, whatever it says.
type look struct {
	beginsWithCapital, isASCII, hasSpace, endsWithColon bool
}

func lookOf(text string) look {
	return look{
		beginsWithCapital: strings.IndexFunc(text, unicode.IsUpper) == 0,
		isASCII:           !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }),
		hasSpace:          strings.ContainsFunc(text, unicode.IsSpace),
		endsWithColon:     strings.HasSuffix(text, ":"),
	}
}

func newTally(columns int) *tally { return &tally{columns: make([]columnTally, columns)} }

func (t *tally) add(row Row) {
	t.rows++
	for i, cell := range row.Cells {
		if cell == "" {
			continue
		}
		column := &t.columns[i]
		column.filled++
		if number := numberOf(row.Value(i)); number != nil {
			column.sum.Add(&column.sum, number)
			column.numbers++
			continue
		}
		if column.looks == nil {
			column.looks = map[look]bool{}
		}
		column.looks[lookOf(cell)] = true
		column.isLabel = column.isLabel || totalLabel.MatchString(cell)
	}
}

func (t *tally) isSummedBy(row Row, isLabelled bool) bool {
	sums, others := 0, 0
	standsOut := false
	for i, cell := range row.Cells {
		column := &t.columns[i]
		number := numberOf(row.Value(i))
		switch {
		case cell == "":
			standsOut = standsOut || column.filled == t.rows && column.numbers == 0 && i == t.firstTextColumn()
		case number == nil:
			isUnlike := !column.looks[lookOf(cell)] && !strings.ContainsFunc(cell, unicode.IsDigit)
			standsOut = standsOut || isUnlike && cell == firstText(row)
		case number.Sign() != 0 && number.Cmp(&column.sum) == 0 && (isLabelled || column.numbers > 1):
			sums++
		case number.Sign() != 0 || column.sum.Sign() != 0:
			others++
		}
	}
	return sums > 0 && (isLabelled || others == 0 && standsOut)
}

func (t *tally) firstTextColumn() int {
	for i := range t.columns {
		if t.columns[i].looks != nil {
			return i
		}
	}
	return -1
}

var (
	plainNumber   = regexp.MustCompile(`^-?\d{1,30}([.,]\d{1,30})?$`)
	groupedNumber = regexp.MustCompile(`^-?\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){1,9}$`)
)

// numberOf returns nil for a cell that is no number.
func numberOf(cell string) *big.Rat {
	if groupedNumber.MatchString(cell) {
		cell = strings.NewReplacer(",", "", ".", "", "'", "", " ", "", "\u00a0", "", "\u202f", "").Replace(cell)
	}
	if !plainNumber.MatchString(cell) {
		return nil
	}
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(cell, ",", "."), ".")
	number, _ := new(big.Rat).SetString(whole + "." + fraction + "0")
	return number
}
