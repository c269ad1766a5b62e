package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
)

// A Message is one thing that an engine said. It may hold secrets.
type Message struct {
	Level string // info, warn or error
	Text  string
	Step  *Step

	// Warning is the text of a warning about the configuration. A failed check is none, since the plan has its result.
	Warning string
}

// A Step is news of one resource, or one Terraform action, during an apply.
type Step struct {
	Address string `json:"address"`
	Action  string `json:"action"` // the engine's word: create, update, delete, read …; or invoke
	Stage   Stage  `json:"stage"`
	ID      string `json:"id,omitempty"`
}

// A Stage is how far a Step has come.
type Stage string

// The stages.
const (
	Begun    Stage = "begun"
	Finished Stage = "finished"
	Failed   Stage = "failed"
)

var (
	resourceStages = map[string]Stage{"apply_start": Begun, "apply_complete": Finished, "apply_errored": Failed}
	actionStages   = map[string]Stage{"action_start": Begun, "action_complete": Finished, "action_errored": Failed}
)

// output turns an engine's two streams into messages. Its writers never fail, since that would hang the engine.
type output struct {
	stdout, stderr lines

	mu       sync.Mutex
	emit     func(Message)
	problems []string
	unmarked []tfjson.Range

	state          []byte // what an engine prints when it can write its state nowhere
	ranOutOfMemory bool
	hasSpoken      bool
}

// stateDump begins the line with such a state, which is full of secrets and may be long.
var stateDump = []byte(`{"@level":"info","@message":"Emergency state dump"`)

func newOutput(emit func(Message)) *output {
	o := &output{emit: emit}
	o.stdout.each, o.stderr.each = o.read, o.read
	return o
}

func (o *output) close() {
	o.stdout.flush()
	o.stderr.flush()
}

// event is a line of the engines' machine-readable output.
type event struct {
	Level   string `json:"@level"`
	Message string `json:"@message"`
	Type    string `json:"type"`
	Hook    struct {
		Resource struct {
			Addr string `json:"addr"`
		} `json:"resource"`
		Action json.RawMessage `json:"action"` // a word for a resource, and an object for a Terraform action
		ID     string          `json:"id_value"`
	} `json:"hook"`
	Diagnostic *tfjson.Diagnostic `json:"diagnostic"`
}

// step returns nil for an event that is no news of a resource or a Terraform action.
func (e event) step() *Step {
	if stage, ok := resourceStages[e.Type]; ok {
		step := &Step{Address: e.Hook.Resource.Addr, Stage: stage, ID: e.Hook.ID}
		_ = json.Unmarshal(e.Hook.Action, &step.Action) // any other shape leaves the step without a word
		return step
	}
	if stage, ok := actionStages[e.Type]; ok {
		var action struct{ Addr string }
		_ = json.Unmarshal(e.Hook.Action, &action) // as above
		return &Step{Address: action.Addr, Action: "invoke", Stage: stage}
	}
	return nil
}

func (o *output) read(line []byte) {
	const maxProblems = 100
	o.mu.Lock()
	defer o.mu.Unlock()

	o.hasSpoken = true
	if bytes.HasPrefix(line, stateDump) {
		var dump struct{ State json.RawMessage }
		_ = json.Unmarshal(line, &dump) // one that was cut leaves no state
		o.state = dump.State
		return
	}
	var e event
	_ = json.Unmarshal(line, &e) // a field of a shape that a later engine brings is skipped, and the others are read
	if e.Level == "" {
		e = event{Level: "warn", Message: string(line)} // a crash, or a provider that writes past the engine
	}
	if isOutOfMemory(e) {
		o.ranOutOfMemory = true
	}
	message := Message{Level: e.Level, Text: strings.TrimRight(e.Message, " \n"), Step: e.step()}
	if d := e.Diagnostic; d != nil {
		problem := describe(*d)
		message.Text = strings.TrimSuffix(e.Message, d.Summary) + problem
		if d.Severity == tfjson.DiagnosticSeverityWarning && !strings.HasPrefix(d.Summary, "Check block assertion") {
			message.Warning = problem
		}
		if isUnmarkedOutput(*d) {
			o.unmarked = append(o.unmarked, *d.Range)
			message = Message{Level: "info", Text: fmt.Sprintf("The output at %s:%d holds a secret, and is not marked sensitive.", d.Range.Filename, d.Range.Start.Line)}
		}
		if d.Severity == tfjson.DiagnosticSeverityError && len(o.problems) < maxProblems {
			o.problems = append(o.problems, problem)
		}
	}
	if o.emit != nil && strings.TrimSpace(message.Text) != "" {
		o.emit(message)
	}
}

// warn adds a message of the worker's own.
func (o *output) warn(text string) {
	if o.emit != nil {
		o.emit(Message{Level: "warn", Text: text})
	}
}

// isOutOfMemory knows the last words of an engine or a provider that the kernel has refused more memory.
func isOutOfMemory(e event) bool {
	return e.Type == "" && strings.HasPrefix(e.Message, "fatal error: ") && strings.Contains(e.Message, " memory")
}

// isUnmarkedOutput reports whether a diagnostic is about a root output that holds a secret and does not say so.
func isUnmarkedOutput(d tfjson.Diagnostic) bool {
	return d.Summary == "Output refers to sensitive values" && d.Range != nil
}

// describe leaves out a diagnostic's snippet, which can quote the variables file.
func describe(d tfjson.Diagnostic) string {
	var where []string
	if d.Address != "" {
		where = append(where, d.Address)
	}
	if d.Range != nil && !strings.HasSuffix(d.Range.Filename, varsFile) {
		where = append(where, fmt.Sprintf("%s:%d", d.Range.Filename, d.Range.Start.Line))
	}
	d.Detail, _, _ = strings.Cut(d.Detail, "If you wish to automatically generate config") // advice for a command line that users do not have
	text := d.Summary
	if len(where) > 0 {
		text += " (" + strings.Join(where, ", ") + ")"
	}
	if d.Detail != "" {
		text += ": " + strings.TrimSpace(d.Detail)
	}
	return text
}

// lines splits a stream into lines, and bounds the memory that one can take.
type lines struct {
	each    func(line []byte)
	partial []byte
	dropped int
}

const maxLine = 4 << 20

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		limit := maxLine
		if bytes.HasPrefix(l.partial, stateDump) || len(l.partial) == 0 && bytes.HasPrefix(part, stateDump) {
			limit = maxState
		}
		kept := min(len(part), limit-len(l.partial))
		l.partial = append(l.partial, part[:kept]...)
		l.dropped += len(part) - kept
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	line := bytes.TrimRight(l.partial, "\r\n")
	if l.dropped > 0 {
		line = fmt.Appendf(slices.Clip(line), " [… %d bytes cut]", l.dropped)
	}
	if len(line) > 0 {
		l.each(line)
	}
	l.partial, l.dropped = l.partial[:0], 0
}
