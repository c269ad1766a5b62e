package fault

import (
	"time"

	"github.com/prometheus/common/model"
)

// ReadDuration sets into from text such as 90m, 36h or 30d, unless text is empty. "never" is 0.
func (f *Fields) ReadDuration(path, text string, into *time.Duration) {
	const longest = 100 * 365 * 24 * time.Hour
	switch parsed, err := model.ParseDuration(text); {
	case text == "":
	case text == "never":
		*into = 0
	case err != nil || time.Duration(parsed)%time.Second != 0 || time.Duration(parsed) > longest:
		f.Add(path, "%.40q is not a length of time: write whole seconds up to 100 years, such as 90m, 36h, 30d or 1w2d, or never", text)
	default:
		*into = time.Duration(parsed)
	}
}

// Duration writes what ReadDuration reads.
func Duration(d time.Duration) string {
	if d == 0 {
		return "never"
	}
	return model.Duration(d).String()
}
