package worker

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/state"
)

// Checkpoints are spaced out, so that a fast apply's many states become few, and a large state takes at most a tenth of the time.
const (
	shortestPause = 200 * time.Millisecond
	longestPause  = 10 * time.Second
	pausePerCost  = 9
)

// The worker halted before the run's last state was in Postgres. The run is left to the reaper,
// and the state to the next worker that starts with this data folder.
var (
	errSpooled = errors.New("the state is in the spool")
	errUnsaved = errors.New("the state is in the run folder")
)

// A checkpointer ships the state file to Postgres as the engine rewrites it.
type checkpointer struct {
	*attempt

	cancel  context.CancelFunc
	running sync.WaitGroup
	good    *state.Snapshot // the newest whole state
	seen    fs.FileInfo     // of the file at the last look
	cost    time.Duration   // of the last checkpoint
}

// watchState starts a checkpointer.
func (a *attempt) watchState() *checkpointer {
	c := &checkpointer{attempt: a, good: a.task.State}
	ctx, cancel := context.WithCancel(context.WithoutCancel(a.halt))
	c.cancel = cancel
	c.running.Go(func() {
		for c.pause(ctx) {
			c.ship(ctx)
		}
	})
	return c
}

// pause waits for the next checkpoint's turn, and reports whether ctx still lasts.
//
// Once the engine is interrupted, it keeps each whole state that it can catch. OpenTofu then rewrites the file
// from a goroutine that it does not wait for, so an apply that was just ending can exit with the file emptied.
func (c *checkpointer) pause(ctx context.Context) bool {
	turn := time.After(min(max(shortestPause, pausePerCost*c.cost), longestPause))
	for {
		select {
		case <-ctx.Done():
			return false
		case <-turn:
			return true
		case <-c.folder.Interrupted():
			if c.changed() {
				c.read()
			}
			time.Sleep(time.Millisecond)
		}
	}
}

// stop returns the newest whole state, and whether that is what the engine left.
func (c *checkpointer) stop() (*state.Snapshot, bool) {
	c.cancel()
	c.running.Wait()
	isWhole := c.read()
	if rescued := rescuedState(c.folder, c.good); rescued != nil {
		c.journal.add(engine.Message{Level: "warn", Text: "The engine could not write its state file. The state has been rescued, and is stored."})
		return rescued, true
	}
	return c.good, isWhole
}

// rescuedState returns the state that an engine could not write to its file, if that is newer than last.
// OpenTofu leaves the serial as it was, so the state gets the next.
func rescuedState(folder *engine.Folder, last *state.Snapshot) *state.Snapshot {
	rescued, _ := state.Parse(folder.RescuedState())
	if rescued == nil || last != nil && !rescued.Follows(last) {
		return nil
	}
	rescued, _ = rescued.WithSerial(rescued.Serial() + 1) // it has just been parsed
	return rescued
}

func (c *checkpointer) ship(ctx context.Context) {
	// Terraform empties the file, encodes the state and only then writes it. In a fast apply the
	// file is whole for moments at a time, so it takes many looks to catch it.
	start := time.Now()
	for c.changed() {
		if isWhole := c.read(); isWhole {
			break
		}
		if !sleep(ctx, time.Millisecond) {
			return
		}
		start = time.Now()
	}
	c.cost = 0
	if c.isStored(c.good) {
		return
	}
	if err := c.save(c.good); err != nil {
		c.log.Warn("checkpoint not stored", "error", err)
		return
	}
	c.cost = time.Since(start)
}

// changed reports whether the file is other than at the last look that could read it.
func (c *checkpointer) changed() bool {
	info, err := c.folder.StatState()
	if err != nil {
		return false
	}
	if c.seen != nil && info.Size() == c.seen.Size() && info.ModTime().Equal(c.seen.ModTime()) {
		return false
	}
	c.seen = info
	return true
}

// read takes the file as the newest state if it is whole, is this stack's, and has not gone back.
func (c *checkpointer) read() bool {
	file, err := c.folder.ReadState()
	if err != nil || len(file) == 0 {
		c.seen = nil
		return false
	}
	if bytes.Equal(file, c.good.File()) {
		return true
	}
	snapshot, err := state.Parse(file)
	if err != nil || !snapshot.Follows(c.good) {
		return false
	}
	c.good = snapshot
	return true
}

// save makes one try to store a state, and failing that leaves it in the spool.
func (a *attempt) save(snapshot *state.Snapshot) error {
	err := callDB(a.halt, func(ctx context.Context) error { return a.Runner.SaveState(ctx, a.lease, snapshot) })
	if err == nil {
		a.checkpoint = snapshot
		a.spool.drop(a.lease, snapshot.Serial()+1)
		return nil
	}
	if spoolErr := a.spool.put(a.lease, snapshot); spoolErr != nil {
		return errors.Join(errUnsaved, err, spoolErr)
	}
	return errors.Join(errSpooled, err)
}

func (a *attempt) isStored(snapshot *state.Snapshot) bool {
	return snapshot == a.task.State && !a.task.Run.Options.EditsState() || snapshot == a.checkpoint
}

// saveFinal returns once the run's last state is in Postgres, or the worker halts.
func (a *attempt) saveFinal(snapshot *state.Snapshot) error {
	if a.isStored(snapshot) {
		return nil
	}
	return a.retryUntilLeaseLost(func(context.Context) error { return a.save(snapshot) })
}
