package engine

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	reservedNames    = []string{"PATH", "HOME", "TMPDIR", "PWD", "CHECKPOINT_DISABLE", "TERRAFORM_CONFIG", "GODEBUG", "GCONV_PATH"}
	reservedPrefixes = []string{"TF_", "TOFU_", "LD_", "DYLD_", "XDG_", "PLUGIN_", "STACKYARD_"}
)

// CheckEnv says why a workspace may not set an environment variable, or returns nil.
func CheckEnv(name, value string) error {
	const maxValue = 100 << 10 // Linux refuses to start a program with one of 128 KB
	switch {
	case !envName.MatchString(name):
		return errors.New("is not a valid name: use letters, digits and _")
	case strings.HasPrefix(name, "TF_VAR_"):
		return errors.New("must be set as a workspace variable, without the TF_VAR_")
	case slices.Contains(reservedNames, name),
		slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		return errors.New("is reserved, because runs rely on it")
	case strings.ContainsRune(value, 0):
		return errors.New("must not contain a NUL")
	case len(value) > maxValue:
		return errors.New("must be at most 100 KB")
	}
	return nil
}
