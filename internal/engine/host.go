// Package engine runs Terraform and OpenTofu on this machine: it owns the run folders and the
// provider store, and starts every command through the launcher. It knows nothing of the database.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/providerproxy"
)

// A Name is one of the two engines.
type Name string

// The engines.
const (
	Terraform Name = "terraform"
	Tofu      Name = "tofu"
)

// Config describes the machine.
type Config struct {
	DataDir  string
	Binaries map[Name][]string // by default, found on PATH
	Mirror   string            // if set, providers come from nowhere else

	ProviderCache     bool
	ProviderStoreSize uint64           // in bytes; 0 for no limit
	OnCacheEvent      func(CacheEvent) // may be nil

	Sandbox  bool
	Readable []string // beyond the system's programs
	Writable []string
	Limits   Limits
	PassEnv  []string // names of this process's variables that runs get too

	// Fence returns what runs may not reach at this moment. It may be nil.
	Fence func() Fence

	// StopGrace is how long an interrupted engine has before it is killed.
	StopGrace time.Duration
}

// A Host is this machine's engines, provider store and run folders.
type Host struct {
	config     Config
	launcher   string
	binaries   []Binary // highest version first
	means      launch.Means
	meter      meter
	schemas    providerproxy.Cache
	installing chan struct{} // held while providers are fetched, so that each is fetched once
}

// NewHost finds the engines and sets up the data folder. Several processes may share that folder.
func NewHost(ctx context.Context, config Config) (*Host, error) {
	if config.Sandbox && !launch.CanConfine() {
		return nil, errors.New("this kernel has no Landlock, so a module's code could read the service's keys: " +
			"use Linux 5.13 or later with Landlock on, or accept that with --sandbox=off")
	}
	if config.Mirror != "" {
		if _, err := os.ReadDir(config.Mirror); err != nil {
			return nil, fmt.Errorf("read the provider mirror: %w", err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program: %w", err)
	}
	h := &Host{config: config, launcher: self, installing: make(chan struct{}, 1)}
	h.meter.host = h
	h.schemas.Dir = filepath.Join(config.DataDir, "schemas")
	if config.Sandbox {
		h.means = launch.FindMeans()
	}
	for _, dir := range []string{h.runsDir(), h.providersDir(), h.schemas.Dir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("set up the data folder: %w", err)
		}
	}
	for _, name := range []Name{Terraform, Tofu} {
		if err := h.findAll(ctx, name); err != nil {
			return nil, err
		}
	}
	if len(h.binaries) == 0 {
		return nil, errors.New("neither terraform nor tofu is on PATH: install one, or set STACKYARD_TERRAFORM or STACKYARD_TOFU")
	}
	return h, nil
}

// FreeDisk returns the bytes that are free in the data folder.
func (h *Host) FreeDisk() (uint64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(h.config.DataDir, &fs); err != nil {
		return 0, fmt.Errorf("measure free disk space: %w", err)
	}
	return fs.Bavail * uint64(fs.Bsize), nil
}

func (h *Host) runsDir() string      { return filepath.Join(h.config.DataDir, "runs") }
func (h *Host) providersDir() string { return filepath.Join(h.config.DataDir, "providers") }
