package engine

import (
	"context"
	"io"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// Apply applies the plan in the folder. Whether or not it succeeds, ReadState or RescuedState has what it did.
func (f *Folder) Apply(ctx context.Context, s Settings) error {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(planFile), tfexec.Lock(false)}
	if !f.module.Binary.rereadsVariables() {
		s.Variables = nil // and older engines refuse any beside a saved plan
	}
	if len(s.Variables)+len(s.Ephemeral) > 0 {
		vars, err := f.writeVariables(s.Variables, s.Ephemeral)
		if err != nil {
			return err
		}
		options = append(options, vars)
	}
	if f.cache != nil && f.cache.names["local-exec"] {
		f.giveUpCache(FallbackProvisioner)
	}
	f.reserveRoom()
	defer f.releaseRoom()
	apply := f.viaTerraformExec(func(ctx context.Context, tf *tfexec.Terraform, stdout io.Writer) error {
		return tf.ApplyJSON(ctx, stdout, options...)
	})
	return f.runCached(ctx, command{dir: f.rootPath("."), env: s.Env, emit: s.Emit, start: apply})
}

// rereadsVariables reports whether an apply reads the module's own variable files again, and fails
// where they differ from the plan, unless it is given the planned values too. OpenTofu does from 1.11.
func (b Binary) rereadsVariables() bool { return b.Name == Tofu && !b.fails(">= 1.11") }
