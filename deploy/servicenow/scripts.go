// Package servicenow holds the scripts that run on a ServiceNow instance. docs/servicenow.md says how they get there.
package servicenow

import "embed"

//go:embed *.js
var scripts embed.FS

// Script returns one of the files, by its name without ".js".
func Script(name string) string {
	text, err := scripts.ReadFile(name + ".js")
	if err != nil {
		panic(err)
	}
	return string(text)
}
