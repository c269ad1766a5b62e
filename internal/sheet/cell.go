package sheet

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// clean drops the space around a cell, and the invisible characters that pasting leaves in it.
// A joiner stays between two characters that are not ASCII, where Persian and emoji need it.
func clean(cell string) string {
	cell = norm.NFC.String(cell) // as the engines read text
	if !strings.ContainsFunc(cell, isInvisible) {
		return strings.TrimSpace(cell)
	}
	runes := []rune(cell)
	var kept []rune
	for i, r := range runes {
		isJoiner := r == '\u200c' || r == '\u200d'
		isWithinScript := 0 < i && i < len(runes)-1 && isScript(runes[i-1]) && isScript(runes[i+1])
		isVariant := unicode.Is(unicode.Variation_Selector, r) && i > 0 && isScript(runes[i-1])
		if !isInvisible(r) || isJoiner && isWithinScript || isVariant {
			kept = append(kept, r)
		}
	}
	return strings.TrimSpace(string(kept))
}

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func isScript(r rune) bool {
	return r > unicode.MaxASCII && !unicode.Is(unicode.Cf, r) && !unicode.IsSpace(r)
}

// notCalculated stands in for a workbook's formula that has no value.
const notCalculated = "#NOT CALCULATED!"

var (
	// Excel translates its errors, which end in ! or ? but for "not available". LibreOffice numbers some.
	errorValue = regexp.MustCompile(`^(#[¡¿]?\p{Lu}[\p{Lu}\d/_ .]*[!?]|#(\p{Lu}/\p{Lu}|NV|N\.A\.|YOK|PUUTTUU|SAKNAS|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ|GETTING_DATA)|Err:\d{3})$`)
	tooNarrow  = regexp.MustCompile(`^#{3,}$`)
	shortened  = regexp.MustCompile(`^-?\d([.,]\d+)?[Ee]\+(\d{2,3})$`)
)

// Fault says why a cell is what a spreadsheet shows in the place of a value, or returns "". It does not quote the cell.
func Fault(cell string, isNumber bool) string {
	scientific := shortened.FindStringSubmatch(cell)
	switch {
	case cell == notCalculated:
		return "is a formula with no value; open the file in a spreadsheet program, and save it"
	case errorValue.MatchString(cell):
		return "is a formula's error, such as #N/A or #REF!, and no value; mend the formula"
	case tooNarrow.MatchString(cell):
		return "is what a spreadsheet shows for a column that is too narrow; widen it, and save the file again"
	case scientific != nil && (!isNumber || scientific[2] >= "11" && scientific[1] != ""):
		return "is a long number that the spreadsheet has shortened to scientific notation, so its digits are lost; " +
			"format the column as text, and type the value again"
	default:
		return ""
	}
}
