package module

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/seal"
)

// A ProviderArgument is what is known of one argument of a provider block.
type ProviderArgument struct {
	Text        string // its value, if that is known and is a single one
	Fingerprint string // otherwise, a digest that changes when the value may have
	Pending     bool   // only the apply will tell the value
	Computed    bool   // it reads a resource or a data source
}

// ProviderSettings returns the arguments of all provider blocks that are not null. The blocks are keyed as in a plan's provider_config:
// "name", "name.alias" or "module.a:name". Their arguments are keyed by a path such as "assume_role.role_arn".
// Objects is called only if an argument reads a resource or a data source.
func (c *Config) ProviderSettings(s *Schema, variables seal.Values, objects func() []Object) map[string]map[string]ProviderArgument {
	e := evaluator{
		config:    c,
		variables: validator{schema: s, resolved: variables, values: map[string]cty.Value{}, budget: totalBudget},
		objects:   sync.OnceValue(objects),
		values:    map[definition]cty.Value{},
	}
	settings := map[string]map[string]ProviderArgument{}
	for _, module := range slices.Sorted(maps.Keys(c.dirs)) {
		for name, block := range c.module(module).providers {
			key := strings.TrimPrefix(moduleAddress(module)+":"+name, ":")
			settings[key] = map[string]ProviderArgument{}
			for path, source := range block {
				if argument, isSet := e.argument(definition{module, source}); isSet && path != "alias" {
					settings[key][path] = argument
				}
			}
		}
	}
	return settings
}

func (e *evaluator) argument(d definition) (argument ProviderArgument, isSet bool) {
	value := e.value(d)
	for value.IsKnown() && !value.IsNull() && value.CanIterateElements() && value.LengthInt() < 2 {
		if value.LengthInt() == 0 {
			return argument, false
		}
		value = value.AsValueSlice()[0]
	}
	if value.IsNull() {
		return argument, false
	}
	argument.Computed = e.config.originOf(d).computed
	text, err := convert.Convert(value, cty.String)
	if err == nil && text.IsKnown() {
		argument.Text = text.AsString()
		return argument, true
	}
	argument.Fingerprint, argument.Pending = e.fingerprint(d)
	return argument, true
}
