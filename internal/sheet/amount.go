package sheet

import (
	"math/big"
	"regexp"
	"strings"
)

// An amount is a number in both its readings, since 1,125 or 1.125 may have thousands or decimals.
type amount struct{ grouped, decimal big.Rat }

var (
	plainNumber   = regexp.MustCompile(`^-?\d{1,30}([.,]\d{1,30})?$`)
	groupedNumber = regexp.MustCompile(`^-?\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){1,9}$`)
	separators    = regexp.MustCompile(`[^\d-]`)
)

// amountOf returns nil for a cell that is no number.
func amountOf(cell string) *amount {
	decimal := strings.ReplaceAll(cell, ",", ".")
	grouped := decimal
	if groupedNumber.MatchString(cell) {
		grouped = separators.ReplaceAllString(cell, "")
	}
	if !plainNumber.MatchString(cell) {
		decimal = grouped
	}
	if !plainNumber.MatchString(decimal) {
		return nil
	}
	var a amount
	a.grouped.SetString(withPoint(grouped))
	a.decimal.SetString(withPoint(decimal))
	return &a
}

// withPoint keeps a leading zero from making a number octal.
func withPoint(number string) string {
	if strings.Contains(number, ".") {
		return number
	}
	return number + ".0"
}

func (a *amount) add(other *amount) {
	a.grouped.Add(&a.grouped, &other.grouped)
	a.decimal.Add(&a.decimal, &other.decimal)
}

func (a *amount) equals(other *amount) bool {
	return a.grouped.Cmp(&other.grouped) == 0 || a.decimal.Cmp(&other.decimal) == 0
}

func (a *amount) isZero() bool { return a.decimal.Sign() == 0 }
