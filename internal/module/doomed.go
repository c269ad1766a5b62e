package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/stackyard/stackyard/internal/fault"
)

// CheckOrderable returns what would make every order of the module fail or go wrong, though an engine's validate lets it pass.
// It comes after AddProviders.
func (r Root) CheckOrderable(tofu bool) fault.Fields {
	c := r.localConfig(tofu)
	return slices.Concat(c.checkPaths(), c.checkAliases(), c.checkAzureFeatures())
}

var requirementsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "required_providers"}}}

// checkAliases is for a module that was written as a child, whose caller would pass it the providers that it names.
func (c *Config) checkAliases() (faults fault.Fields) {
	for _, requirement := range c.root.providerRequirements(c.tofu) {
		pairs, _ := hcl.ExprMap(requirement.Expr) // a version alone has none
		for _, pair := range pairs {
			if constantText(pair.Key) != "configuration_aliases" {
				continue
			}
			aliases, _ := hcl.ExprList(pair.Value) // the engine reports anything else
			for _, alias := range aliases {
				c.checkAlias(alias, &faults)
			}
		}
	}
	return faults
}

func (c *Config) checkAlias(alias hcl.Expression, faults *fault.Fields) {
	traversal, diagnostics := hcl.AbsTraversalForExpr(alias)
	if diagnostics.HasErrors() {
		return
	}
	steps := names(traversal)
	if len(steps) == 2 && c.module("").providers[strings.Join(steps, ".")] == nil {
		faults.Add(position(new(alias.Range())), "configuration_aliases expects the provider %s.%s from a caller, and a root module has none; "+
			"add a provider block to the manifest, %s: provider %[1]q { alias = %[2]q }", steps[0], steps[1], ManifestName)
	}
}

func (r Root) providerRequirements(tofu bool) (requirements []*hcl.Attribute) {
	for _, name := range r.configFiles(tofu) {
		file, diagnostics := r.parse(name)
		if diagnostics.HasErrors() {
			continue
		}
		content, _, _ := file.Body.PartialContent(settingsSchema)
		for _, settings := range content.Blocks {
			inner, _, _ := settings.Body.PartialContent(requirementsSchema)
			for _, block := range inner.Blocks {
				attributes := attributesOf(block.Body)
				for _, provider := range slices.Sorted(maps.Keys(attributes)) {
					requirements = append(requirements, attributes[provider])
				}
			}
		}
	}
	return requirements
}

// checkAzureFeatures knows the one common provider that no environment can configure, since it needs a block.
func (c *Config) checkAzureFeatures() (faults fault.Fields) {
	for module := range c.dirs {
		if c.module(module).providers["azurerm"] != nil {
			return nil
		}
	}
	for key, block := range c.module("").blocks {
		if strings.HasPrefix(key, "resource.azurerm_") && block["provider"] == "" {
			faults.Add("module", "has azurerm resources and no provider block, which that provider needs; "+
				"add one to the manifest, %s: provider \"azurerm\" { features {} }, with features on a line of its own", ManifestName)
			break
		}
	}
	return faults
}
