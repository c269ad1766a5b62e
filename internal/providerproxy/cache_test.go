package providerproxy

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/testenv"
)

var sample = Schema{Protocol: 5, Types: []byte("the types"), HasIdentities: true, Identities: []byte("the identities")}

func TestSchemaIsFoundUnderItsOwnKeyAlone(t *testing.T) {
	cache := Cache{Dir: t.TempDir()}
	testenv.Must(t, cache.Put(Key{"acme", "aws", []string{"A=1", "B=2"}}, sample))
	found, err := cache.Get(Key{"acme", "aws", []string{"B=2", "A=1"}})
	testenv.Must(t, err)
	testenv.Equal(t, "schema", found, sample)
	for _, other := range []Key{
		{"globex", "aws", []string{"A=1", "B=2"}},
		{"acme", "google", []string{"A=1", "B=2"}},
		{"acme", "aws", []string{"A=1", "B=3"}},
		{"acme", "aws", []string{"A=1 B=2"}},
	} {
		_, err := cache.Get(other)
		testenv.Equal(t, "is missing", errors.Is(err, fs.ErrNotExist), true)
	}
}

func TestDamagedEntryNeverGivesAnotherSchema(t *testing.T) {
	cache := Cache{Dir: t.TempDir()}
	path := cache.path(Key{})
	testenv.Must(t, cache.Put(Key{}, sample))
	whole, err := os.ReadFile(path)
	testenv.Must(t, err)
	for i := range whole {
		flipped := append([]byte(nil), whole...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{whole[:i], flipped} {
			testenv.Must(t, os.WriteFile(path, damaged, 0o600))
			found, err := cache.Get(Key{})
			if !errors.Is(err, ErrDamaged) {
				testenv.Equal(t, "schema", found, sample)
			}
		}
	}
}

func TestPruningKeepsWhatWasUsedLast(t *testing.T) {
	cache := Cache{Dir: t.TempDir()}
	keys := []Key{{Tenant: "oldest"}, {Tenant: "older"}, {Tenant: "old"}}
	for i, key := range keys {
		testenv.Must(t, cache.Put(key, sample))
		testenv.Must(t, os.Chtimes(cache.path(key), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	_, err := cache.Get(keys[0])
	testenv.Must(t, err)
	entry, err := os.Stat(cache.path(keys[0]))
	testenv.Must(t, err)

	testenv.Must(t, cache.Prune(2*entry.Size()))
	var kept []string
	for _, key := range keys {
		if _, err := cache.Get(key); err == nil {
			kept = append(kept, key.Tenant)
		}
	}
	testenv.Equal(t, "kept", kept, []string{"oldest", "old"})
}
