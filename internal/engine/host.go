// Package engine runs Terraform and OpenTofu on this machine: it owns the run folders and the
// provider store, and starts every command through the launcher. It knows nothing of the database.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/launch"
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
	Binaries map[Name]string // by default, found on PATH
	Mirror   string          // if set, providers come from nowhere else

	Sandbox  bool
	Readable []string // beyond the system's programs
	Writable []string
	Limits   launch.Limits
	PassEnv  []string // names of this process's variables that runs get too

	// StopGrace is how long an interrupted engine has before it is killed.
	StopGrace time.Duration
}

// A Host is this machine's engines, provider store and run folders.
type Host struct {
	config     Config
	launcher   string
	engines    map[Name]binary
	installing chan struct{} // held while providers are fetched, so that each is fetched once
}

type binary struct{ path, version string }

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
	h := &Host{config: config, launcher: self, engines: map[Name]binary{}, installing: make(chan struct{}, 1)}
	for _, dir := range []string{h.runsDir(), h.providersDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("set up the data folder: %w", err)
		}
	}
	for _, name := range []Name{Terraform, Tofu} {
		if err := h.find(ctx, name); err != nil {
			return nil, fmt.Errorf("find %s: %w", name, err)
		}
	}
	if len(h.engines) == 0 {
		return nil, errors.New("neither terraform nor tofu is on PATH: install one, or set STACKYARD_TERRAFORM or STACKYARD_TOFU")
	}
	return h, nil
}

func (h *Host) find(ctx context.Context, name Name) error {
	path := h.config.Binaries[name]
	if path == "" {
		path = string(name)
	}
	path, err := exec.LookPath(path)
	if errors.Is(err, exec.ErrNotFound) && h.config.Binaries[name] == "" {
		return nil
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	tf, err := tfexec.NewTerraform(h.providersDir(), path)
	if err != nil {
		return err
	}
	if err := tf.SetEnv(map[string]string{"CHECKPOINT_DISABLE": "1", "PATH": os.Getenv("PATH")}); err != nil {
		return err
	}
	version, _, err := tf.Version(context.WithoutCancel(ctx), false)
	if err != nil {
		return err
	}
	h.engines[name] = binary{path: path, version: version.String()}
	return nil
}

// Default returns the engine for a version whose publisher chose none.
func (h *Host) Default() Name {
	if _, ok := h.engines[Terraform]; ok {
		return Terraform
	}
	return Tofu
}

// Version returns the version of an engine, or "" if it is not installed.
func (h *Host) Version(name Name) string { return h.engines[name].version }

func (h *Host) binary(name Name) (binary, error) {
	b, ok := h.engines[name]
	if !ok {
		return b, fault.New(fault.Unavailable, "The engine %s is not installed on the worker; an operator must add it.", name)
	}
	return b, nil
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
