package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
)

// dropStates notes what it drops. A state that was left in the folder must never become a stack's, or reach whoever exports one.
func (p *Publication) dropStates(root module.Root) {
	for _, name := range root.Files.Paths() {
		if api.IsStateFile(name, func() []byte { return root.Files[name].Data }) {
			delete(root.Files, name)
			p.leftOut.States = append(p.leftOut.States, name)
		}
	}
}

// dropIgnored follows the ignore file at the top, as HCP Terraform does. It also follows the root module's own,
// so that naming a folder with subdir publishes nothing that publishing that folder would not.
func (p *Publication) dropIgnored(root module.Root) error {
	for _, dir := range slices.Compact([]string{root.Dir, "."}) {
		target, _ := root.Files.Resolve(path.Join(dir, api.IgnoreFile)) // a broken link leads to no rules
		rules, err := api.ParseIgnoreRules(root.Files[target].Data)
		if err != nil {
			return fault.New(fault.Invalid, "Could not work out which files to ignore: %v.", err)
		}
		for _, name := range root.Files.Paths() {
			within, isWithin := strings.CutPrefix(name, strings.TrimPrefix(dir+"/", "./"))
			if isWithin && rules.Ignores(within) {
				delete(root.Files, name)
				p.leftOut.Ignored = append(p.leftOut.Ignored, name)
			}
		}
	}
	return nil
}

// Warnings returns what Inspect has to say of a module that it accepts.
func (p *Publication) Warnings() []string { return append(p.leftOut.Warnings(), p.notes...) }
