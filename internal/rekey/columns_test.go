package rekey

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m.Run)) }

// A column that rotation passed over would be lost with the old key.
func TestEveryBinaryColumnIsRotatedByItsPrimaryKey(t *testing.T) {
	want := []string{"tokens.hash by id", "sessions.hash by hash", "logins.hash by hash"} // not sealed
	for _, c := range columns {
		want = append(want, c.table+"."+c.name+" by "+strings.Join(c.key, ","))
	}
	got := testenv.Query[[]string](t, testenv.NewStore(t).Pool.Config().ConnString(), `
		SELECT array_agg(c.table_name || '.' || c.column_name || ' by ' || (
			SELECT string_agg(k.column_name, ',' ORDER BY k.ordinal_position)
			FROM information_schema.key_column_usage k WHERE k.constraint_name = c.table_name || '_pkey'))
		FROM information_schema.columns c WHERE c.table_schema = 'public' AND c.data_type = 'bytea' AND c.table_name NOT LIKE 'river%'`)
	testenv.Equal(t, "columns", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
