package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"

	"github.com/stackyard/stackyard/internal/tree"
)

const lockFile = ".terraform.lock.hcl"

// A provider is an entry of a lock file.
type provider struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// lockedName matches an address, a version and hashes, all of which can stand in a path or in HCL as they are.
var lockedName = regexp.MustCompile(`^\w[\w.:-]*(/\w[\w-]*){2} \w[\w.+-]*( [\w:+/=]+)*$`)

// parseLock reads a lock file that an engine wrote.
func parseLock(source []byte) ([]provider, error) {
	var lock struct {
		Providers []provider `hcl:"provider,block"`
		Rest      hcl.Body   `hcl:",remain"`
	}
	if err := hclsimple.Decode(lockFile, source, nil, &lock); err != nil {
		return nil, fmt.Errorf("read the lock file: %w", err)
	}
	for _, p := range lock.Providers {
		if !lockedName.MatchString(strings.Join(append([]string{p.Address, p.Version}, p.Hashes...), " ")) {
			return nil, fmt.Errorf("read the lock file: %q version %q is no provider", p.Address, p.Version)
		}
	}
	return lock.Providers, nil
}

// formatLock writes a lock file. A run's has no hashes: given them, an engine reads every provider's
// binary at every command, and the store has checked them already.
func formatLock(providers []provider, withHashes bool) []byte {
	var lock bytes.Buffer
	for _, p := range providers {
		fmt.Fprintf(&lock, "provider %q {\n  version = %q\n", p.Address, p.Version)
		if withHashes && len(p.Hashes) > 0 {
			fmt.Fprintf(&lock, "  hashes = [\"%s\"]\n", strings.Join(p.Hashes, `", "`))
		}
		lock.WriteString("}\n")
	}
	return lock.Bytes()
}

// Lacks returns those of the addresses that the module's lock file has no provider for.
func (m Module) Lacks(addresses []string) ([]string, error) {
	locked, err := parseLock(m.lock())
	return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		return slices.ContainsFunc(locked, func(p provider) bool { return p.Address == address })
	}), err
}

// Borrow adds to the module's lock file the lender's entries for these addresses, and returns those that it still lacks.
func (m Module) Borrow(lender Module, addresses []string) ([]string, error) {
	offered, err := parseLock(lender.lock())
	if err != nil {
		return nil, err
	}
	wanted := slices.DeleteFunc(offered, func(p provider) bool { return !slices.Contains(addresses, p.Address) })
	m.Files[path.Join(m.Subdir, lockFile)] = tree.File{Mode: tree.Regular, Data: slices.Concat(m.lock(), formatLock(wanted, true))}
	return m.Lacks(addresses)
}

// dir returns where an engine looks for the provider, from the root module.
func (p provider) dir() string {
	return path.Join(".terraform/providers", p.Address, p.Version, runtime.GOOS+"_"+runtime.GOARCH)
}

// key is the same for two entries only if they accept the same packages.
func (p provider) key() string {
	return fmt.Sprintf("lock-%x", sha256.Sum256(fmt.Append(nil, p.dir(), slices.Sorted(slices.Values(p.Hashes)))))
}
