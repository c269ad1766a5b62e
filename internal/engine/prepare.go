package engine

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

// Init runs the one init of a module that has been unpacked. Pack then has its files with the child modules and the lock file,
// and no provider's code has run yet.
func (f *Folder) Init(ctx context.Context) (err error) {
	root := f.rootPath(".")
	f.lock, err = f.init(ctx, root)
	if err != nil {
		return err
	}
	if _, err := f.work.Lstat(f.rootPath(".terraform/terraform.tfstate")); err == nil {
		return &Error{Problems: []string{"the module sets a backend in a way that Stackyard cannot turn off; remove it"}}
	}
	providers, err := parseLock(f.lock)
	if err != nil {
		return err
	}
	if err := f.storeProviders(root, providers, f.lock); err != nil {
		return err
	}
	return f.work.RemoveAll(f.rootPath(".terraform/providers"))
}

// Validate checks the files after Init as a run would see them, so that a fault in the module is found now.
func (f *Folder) Validate(ctx context.Context) error {
	if err := f.LinkProviders(ctx); err != nil {
		return err
	}
	var result *tfjson.ValidateOutput
	validate := f.viaTerraformExec(func(ctx context.Context, tf *tfexec.Terraform, _ io.Writer) (err error) {
		result, err = tf.Validate(ctx)
		if err == nil && result == nil {
			return errors.New("validate gave no result")
		}
		return err
	})
	err := f.run(ctx, command{dir: f.rootPath("."), start: validate})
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
