package launch

import (
	"bufio"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// exitNoCompanion is the keeper's exit code if the companion did not come up.
const exitNoCompanion = 125

var errNoCompanion = errors.New("the companion did not come up")

// A companion is this binary once more, which runs beside the engine and in its sandbox.
// It shares a socket with the keeper, as its file descriptor 3, and is to end when that does.
type companion struct {
	pid  int
	line *os.File
}

// startCompanion starts a companion as attributes describe the engine, but with one more variable.
// It returns the companion's first line, which is a variable for the engine.
func startCompanion(variable string, attributes os.ProcAttr) (_ *companion, forEngine string, err error) {
	ours, theirs, err := newLine()
	if err != nil {
		return nil, "", err
	}
	attributes.Env = append(slices.Clip(attributes.Env), variable)
	attributes.Files = append(slices.Clip(attributes.Files), theirs)
	process, err := os.StartProcess(os.Args[0], os.Args[:1], &attributes)
	theirs.Close()
	if err != nil {
		return nil, "", errors.Join(errNoCompanion, err)
	}
	forEngine, err = bufio.NewReader(ours).ReadString('\n')
	if err != nil {
		return nil, "", errNoCompanion
	}
	return &companion{pid: process.Pid, line: ours}, strings.TrimSpace(forEngine), nil
}

// dismiss gives the companion a moment to end its own children, and to say its last words.
func (c *companion) dismiss() {
	const lastWords = 3 * time.Second
	c.line.Close()
	ended := make(chan struct{})
	go func() {
		_, _ = unix.Wait4(c.pid, nil, 0, nil) // it may have been reaped already
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(lastWords):
	}
}
