package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/tree"
)

// Prepare runs a module's one init, and returns its files with the child modules and the lock file.
// It then validates them as a run would see them, so that a fault in the module is found now.
func (f *Folder) Prepare(ctx context.Context, m Module) (tree.Tree, error) {
	if err := f.unpack(m); err != nil {
		return nil, fmt.Errorf("write the module: %w", err)
	}
	root := f.rootPath(".")
	lock, err := f.init(ctx, root)
	if err != nil {
		return nil, err
	}
	if _, err := f.work.Lstat(f.rootPath(".terraform/terraform.tfstate")); err == nil {
		return nil, &Error{Problems: []string{"the module sets a backend in a way that Stackyard cannot turn off; remove it"}}
	}
	providers, err := parseLock(lock)
	if err != nil {
		return nil, err
	}
	if err := f.storeProviders(root, providers, lock); err != nil {
		return nil, err
	}
	if lock != nil {
		f.module.Files = maps.Clone(m.Files)
		f.module.Files[path.Join(m.Subdir, lockFile)] = tree.File{Mode: tree.Regular, Data: lock}
	}
	frozen, err := f.Pack() // before any provider's code has run
	if err != nil {
		return nil, err
	}
	if err := f.work.RemoveAll(f.rootPath(".terraform/providers")); err != nil {
		return nil, err
	}
	if err := f.linkProviders(ctx); err != nil {
		return nil, err
	}
	return frozen, f.validate(ctx)
}

func (f *Folder) validate(ctx context.Context) error {
	var result *tfjson.ValidateOutput
	err := f.run(ctx, command{dir: f.rootPath("."), call: func(ctx context.Context, tf *tfexec.Terraform, _ io.Writer) (err error) {
		if result, err = tf.Validate(ctx); err == nil && result == nil {
			err = errors.New("validate gave no result")
		}
		return err
	}})
	if err != nil || result.Valid {
		return err
	}
	var invalid Error
	for _, d := range result.Diagnostics {
		if d.Severity == tfjson.DiagnosticSeverityError && !isUnmarkedOutput(d) { // the first plan sees to those
			invalid.Problems = append(invalid.Problems, describe(d))
		}
	}
	if invalid.Problems == nil {
		return nil
	}
	return &invalid
}
