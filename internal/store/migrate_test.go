package store_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/migrations"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m.Run)) }

// golang-migrate passes over a misnamed file in silence.
func TestEveryMigrationIsNamedInSequenceAndApplied(t *testing.T) {
	names, err := fs.Glob(migrations.Files, "*")
	testenv.Must(t, err)
	for i, name := range names {
		testenv.Equal(t, name+" is well named", regexp.MustCompile(fmt.Sprintf(`^%04d_[a-z_]+\.up\.sql$`, i+1)).MatchString(name), true)
	}
	url := testenv.NewStore(t).Pool.Config().ConnString()
	testenv.Equal(t, "version", testenv.Query[int](t, url, "SELECT version FROM schema_migrations WHERE NOT dirty"), len(names))
}

func TestOlderReleaseRefusesANewerSchema(t *testing.T) {
	db := testenv.NewStore(t)
	testenv.Must(t, db.Migrate(t.Context()))
	testenv.Exec(t, db.Pool.Config().ConnString(), "UPDATE schema_migrations SET version = version + 1")
	testenv.Contains(t, fmt.Sprint(db.Migrate(t.Context())), "a newer release")
}

func TestIDsSortByTime(t *testing.T) {
	var ids []string
	for range 200 {
		ids = append(ids, store.NewID("stk"))
		time.Sleep(2 * time.Microsecond)
	}
	testenv.Equal(t, "sorted", slices.IsSorted(ids), true)
}
