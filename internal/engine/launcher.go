package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/stackyard/stackyard/internal/launch"
)

// A starter starts the launcher and waits for it.
type starter func(ctx context.Context, stdout, stderr io.Writer) error

// viaTerraformExec has terraform-exec start the launcher, which it takes for the engine.
func (f *Folder) viaTerraformExec(call func(ctx context.Context, tf *tfexec.Terraform, stdout io.Writer) error) starter {
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		tf, err := f.module.Binary.terraform(f.host.launcher)
		if err != nil {
			return err
		}
		defer f.module.Binary.keep(tf)
		tf.SetStderr(stderr)
		if err := errors.Join(tf.SetEnv(f.launcherEnv()), tf.SetDisablePluginTLS(f.host.guardsSockets())); err != nil {
			return err
		}
		return call(ctx, tf, stdout)
	}
}

// intoFile starts the launcher with its output in a file, of which terraform-exec would keep several copies in memory.
func (f *Folder) intoFile(output *os.File, args ...string) starter {
	return func(_ context.Context, _, stderr io.Writer) error {
		launcher := exec.Command(f.host.launcher, args...)
		launcher.Dir = "/"
		for name, value := range f.launcherEnv() {
			launcher.Env = append(launcher.Env, name+"="+value)
		}
		if f.host.guardsSockets() {
			launcher.Env = append(launcher.Env, "TF_DISABLE_PLUGIN_TLS=1")
		}
		var errorText headBuffer
		launcher.Stdout = output
		launcher.Stderr = io.MultiWriter(stderr, &errorText)
		launcher.SysProcAttr = launch.ChildAttributes()
		if err := launcher.Run(); err != nil {
			return fmt.Errorf("%w\n%s", err, errorText)
		}
		return nil
	}
}

func (f *Folder) launcherEnv() map[string]string {
	env := launch.Env(filepath.Join(f.path, f.label.Control))
	env["CHECKPOINT_DISABLE"] = "1"
	return env
}

// guardsSockets reports whether no other run can reach a provider's socket. If so, a run is spared the key that TLS makes at each start.
func (h *Host) guardsSockets() bool { return h.config.Sandbox && launch.GuardsSockets() }

// newOutputFile returns a file that has no name, and so is gone when it is closed.
func (f *Folder) newOutputFile() (*os.File, error) {
	const name = "output"
	file, err := f.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := f.root.Remove(name); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// A headBuffer keeps the beginning of what is written to it.
type headBuffer []byte

func (b *headBuffer) Write(text []byte) (int, error) {
	const size = 64 << 10
	*b = append(*b, text[:min(len(text), size-len(*b))]...)
	return len(text), nil
}
