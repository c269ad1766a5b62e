package store_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
)

func listening(t *testing.T, url string) *store.Store {
	db, err := store.Open(t.Context(), url, "test", 6, slog.New(slog.DiscardHandler))
	testenv.Must(t, err)
	t.Cleanup(db.Close)
	go db.Listen(t.Context())
	return db
}

func write(ctx context.Context, db *store.Store) error {
	_, err := db.Pool.Exec(ctx, "DO $$ BEGIN CREATE TABLE a (); DROP TABLE a; END $$")
	return err
}

func TestWritesResumeWhenOldConnectionsStayReadOnly(t *testing.T) {
	t.Parallel()
	url := testenv.NewDatabase(t, testenv.Postgres)
	name, _, _ := strings.Cut(path.Base(url), "?")
	testenv.Exec(t, url, "ALTER DATABASE "+name+" SET default_transaction_read_only = on")
	db := listening(t, url)
	testenv.Contains(t, fmt.Sprint(db.Ready(t.Context())), "read-only")
	testenv.Equal(t, "a write meets an outage", store.IsOutage(write(t.Context(), db)), true)

	testenv.Exec(t, testenv.Postgres.URL("postgres"), "ALTER DATABASE "+name+" RESET default_transaction_read_only")
	testenv.Eventually(t, "a write works", func() bool { return write(t.Context(), db) == nil })
}

func TestOfSeveralHostsTheOneThatTakesWritesIsUsed(t *testing.T) {
	t.Parallel()
	standby := &localpg.Server{Dir: t.TempDir(), Password: testenv.Postgres.Password, Settings: []string{"default_transaction_read_only=on"}}
	testenv.Must(t, standby.Start(t.Context()))
	defer standby.Stop()
	url := strings.Replace(testenv.Postgres.URL("postgres"), "@", fmt.Sprintf("@127.0.0.1:%d,", standby.Port), 1)
	db := listening(t, url)
	testenv.Must(t, write(t.Context(), db))
	testenv.Equal(t, "addresses to keep from runs", len(db.Locate(t.Context()).Addresses), 2)
}

// A relay passes connections on to Postgres, but nothing while its lock is held.
type relay struct{ sync.RWMutex }

func (r *relay) start(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	target := fmt.Sprint("127.0.0.1:", testenv.Postgres.Port)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", target); err == nil {
				go r.copy(client, server)
				go r.copy(server, client)
			}
		}
	}()
	return strings.Replace(testenv.Postgres.URL("postgres"), target, listener.Addr().String(), 1)
}

func (r *relay) copy(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		r.RLock()
		_, _ = to.Write(buffer[:n])
		r.RUnlock()
	}
}

func TestSilenceIsAnOutageForAllWhoWait(t *testing.T) {
	t.Parallel()
	var network relay
	db := listening(t, network.start(t))
	woken := db.Watch(t.Context(), "a")
	testenv.Eventually(t, "it listens", func() bool {
		testenv.Must(t, db.InTx(t.Context(), func(tx *store.Tx) error { return tx.Announce(t.Context(), "a") }))
		return len(woken) > 0
	})

	network.Lock()
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var waiting sync.WaitGroup
	for range 200 { // far more than there are connections
		waiting.Go(func() {
			if err := db.Pool.Ping(patience); !store.IsOutage(err) || patience.Err() != nil {
				t.Errorf("the answer is %v", err)
			}
		})
	}
	waiting.Wait()
	network.Unlock()
	testenv.Eventually(t, "it answers again", func() bool { return db.Pool.Ping(t.Context()) == nil })
}

func TestOneTenantLeavesConnectionsToOthersAndToLeases(t *testing.T) {
	t.Parallel()
	db := listening(t, testenv.NewDatabase(t, testenv.Postgres))
	var open atomic.Int32
	occupy := func(tenantID string, until int32) {
		for range 10 {
			go db.InTxFor(t.Context(), tenantID, func(*store.Tx) error { //nolint:errcheck // it ends with the test
				open.Add(1)
				<-t.Context().Done()
				return t.Context().Err()
			})
		}
		testenv.Eventually(t, "it has its share", func() bool { return open.Load() == until })
	}
	occupy("a", 4)
	testenv.Must(t, db.InTxFor(t.Context(), "b", func(*store.Tx) error { return nil }))
	testenv.Equal(t, "the first tenant's transactions", open.Load(), 4)
	occupy("b", 6)
	testenv.Must(t, db.Vital.Notify(t.Context(), "a", "b"))
}
