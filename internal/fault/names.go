package fault

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,62}$`)

// CheckName records a fault unless name can stand in a URL as it is.
func (f *Fields) CheckName(path, name string) {
	if !validName.MatchString(name) {
		f.Add(path, "%.80q is not a valid name: use up to 63 letters, digits and . _ + -, starting with a letter or digit", name)
	}
}

// CheckLabel records a fault unless text is one line of at most limit characters.
func (f *Fields) CheckLabel(path, text string, limit int) {
	switch {
	case utf8.RuneCountInString(text) > limit:
		f.Add(path, "must be at most %d characters", limit)
	case !utf8.ValidString(text), strings.ContainsFunc(text, unicode.IsControl):
		f.Add(path, "must be one line of text, without control characters")
	}
}

// Suggest returns `; did you mean "x"?` if one of the known names is close to name, and otherwise "".
func Suggest(name string, known []string) string {
	const longestTypo = 200
	if len(name) > longestTypo {
		return ""
	}
	best := Nearest(name, known)
	if best == "" || distance(name, best) >= max(3, len(name)/3) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Nearest returns the first of the known names that differs least from name, or "" if there are none.
func Nearest(name string, known []string) string {
	best, least := "", math.MaxInt
	for _, candidate := range known {
		if d := distance(name, candidate); d < least {
			best, least = candidate, d
		}
	}
	return best
}

func distance(a, b string) int {
	return levenshtein.Distance(strings.ToLower(a), strings.ToLower(b), nil)
}
