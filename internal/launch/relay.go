package launch

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// terraform-exec keeps each line of the output in memory, and all of the errors.
const (
	maxLine   = 512 << 20 // a line may be a whole plan or state
	maxStderr = 16 << 20
)

// relay returns a pipe whose content is copied to the worker. An engine that cannot write its output
// cannot write its state either: a closed pipe kills it and a full one stalls it. So once the engine
// is to stop, what the worker does not take in good time is dropped.
func (l *launcher) relay(relays *sync.WaitGroup, worker io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	chunks := make(chan []byte, 256)
	relays.Go(func() {
		for chunk := range chunks {
			_, _ = worker.Write(chunk) // the worker may be dead
		}
	})
	go l.collect(r, chunks)
	return w, nil
}

func (l *launcher) collect(engine io.Reader, chunks chan<- []byte) {
	defer close(chunks)
	goodTime := 250 * time.Millisecond
	buffer := make([]byte, 32<<10)
	for {
		n, err := engine.Read(buffer)
		if err != nil {
			return
		}
		chunk := slices.Clone(buffer[:n])
		select {
		case chunks <- chunk:
			continue
		case <-l.deserted:
		}
		if len(chunks) < cap(chunks) {
			chunks <- chunk
			continue
		}
		select {
		case chunks <- chunk:
		case <-time.After(goodTime):
			goodTime = 0
		}
	}
}

// A lineLimit drops the rest of a line that has passed its limit.
type lineLimit struct {
	to            io.Writer
	limit, length int
}

func (l *lineLimit) Write(chunk []byte) (int, error) {
	size := len(chunk)
	if l.length > l.limit {
		end := bytes.IndexByte(chunk, '\n')
		if end < 0 {
			return size, nil
		}
		chunk = chunk[end:]
	}
	l.length += len(chunk)
	if end := bytes.LastIndexByte(chunk, '\n'); end >= 0 {
		l.length = len(chunk) - end - 1
	}
	_, err := l.to.Write(chunk)
	return size, err
}

// A totalLimit drops all that comes when it has no more room.
type totalLimit struct {
	to   io.Writer
	room int
}

func (t *totalLimit) Write(chunk []byte) (int, error) {
	kept := chunk[:min(len(chunk), t.room)]
	t.room -= len(kept)
	_, err := t.to.Write(kept)
	return len(chunk), err
}
