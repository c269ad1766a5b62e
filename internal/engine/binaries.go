package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	semver "github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/stackyard/stackyard/internal/fault"
)

// A Binary is one installed version of an engine.
type Binary struct {
	Name    Name
	Version *semver.Version
	path    string

	idle chan *tfexec.Terraform
}

// terraform returns a value that has been kept, or else a new one.
func (b Binary) terraform(launcher string) (*tfexec.Terraform, error) {
	select {
	case tf := <-b.idle:
		return tf, nil
	default:
		return tfexec.NewTerraform("/", launcher)
	}
}

// keep saves a value for another command, since a new one costs a launch to ask for the version.
func (b Binary) keep(tf *tfexec.Terraform) {
	tf.SetStdout(nil)
	tf.SetStderr(nil)
	select {
	case b.idle <- tf:
	default:
	}
}

func (h *Host) findAll(ctx context.Context, name Name) error {
	paths := h.config.Binaries[name]
	if len(paths) == 0 {
		if _, err := exec.LookPath(string(name)); errors.Is(err, exec.ErrNotFound) {
			return nil
		}
		paths = []string{string(name)}
	}
	for _, path := range paths {
		binary, err := h.find(ctx, name, strings.TrimSpace(path))
		if err != nil {
			return fmt.Errorf("find %s: %w", name, err)
		}
		h.binaries = append(h.binaries, binary)
	}
	slices.SortStableFunc(h.binaries, func(a, b Binary) int { return b.Version.Compare(a.Version) })
	return nil
}

func (h *Host) find(ctx context.Context, name Name, path string) (b Binary, err error) {
	if path, err = exec.LookPath(path); err != nil {
		return b, err
	}
	if b.path, err = filepath.Abs(path); err != nil {
		return b, err
	}
	tf, err := tfexec.NewTerraform(h.providersDir(), b.path)
	if err != nil {
		return b, err
	}
	if err := tf.SetEnv(map[string]string{"CHECKPOINT_DISABLE": "1", "PATH": os.Getenv("PATH")}); err != nil {
		return b, err
	}
	b.Name, b.idle = name, make(chan *tfexec.Terraform, 64)
	b.Version, _, err = tf.Version(context.WithoutCancel(ctx), false)
	return b, err
}

// Default returns the engine for a version whose publisher chose none.
func (h *Host) Default() Name {
	if slices.ContainsFunc(h.binaries, func(b Binary) bool { return b.Name == Terraform }) {
		return Terraform
	}
	return Tofu
}

// Binaries returns the installed versions of an engine that meet all the constraints, highest first. If none does, it says what is needed.
func (h *Host) Binaries(name Name, required []string) ([]Binary, error) {
	var (
		fitting   []Binary
		installed []string
	)
	for _, b := range h.binaries {
		if b.Name != name {
			continue
		}
		if installed = append(installed, b.Version.String()); !slices.ContainsFunc(required, b.fails) {
			fitting = append(fitting, b)
		}
	}
	switch {
	case installed == nil:
		return nil, fault.New(fault.Unavailable, "The engine %s is not installed on the worker; an operator must add it.", name)
	case fitting == nil:
		return nil, fault.New(fault.Unavailable, "The module needs %s %s, and the worker has only %s; an operator must add such a version.",
			name, strings.Join(required, ", "), strings.Join(installed, ", "))
	}
	return fitting, nil
}

// fails leaves a constraint that it cannot read for the engine to refuse.
func (b Binary) fails(constraint string) bool {
	parsed, err := semver.NewConstraint(constraint)
	return err == nil && !parsed.Check(b.Version.Core())
}
