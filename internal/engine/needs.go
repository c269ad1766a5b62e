package engine

import (
	"slices"
	"strings"

	semver "github.com/hashicorp/go-version"
)

// Needs are what a version asks of a worker: its engine, and after a semicolon each constraint on that engine's version.
// Empty Needs ask for nothing.
type Needs string

// NeedsOf returns the Needs of a module.
func NeedsOf(name Name, required []string) Needs {
	return Needs(strings.Join(append([]string{string(name)}, required...), ";"))
}

// AreMetBy takes a worker's engines, each as [Binary.String] has it.
func (n Needs) AreMetBy(engines []string) bool {
	parts := strings.Split(string(n), ";")
	return n == "" || slices.ContainsFunc(engines, func(engine string) bool {
		name, text, _ := strings.Cut(engine, " ")
		version, err := semver.NewVersion(text)
		return err == nil && name == parts[0] && !slices.ContainsFunc(parts[1:], Binary{Version: version}.fails)
	})
}

// InWords reads as "terraform >= 1.9, < 2".
func (n Needs) InWords() string {
	return strings.ReplaceAll(strings.Replace(string(n), ";", " ", 1), ";", ", ")
}

// String reads as "tofu 1.11.5".
func (b Binary) String() string { return string(b.Name) + " " + b.Version.String() }
