package worker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/stack/runner"
)

// Of a log, and of each line, the head and the tail are kept.
const (
	logHead  = 4 << 20
	logTail  = 1 << 20
	lineHead = 12 << 10
	lineTail = 4 << 10

	shortestLine = 8 // what a shorter one counts as, since each line is stored with its time and level
	reportEvery  = 50 * time.Millisecond
)

// A journal takes what an engine says without ever making it wait, and reports it in the background.
type journal struct {
	report  func(lines []record.Line, steps []engine.Step)
	wake    chan struct{}
	closing chan struct{}
	running sync.WaitGroup
	close   func() // reports the rest; may be called again

	mu       sync.Mutex
	mask     seal.Mask
	tokens   []string // which are renewed while an engine runs
	ofTokens seal.Mask
	last     int32 // the number of the last line handed to report
	lines    []record.Line
	steps    []engine.Step
	headSize int
	tail     []record.Line // held back until the end
	tailSize int
	cut      int
}

func (a *attempt) openJournal() *journal {
	return newJournal(a.task.LastLine, func(lines []record.Line, steps []engine.Step) {
		err := a.retryOnOutage(func(ctx context.Context) error { return a.Runner.Report(ctx, a.lease, a.task, lines, steps) })
		if err != nil && !errors.Is(err, runner.ErrLeaseGone) {
			a.log.Warn("part of the log is lost", "error", err)
		}
	})
}

func newJournal(last int32, report func([]record.Line, []engine.Step)) *journal {
	j := &journal{report: report, last: last, wake: make(chan struct{}, 1), closing: make(chan struct{})}
	j.close = sync.OnceFunc(func() {
		close(j.closing)
		j.running.Wait()
		if j.cut > 0 {
			j.lines = append(j.lines, record.Line{Time: j.tail[0].Time, Level: "warn", Text: fmt.Sprintf("[… %d lines cut …]", j.cut)})
		}
		j.lines = append(j.lines, j.tail...)
		j.flush()
	})
	j.running.Go(j.run)
	return j
}

func (j *journal) use(mask seal.Mask) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.mask = mask
}

// hide masks a token from now on.
func (j *journal) hide(token string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tokens = append(j.tokens, token)
	j.ofTokens = seal.NewMask(j.tokens...)
}

func (j *journal) hiddenTokens() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.tokens)
}

func (j *journal) add(m engine.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	line := record.Line{Time: time.Now().UTC(), Level: m.Level, Text: m.Text, Step: m.Step}
	line = withoutNewID(line).Masked(j.ofTokens).Masked(j.mask)
	line.Text = shorten(line.Text)
	if line.Step != nil {
		line.Step.ID = shorten(line.Step.ID)
		j.steps = append(j.steps, *m.Step) // unmasked, to be compared with the state
	}
	j.keep(line)
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// keep puts a line into the head while that has room, and otherwise into the tail, which drops its oldest.
func (j *journal) keep(line record.Line) {
	if j.headSize < logHead {
		j.lines = append(j.lines, line)
		j.headSize += sizeOf(line)
		return
	}
	j.tail = append(j.tail, line)
	j.tailSize += sizeOf(line)
	for j.tailSize > logTail {
		j.tailSize -= sizeOf(j.tail[0])
		j.tail = j.tail[1:]
		j.cut++
	}
}

var idInText = regexp.MustCompile(`(?s)(complete after \S+) \[\w+=.*`)

// withoutNewID takes out the id that a step has ended with. Only a whole state shows whether that id is a secret.
func withoutNewID(line record.Line) record.Line {
	if line.Step == nil || line.Step.Stage != engine.Finished {
		return line
	}
	step := *line.Step
	step.ID = ""
	line.Step = &step
	line.Text = idInText.ReplaceAllString(line.Text, "$1")
	return line
}

func (j *journal) run() {
	for {
		select {
		case <-j.closing:
			return
		case <-j.wake:
			j.flush()
		}
		select {
		case <-j.closing:
			return
		case <-time.After(reportEvery):
		}
	}
}

func (j *journal) flush() {
	j.mu.Lock()
	lines := j.lines
	steps := j.steps
	j.lines = nil
	j.steps = nil
	j.mu.Unlock()

	for i := range lines {
		j.last++
		lines[i].Number = j.last
	}
	if len(lines)+len(steps) > 0 {
		j.report(lines, steps)
	}
}

func sizeOf(line record.Line) int { return max(len(line.Text)+1, shortestLine) }

// shorten comes after masking, so that no cut leaves half a secret.
func shorten(text string) string {
	if cut := len(text) - lineHead - lineTail; cut > 0 {
		text = fmt.Sprintf("%s [… %d bytes cut …] %s", text[:lineHead], cut, text[len(text)-lineTail:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
