package servicenow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/outbox"
)

// A row is a record that Stackyard keeps on an instance.
type row struct {
	Table  string `json:"table"`
	ID     string `json:"id"`
	fields fields
}

// recordID gives a record that Stackyard makes the same sys_id every time, so that it is updated and never doubled.
func recordID(path ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "stackyard %q", path)))
}

// named returns a row whose sys_id follows from its table and its name.
func named(table, name string, f fields) row {
	f["name"] = name
	return row{table, recordID(table, name), f}
}

func (r row) String() string {
	return r.Table + " " + cmp.Or(r.fields["name"], r.fields["internal_name"], r.fields["value"], r.ID)
}

func (r row) is(other row) bool { return r.Table == other.Table && r.ID == other.ID }

// prose are the fields that an instance may cut short with no harm done.
var prose = []string{"question_text", "help_text", "title", "text", "description", "short_description"}

// differences returns the row's fields that the instance does not have as they were written.
func (r row) differences(read tableRow) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		want, got := strings.Join(strings.Fields(r.fields[name]), " "), strings.Join(strings.Fields(read[name].Value), " ")
		isCutShort := slices.Contains(prose, name) && got != "" && strings.HasPrefix(want, got)
		isEncrypted := name == "value" && r.fields["type"] == "password2" && got != ""
		if got != want && !isCutShort && !isEncrypted {
			names = append(names, name)
		}
	}
	return names
}

// A notTaken says that an instance has answered a write as a success, and has dropped or changed some of it.
type notTaken struct {
	row    row
	fields []string
}

func (n notTaken) Error() string {
	return fmt.Sprintf("it did not take %s of %s, which may be too long, or closed to the user", strings.Join(n.fields, " and "), n.row)
}

func (n notTaken) Unwrap() error {
	return &outbox.Refusal{Status: http.StatusOK, Tries: dropTries, Why: n.Error()}
}

// put updates a record or inserts it, and reads each field back.
func (t tables) put(ctx context.Context, r row) error {
	written, err := t.patch(ctx, r.Table, r.ID, r.fields)
	if refusedWith(err, http.StatusNotFound) != nil {
		whole := maps.Clone(r.fields)
		whole["sys_id"] = r.ID
		written, err = call[tableRow](ctx, t, http.MethodPost, r.Table, url.Values{}, whole, r.fields.names())
	}
	if err != nil {
		return err
	}
	if dropped := r.differences(written); dropped != nil {
		return notTaken{r, dropped}
	}
	return nil
}

func (t tables) putAll(ctx context.Context, rows []row) error {
	for _, r := range rows {
		if err := t.put(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
