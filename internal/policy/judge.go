package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
)

// A policy is a tenant's code, and can ask for any amount of time and memory.
// So it is compiled and run in a process of its own: this same binary, with an empty environment.
const (
	judgeVar    = "STACKYARD_JUDGE"
	maxMemory   = 2 << 30
	compileTime = 30 * time.Second
)

// A brief is what the judging process reads. Without a plan, it only compiles.
type brief struct {
	Files map[string]string
	Plan  json.RawMessage `json:",omitempty"`
	Facts Facts
}

// An opinion is what it writes.
type opinion struct {
	Rulings []plan.Ruling
	Faults  fault.Fields
}

// Judge returns what the policies say of a plan, which is an engine's JSON. A policy that fails or passes
// its time limit denies. The messages may hold secrets.
func Judge(ctx context.Context, policies []Policy, planJSON []byte, facts Facts, limit time.Duration) ([]plan.Ruling, error) {
	var rulings []plan.Ruling
	for _, p := range policies {
		o, err := ask(ctx, brief{Files: p.Files, Plan: planJSON, Facts: facts}, limit)
		if err != nil {
			return nil, err
		}
		if err := o.Faults.Err(); err != nil {
			o.Rulings = []plan.Ruling{{Level: plan.Deny, Message: "the policy failed, which blocks the run: " + err.Error()}}
		}
		for _, ruling := range o.Rulings {
			ruling.Policy = p.Name
			rulings = append(rulings, ruling)
		}
	}
	return rulings, nil
}

func compile(ctx context.Context, files map[string]string) (fault.Fields, error) {
	o, err := ask(ctx, brief{Files: files}, compileTime)
	return o.Faults, err
}

func ask(ctx context.Context, b brief, limit time.Duration) (o opinion, err error) {
	self, err := os.Executable()
	if err != nil {
		return o, fmt.Errorf("find this program: %w", err)
	}
	question, err := json.Marshal(b)
	if err != nil {
		return o, fmt.Errorf("encode the plan: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	judge := exec.CommandContext(limited, self)
	judge.Env = []string{judgeVar + "=" + (2 * limit).String(), "GOMEMLIMIT=" + strconv.Itoa(maxMemory/2)}
	judge.Stdin, judge.SysProcAttr = bytes.NewReader(question), &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C, which only drains
	answer, err := judge.Output()
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return o, ctx.Err()
	case err != nil && limited.Err() != nil:
		o.Faults.Add("policy", "ran past its time limit of %s", limit)
	case ran:
		o.Faults.Add("policy", "ran out of memory, or crashed")
	case err != nil:
		return o, fmt.Errorf("start the policy's process: %w", err)
	default:
		return o, json.Unmarshal(answer, &o)
	}
	return o, nil
}

// init takes the process over if ask started it.
func init() {
	lifetime, err := time.ParseDuration(os.Getenv(judgeVar))
	if err != nil {
		return
	}
	time.AfterFunc(lifetime, func() { os.Exit(1) })                                    // should its parent have died
	_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: maxMemory, Max: maxMemory}) // macOS may refuse
	var b brief
	if json.NewDecoder(os.Stdin).Decode(&b) != nil || json.NewEncoder(os.Stdout).Encode(b.consider()) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
