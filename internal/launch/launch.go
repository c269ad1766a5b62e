// Package launch stands between a worker and an engine.
//
// terraform-exec starts this same binary in the engine's place. That process, the launcher, starts
// the binary once more, as the keeper, which builds the sandbox and starts the engine in it:
//
//	worker ── launcher ── keeper ── engine ── providers, provisioners
//	           │           │         └ sandboxed, with the run's environment, like a companion beside it
//	           │           └ the first process of the run's namespaces, so that nothing outlives it
//	           └ holds the deadlines, relays output, makes the run's sockets, and outlives the worker
//
// Fencing protects a stack's state from a worker that has died or frozen, but not the cloud.
// So the launcher holds deadlines that the worker must keep putting off. When they pass, it interrupts
// the engine, lets it write its state, and at last kills it with all its descendants.
//
// Worker and launcher talk through files in a control folder, which the sandbox does not include.
package launch

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	controlVar = "STACKYARD_LAUNCH"
	keeperVar  = "STACKYARD_KEEP"
	probeVar   = "STACKYARD_PROBE"

	// The files of a control folder.
	specFile      = "spec"      // read by the launcher
	envFile       = "env"       // read by the keeper alone
	deadlinesFile = "deadlines" // rewritten by the worker while the launcher runs
	reportFile    = "report"    // written by the launcher
	lockFile      = "lock"      // share-locked by worker and launcher, for as long as they live
)

// A Spec says what to launch.
type Spec struct {
	Engine string `json:"engine"`
	Dir    string `json:"dir"` // where it starts

	// Version answers `version -json`, which terraform-exec would otherwise start the engine for.
	Version string `json:"version"`

	// Companion, if not empty, is a variable with which this binary is started before the engine, and in its sandbox.
	Companion string `json:"companion"`

	// Sandbox is nil for an engine that is not confined.
	Sandbox *Sandbox `json:"sandbox"`
}

// A Report says how the last launch ended.
type Report struct {
	Launcher    int  `json:"launcher"`    // its process id
	Ended       bool `json:"ended"`       // the engine and all its descendants are gone
	Interrupted bool `json:"interrupted"` // the engine was told to stop
	Killed      bool `json:"killed"`      // a signal ended the engine, so its state may be incomplete
	ExitCode    int  `json:"exit_code"`

	DiedOfInterrupt bool `json:"died_of_interrupt"` // that signal was an interrupt, which the engine did not catch
	HadNoCompanion  bool `json:"had_no_companion"`  // and so the engine was not started

	Refused []string `json:"refused"` // what is at the forbidden addresses that it tried
}

// deadlines are readings of the machine's monotonic clock, which unlike Go's means the same in every process.
type deadlines struct {
	Interrupt time.Duration `json:"interrupt"`
	Kill      time.Duration `json:"kill"`
}

func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // fails only for an unknown clock
	return time.Duration(t.Nano())
}

// init takes the process over if it was started as a launcher. Here it has the main thread, and it comes
// before the costlier packages' own set-up, which a run would otherwise pay for six times.
// Importing os/exec, net/netip or path/filepath would put it behind those.
func init() {
	var (
		code int
		err  error
	)
	switch {
	case os.Getenv(probeVar) != "":
		err = answerProbe(os.Getenv(probeVar))
	case os.Getenv(keeperVar) != "":
		code, err = keep(os.Getenv(keeperVar))
	case os.Getenv(controlVar) != "":
		code, err = supervise(os.Getenv(controlVar))
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error: launch the engine:", err)
		code = 1
	}
	os.Exit(code)
}
