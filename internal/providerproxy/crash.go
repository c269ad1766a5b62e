package providerproxy

import (
	"bytes"
	"sync"
)

// maxTraceLines is as much as the engines keep.
const maxTraceLines = 100

// A crashLog gets a provider's standard error, a line or a line's end at a time, and keeps what a dying Go program writes.
// The rest is the provider's log, which may hold secrets.
type crashLog struct {
	mu        sync.Mutex
	trace     bytes.Buffer
	lines     int
	isMidLine bool
	isKept    bool // the current line
}

func (c *crashLog) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isMidLine {
		c.isKept = c.belongsToTrace(text)
	}
	c.isMidLine = !bytes.HasSuffix(text, []byte("\n"))
	if !c.isKept {
		return len(text), nil
	}
	if !c.isMidLine {
		c.lines++
	}
	return c.trace.Write(text)
}

func (c *crashLog) belongsToTrace(line []byte) bool {
	if c.lines == 0 {
		return bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	}
	isLogged := bytes.HasPrefix(line, []byte(`{"@`))
	return c.lines < maxTraceLines && !isLogged
}

func (c *crashLog) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trace.String()
}
