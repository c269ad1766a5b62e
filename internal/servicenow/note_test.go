package servicenow

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNoLineBecomesMarkupOrSeveralLines(t *testing.T) {
	pieces := []string{"[", "/", "code", "CODE", "]", "<", "b", ">", "@", "$", "{", " ", "\n", "\r", "\t"}
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		lines := make([]string, 1+r.IntN(3))
		for i := range lines {
			for range r.IntN(10) {
				lines[i] += pieces[r.IntN(len(pieces))]
			}
		}
		text := plainText(lines)
		for _, sign := range []string{"[code", "[/code", "[ code", "<b", "</", "@[", "${", "\r"} {
			if strings.Contains(strings.ToLower(text), sign) || strings.Count(text, "\n") != len(lines)-1 {
				t.Fatalf("%q became %q", lines, text)
			}
		}
	}
}

func TestOrdinaryTextIsLeftAsItIs(t *testing.T) {
	const line = `  create component.vm["a"].local_file.this: 2 < 3, ann@example.com, $5`
	if got := plainText([]string{line}); got != line {
		t.Errorf("got %q", got)
	}
}
