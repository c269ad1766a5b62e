package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/providerproxy"
)

// An Error is an engine command that did not succeed.
type Error struct {
	Problems    []string       // the engine's own words, which may hold secrets
	Unmarked    []tfjson.Range // where outputs are declared that hold a secret, and do not say so
	Interrupted bool           // it was told to stop
	Exceeded    string         // the limit that it was stopped for, in words
	Killed      bool           // it or a provider did not end in good order, so its state may be incomplete
}

func (e *Error) Error() string {
	switch {
	case e.Exceeded != "":
		return e.Exceeded
	case len(e.Problems) > 1:
		return fmt.Sprintf("%s (and %d more)", e.Problems[0], len(e.Problems)-1)
	case len(e.Problems) == 1:
		return e.Problems[0]
	case e.Killed:
		return "the engine was killed"
	default:
		return "the engine stopped and gave no reason"
	}
}

// A command is one start of the engine.
type command struct {
	dir      string // within the work folder
	env      map[string]string
	ownEnv   []string      // as NAME=VALUE, which no workspace may set
	route    *Route        // of an init, which may also read the mirror
	hasProxy bool          // the provider proxy runs beside it
	emit     func(Message) // may be nil
	start    starter
}

var errNoProxy = errors.New("the provider proxy did not come up")

// run runs a command through the launcher. When ctx ends, the engine is interrupted.
func (f *Folder) run(ctx context.Context, c command) error {
	binary := f.module.Binary
	spec := launch.Spec{Engine: binary.path, Dir: f.abs(c.dir), Version: binary.Version.String(), Sandbox: f.sandbox(c)}
	if c.hasProxy {
		spec.Companion = providerproxy.ServeEnv(filepath.Join(f.path, proxyFile))
	}
	env := append(f.host.environment(c.env), "HOME="+f.abs(homeDir), "TMPDIR="+f.label.Temp, "TF_CLI_CONFIG_FILE="+f.abs(homeDir, cliConfigFile))
	return f.launch(ctx, spec, slices.Concat(env, c.ownEnv, f.debugEnv()), c.start, c.emit)
}

func (f *Folder) launch(ctx context.Context, spec launch.Spec, env []string, start starter, emit func(Message)) error {
	if err := f.control.Set(spec, env); err != nil {
		return fmt.Errorf("set up the launcher: %w", err)
	}
	out := newOutput(emit)

	// The launcher does the stopping. terraform-exec's own would kill the launcher a minute later,
	// and can return without waiting for it.
	stop := func() { f.interrupt(f.host.config.StopGrace) }
	if ctx.Err() != nil {
		stop()
	}
	defer context.AfterFunc(ctx, stop)()
	stopMetering := f.host.meter.watch(f, spec.Companion != "")
	err := start(context.WithoutCancel(ctx), &out.stdout, &out.stderr)
	stopMetering()
	out.close()
	f.dumpedState = out.state

	report, reportErr := f.control.Finish()
	for _, what := range report.Refused {
		out.warn("The sandbox has refused a connection to " + what + ".")
	}
	if err == nil {
		return nil
	}
	if report.HadNoCompanion {
		return errNoProxy
	}
	return f.failure(errors.Join(err, reportErr), report, out)
}

// failure says why a launch has failed.
func (f *Folder) failure(err error, report launch.Report, out *output) *Error {
	failure := &Error{Problems: out.problems, Unmarked: out.unmarked, Interrupted: report.Interrupted, Killed: report.Killed}
	failure.Exceeded = f.exceeded
	if report.DiedOfInterrupt && !out.hasSpoken { // before it had set up to be interrupted, and so before it did anything
		failure.Killed = false
	}
	if out.ranOutOfMemory && failure.Exceeded == "" && f.host.config.Sandbox {
		failure.Exceeded = f.host.config.Limits.overMemory()
	}
	switch {
	case report.ExitCode > 1: // an engine that fails in good order exits with 1
		failure.Problems = []string{"the engine crashed, as the log shows"}
		failure.Killed = true
	case slices.ContainsFunc(out.problems, providerDied), !report.Interrupted && slices.ContainsFunc(out.problems, callCancelled):
		failure.Killed = true
	case len(out.problems) == 0 && !report.Killed && !report.Interrupted:
		failure.Problems = plainProblems(err.Error())
	}
	if len(report.Refused) > 0 && len(failure.Problems) > 0 {
		failure.Problems[0] += " (the sandbox keeps runs from " + report.Refused[0] + ")"
	}
	return failure
}

// providerDied knows the engines' words for a provider that ended in mid-call, and so may have made something unreported.
func providerDied(problem string) bool {
	return strings.HasPrefix(problem, "Plugin did not respond") || strings.HasPrefix(problem, "Plugin error")
}

// callCancelled is how a provider's death shows when the engine notices it before the broken call does.
func callCancelled(problem string) bool { return strings.HasPrefix(problem, "Request cancelled") }

// environment builds from nothing what all runs of a workspace have in their environment.
func (h *Host) environment(workspace map[string]string) []string {
	env := map[string]string{
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"GOGC": "400", // engines and providers are short-lived, and spend much of that time collecting garbage
	}
	if memory := h.config.Limits.Memory; memory > 0 {
		env["GOMEMLIMIT"] = strconv.FormatUint(memory/2, 10) // so that garbage alone never reaches the limit
	}
	maps.Copy(env, h.ProviderEnv(workspace))
	for _, own := range []string{"HOME", "TMPDIR", "TF_CLI_CONFIG_FILE"} { // which each run has for itself
		delete(env, own)
	}

	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

// ProviderEnv returns the variables that configure a run's providers: those that this process passes on, under the workspace's.
func (h *Host) ProviderEnv(workspace map[string]string) map[string]string {
	env := map[string]string{}
	for _, name := range h.config.PassEnv {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, workspace)
	return env
}

// abs returns the absolute path of something in the work folder.
func (f *Folder) abs(within ...string) string {
	return filepath.Join(append([]string{f.path, workDir}, within...)...)
}

// plainProblems picks the errors out of what an engine prints without -json.
func plainProblems(text string) []string {
	parts := strings.Split(text, "\nError: ")
	if len(parts) > 1 {
		parts = parts[1:]
	}
	for i, part := range parts {
		parts[i] = strings.Join(strings.Fields(strings.Replace(part, "\n\n", ": ", 1)), " ")
	}
	return parts
}
