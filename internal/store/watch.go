package store

import (
	"context"
	"sync"
)

const watchChannel = "stackyard_watch"

// Announce wakes the watchers of subject, in every process, if the transaction commits.
func (tx *Tx) Announce(ctx context.Context, subject string) error {
	return tx.Notify(ctx, watchChannel, subject)
}

// Watch returns a channel that is signalled when subject is announced, until ctx ends.
// Announcements can be missed, so they only shorten a wait: a watcher must poll as well.
func (s *Store) Watch(ctx context.Context, subject string) <-chan struct{} {
	signal := make(chan struct{}, 1)
	s.watchers.add(subject, signal)
	context.AfterFunc(ctx, func() { s.watchers.remove(subject, signal) })
	return signal
}

type watchers struct {
	mu        sync.Mutex
	bySubject map[string]map[chan struct{}]bool
}

func (w *watchers) add(subject string, signal chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bySubject == nil {
		w.bySubject = map[string]map[chan struct{}]bool{}
	}
	if w.bySubject[subject] == nil {
		w.bySubject[subject] = map[chan struct{}]bool{}
	}
	w.bySubject[subject][signal] = true
}

func (w *watchers) remove(subject string, signal chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.bySubject[subject], signal)
	if len(w.bySubject[subject]) == 0 {
		delete(w.bySubject, subject)
	}
}

func (w *watchers) signal(subject string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.bySubject[subject] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
