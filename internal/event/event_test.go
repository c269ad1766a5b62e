package event

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m.Run)) }

// A reader follows the feed of a new tenant.
type reader struct {
	db     *store.Store
	actor  access.Actor
	cursor string
	types  []string
}

func newReader(t *testing.T) reader {
	r := reader{db: testenv.NewStore(t), actor: access.Service("ten_1")}
	testenv.Must(t, r.db.CreateTenant(t.Context(), r.actor.TenantID, "acme"))
	return r
}

func (r *reader) read(t *testing.T) {
	page, err := NewFeed(r.db).Read(t.Context(), r.actor, store.Page{Cursor: r.cursor, Limit: 7})
	testenv.Must(t, err)
	for _, e := range page.Items {
		r.types = append(r.types, e.Type)
		testenv.Equal(t, "id", e.ID, int64(len(r.types)))
	}
	r.cursor = page.Next
}

func (r *reader) write(t *testing.T, eventType string, beforeCommit func() error) error {
	return r.db.InTx(t.Context(), func(tx *store.Tx) error {
		return errors.Join(Append(t.Context(), tx, r.actor, Event{Type: eventType}), beforeCommit())
	})
}

func TestSlowWriterHoldsUpNobodyAndIsNotMissed(t *testing.T) {
	r := newReader(t)
	testenv.Must(t, r.write(t, "slow", func() error {
		err := r.write(t, "quick", func() error { return nil })
		r.read(t)
		testenv.Equal(t, "events before the slow commit", r.types, []string{"quick"})
		return err
	}))
	r.read(t)
	testenv.Equal(t, "events", r.types, []string{"quick", "slow"})
}

func TestReadersAgreeAndMissNothingWhileManyWrite(t *testing.T) {
	const writers, each = 10, 60
	base := newReader(t)
	var writing sync.WaitGroup
	defer writing.Wait()
	for w := range writers {
		writing.Go(func() {
			for n := range each {
				_ = base.write(t, "rolled back", func() error { return errors.New("no") })
				if err := base.write(t, fmt.Sprint(w, " ", n), func() error { return nil }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	readers := []reader{base, base, base}
	t.Run("readers", func(t *testing.T) {
		for i := range readers {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				testenv.Eventually(t, "all is read", func() bool { readers[i].read(t); return len(readers[i].types) >= writers*each })
			})
		}
	})
	next := make([]int, writers)
	for _, eventType := range readers[0].types {
		var w, n int
		_, err := fmt.Sscan(eventType, &w, &n)
		testenv.Must(t, err)
		testenv.Equal(t, "a writer's next event", n, next[w])
		next[w]++
	}
	testenv.Equal(t, "other readers", [][]string{readers[1].types, readers[2].types}, [][]string{readers[0].types, readers[0].types})
}
