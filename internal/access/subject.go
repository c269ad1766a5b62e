package access

import (
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
)

// ReadSubject returns user:NAME, group:NAME or token:NAME as it is stored, without the spaces and capitals that people type around a name.
func ReadSubject(path, text string, faults *fault.Fields) string {
	kind, name, _ := strings.Cut(text, ":")
	kind = strings.ToLower(strings.TrimSpace(kind))
	name = strings.TrimSpace(name)
	faults.CheckLabel(path, name, MaxName)
	if name == "" || kind != "user" && kind != "group" && kind != "token" {
		faults.Add(path, "must be user:NAME, group:NAME or token:NAME")
	}
	return kind + ":" + name
}
