package fault

import (
	"strings"
	"unicode"
)

// Sentence makes one line, fit for a text column or a ticket, of words that came from elsewhere.
// Of a long text it keeps the start and the end, where the cause usually is.
func Sentence(text string) string {
	const head, tail = 700, 500
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > head+tail {
		return string(line[:head]) + " […] " + string(line[len(line)-tail:])
	}
	return string(line)
}
