package engine

import (
	"context"
	"io"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// Apply applies the plan in the folder. Whether or not it succeeds, ReadState has what it did.
func (f *Folder) Apply(ctx context.Context, s Settings) error {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(planFile), tfexec.Lock(false)}
	if len(s.Variables) > 0 {
		vars, err := f.writeVariables(s.Variables)
		if err != nil {
			return err
		}
		options = append(options, vars)
	}
	return f.run(ctx, command{dir: f.rootPath("."), env: s.Env, emit: s.Emit, call: func(ctx context.Context, tf *tfexec.Terraform, stdout io.Writer) error {
		return tf.ApplyJSON(ctx, stdout, options...)
	}})
}
