package catalog

import (
	"fmt"
	"slices"
	"strings"

	semver "github.com/hashicorp/go-version"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/source"
)

func parseRegistryModule(address string, name engine.Name) (source.RegistryModule, error) {
	if name == engine.Tofu {
		return source.ParseRegistryModule(address, "registry.opentofu.org")
	}
	return source.ParseRegistryModule(address, "registry.terraform.io")
}

// chooseVersion returns the highest of a registry's versions that meets a constraint.
// Without one, it is the version of the same name as the item's, or else the latest release.
func chooseVersion(offered []string, constraint, name string) (string, error) {
	if constraint == "" {
		if i := slices.IndexFunc(offered, func(v string) bool { return isSameVersion(v, name) }); i >= 0 {
			return offered[i], nil
		}
		constraint = ">= 0"
	}
	allowed, err := semver.NewConstraint(constraint)
	if err != nil {
		return "", fault.New(fault.Invalid, "The registry version %.80q is neither a version nor a constraint such as ~> 2.1.", constraint)
	}
	var best *semver.Version
	for _, text := range offered {
		version, err := semver.NewVersion(text)
		if err == nil && allowed.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", fault.New(fault.Invalid, "The registry has no version of that module that meets %.80q.", constraint)
	}
	return best.Original(), nil
}

func isSameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

func describeChoice(chosen, name string) []string {
	if isSameVersion(chosen, name) {
		return nil
	}
	return []string{fmt.Sprintf("This is version %s in the registry.", chosen)}
}
