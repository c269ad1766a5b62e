package portal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

type crumb struct{ label, to string }

func toneOf(status string) string {
	switch status {
	case "ready", "succeeded", "clean", "done", "available", "finished", "active", "new", "current":
		return "good"
	case "provisioning", "updating", "destroying", "queued", "planning", "applying", "waiting", "preparing", "previewing", "running", "begun":
		return "busy"
	case "awaiting_approval", "drifted", "deprecated", "stopped", "draining", "low_disk", "changed", "destructive", "previewed", "warn", "approve", "late", "differs":
		return "warn"
	case "failed", "interrupted", "invalid", "deny", "done_with_failures":
		return "bad"
	default:
		return "plain"
	}
}

// words turns awaiting_approval into "Awaiting approval".
func words(name string) string { return capital(strings.ReplaceAll(name, "_", " ")) }

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence makes one of a fault's message, which is worded to follow a field's name.
func sentence(message string) string {
	if message != capital(message) {
		message = "This " + message
	}
	if !strings.ContainsAny(message[len(message)-1:], ".?!") {
		message += "."
	}
	return message
}

func person(subject string) string { return strings.TrimPrefix(subject, "user:") }

func requester(run stack.Run) string { return person(cmp.Or(run.RequestedFor, run.RequestedBy)) }

func titleOf(run stack.Run) string {
	title := map[lifecycle.Action]string{lifecycle.Create: "order", lifecycle.Drift: "drift check"}[run.Action]
	if run.Operation != "" {
		title = "operation " + run.Operation
	}
	if run.MovesTo != "" {
		title = "move to " + run.MovesTo
	}
	title = cmp.Or(title, string(run.Action))
	if run.Preview {
		title += " preview"
	}
	if run.RootID != "" {
		title = "part of the " + title
	}
	return capital(title)
}

func ago(t time.Time) string {
	format, d := "%s ago", time.Since(t)
	if d < 0 {
		format, d = "in %s", -d
	}
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf(format, "a moment")
	case d < 90*time.Minute:
		return fmt.Sprintf(format, several(int(d.Round(time.Minute)/time.Minute), "minute"))
	case d < 2*day:
		return fmt.Sprintf(format, several(int(d.Round(time.Hour)/time.Hour), "hour"))
	default:
		return fmt.Sprintf(format, several(int(d.Round(day)/day), "day"))
	}
}

func several(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// plain returns a value as a person would paste it: a string as it is, and anything else as JSON.
func plain(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return literal(value)
}

// literal returns JSON without the escapes that are only for HTML's sake.
func literal(value json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	if encoder.SetEscapeHTML(false); len(value) > 60 {
		encoder.SetIndent("", "  ")
	}
	_ = encoder.Encode(decoded) // it is made of JSON's own parts
	return strings.TrimSpace(text.String())
}

var (
	fieldPath  = regexp.MustCompile(`^(?:[a-z_]+(?:\[\d+\])?\.)*([a-z_]+)(?:\[\d+\])?$`)
	namedKinds = map[string]string{
		"inputs": "The input", "labels": "The label", "variables": "The variable", "env": "The environment variable",
		"dependencies": "The dependency", "item_versions": "The pin of", "manifest": "The fixed input", "component": "The component",
	}
)

// fieldName words the path of a fault. A place in a file is left as it is.
func fieldName(path string) string {
	kind, name, _ := strings.Cut(path, ".")
	if namedKinds[kind] != "" && name != "" {
		return namedKinds[kind] + " " + strings.TrimSuffix(name, ".value")
	}
	if match := fieldPath.FindStringSubmatch(path); match != nil && !strings.HasSuffix(path, ".tf") && !strings.HasSuffix(path, ".hcl") {
		return words(match[1])
	}
	return path
}
