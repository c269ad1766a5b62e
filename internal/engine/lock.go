package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
)

const lockFile = ".terraform.lock.hcl"

// A provider is an entry of a lock file.
type provider struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

var lockedName = regexp.MustCompile(`^[\w][\w.:-]*(/[\w][\w-]*){2} [\w][\w.+-]*$`)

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
		if !lockedName.MatchString(p.Address + " " + p.Version) {
			return nil, fmt.Errorf("read the lock file: %q version %q is no provider", p.Address, p.Version)
		}
	}
	return lock.Providers, nil
}

// withoutHashes writes the lock file for a run. Given hashes, an engine reads every provider's
// binary at every command, and the store has checked them already.
func withoutHashes(providers []provider) []byte {
	var lock bytes.Buffer
	for _, p := range providers {
		fmt.Fprintf(&lock, "provider %q {\n  version = %q\n}\n", p.Address, p.Version)
	}
	return lock.Bytes()
}

// dir returns where an engine looks for the provider, from the root module.
func (p provider) dir() string {
	return path.Join(".terraform/providers", p.Address, p.Version, runtime.GOOS+"_"+runtime.GOARCH)
}

// key is the same for two entries only if they accept the same packages.
func (p provider) key() string {
	return fmt.Sprintf("lock-%x", sha256.Sum256(fmt.Append(nil, p.dir(), slices.Sorted(slices.Values(p.Hashes)))))
}
