package budget

import (
	"context"
	"io"
	"runtime/debug"
	"sync"
)

const megabyte = 1 << 20

// The process's budgets of memory, in bytes. Work that needs several takes them in this order.
var (
	// Transit is for files on their way in or out, which take as long as a client likes.
	Transit = New(208*megabyte, 104*megabyte, 4*megabyte)

	// Files is for modules' files. It is never held while a client or an engine is waited for.
	Files = New(Whole, Whole, 16*megabyte)

	// Parsing is for states, plans and other JSON, each at [Parsed] of its size.
	Parsing = New(Whole, Whole/2, 8*megabyte)
)

// Whole is all of a budget, for work that cannot tell its size beforehand.
const Whole = 512 * megabyte

// Parsed returns the memory that it takes to work on JSON of this size.
func Parsed(size int) int64 { return 10 * int64(size) }

// Meter returns a reader that waits for Transit before it passes the size that is exempt. Size is the most that r will give.
// That amount is held until ctx ends.
func Meter(ctx context.Context, tenantID string, r io.Reader, size int64) io.Reader {
	return &meter{reader: r, free: Transit.exempt, wait: sync.OnceValue(func() error { return Transit.Until(ctx, tenantID, size) })}
}

type meter struct {
	reader io.Reader
	free   int64
	wait   func() error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.free <= 0 {
		if err := m.wait(); err != nil {
			return 0, err
		}
	}
	n, err := m.reader.Read(p)
	m.free -= int64(n)
	return n, err
}

// A garbageCollector keeps the garbage of large work from doubling its memory. That work has few and large objects,
// so collecting often costs little.
type garbageCollector struct {
	mu      sync.Mutex
	large   int // holds
	percent int // as it was before them
}

var collector garbageCollector

// note takes an amount as it is held, and its negative as it is released.
func (c *garbageCollector) note(amount int64) {
	const large, eagerPercent = 64 * megabyte, 10
	if -large < amount && amount < large {
		return
	}
	if amount < 0 {
		debug.FreeOSMemory() // before the next in line begins
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if amount > 0 {
		if c.large == 0 {
			c.percent = debug.SetGCPercent(eagerPercent)
		}
		c.large++
		return
	}
	c.large--
	if c.large == 0 {
		debug.SetGCPercent(c.percent)
	}
}

// Growing returns a function for work that learns its size only as it goes. Once that is no longer exempt, it takes all that it may.
func (h *Hold) Growing(ctx context.Context) func(size int64) error {
	return func(size int64) error {
		if h == nil || size <= h.budget.exempt {
			return nil
		}
		return h.Need(ctx, Whole)
	}
}
