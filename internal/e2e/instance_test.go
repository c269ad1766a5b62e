package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// An instance stands in for ServiceNow: its Table API, with display values, and its OAuth endpoint.
type instance struct {
	*httptest.Server

	mu         sync.Mutex
	tables     map[string]map[string]row
	tokens     map[string]bool
	mishaps    []mishap  // one for each of the next writes to a ticket
	dropped    string    // a ticket's field that an ACL keeps from being written
	badState   string    // one that a data policy refuses
	quietUntil time.Time // by the last Retry-After
	tooEarly   int       // calls that came before then
}

type (
	row    map[string]string
	mishap int
)

const (
	throttled mishap = iota + 1
	tokenRevoked
	asleep
	answerLost
)

var (
	passwords = map[string]string{"stackyard": "writer-password", "admin": "admin-password"}
	journals  = []string{"work_notes", "comments"}
)

func newInstance(t *testing.T) *instance {
	in := &instance{tables: map[string]map[string]row{}, tokens: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth_token.do", in.issueToken)
	mux.HandleFunc("/api/now/table/{table}", in.serveTable)
	mux.HandleFunc("/api/now/table/{table}/{id}", in.serveTable)
	in.Server = httptest.NewServer(mux)
	t.Cleanup(in.Close)
	return in
}

func (in *instance) locked(do func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	do()
}

func (in *instance) issueToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("grant_type") != "client_credentials" || r.FormValue("client_id") != "client" || r.FormValue("client_secret") != "client-secret" {
		fail(w, http.StatusUnauthorized, "access_denied")
		return
	}
	token := rand.Text()
	in.locked(func() { in.tokens[token] = true })
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 1799}`, token)
}

func fail(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"message": %q, "detail": ""}, "status": "failure"}`, message)
}

func (in *instance) serveTable(w http.ResponseWriter, r *http.Request) {
	in.mu.Lock()
	defer in.mu.Unlock()
	table, id := r.PathValue("table"), r.PathValue("id")
	var next mishap
	if table == "sc_req_item" && r.Method == http.MethodPatch && len(in.mishaps) > 0 {
		next, in.mishaps = in.mishaps[0], in.mishaps[1:]
	}
	if time.Now().Before(in.quietUntil) {
		in.tooEarly++
	}
	if next == tokenRevoked {
		clear(in.tokens)
	}
	name, password, isBasic := r.BasicAuth()
	switch {
	case next == throttled:
		in.quietUntil = time.Now().Add(time.Second)
		w.Header().Set("Retry-After", "1")
		fail(w, http.StatusTooManyRequests, "Rate limit exceeded")
	case next == asleep:
		fmt.Fprint(w, "<html><body>Your instance is hibernating</body></html>")
	case (!isBasic || passwords[name] != password) && !in.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]:
		fail(w, http.StatusUnauthorized, "User Not Authenticated")
	case table != "sc_req_item" && name != "admin":
		fail(w, http.StatusForbidden, "Operation Failed")
	case id != "" && in.tables[table][id] == nil:
		fail(w, http.StatusNotFound, "No Record found")
	case next == answerLost:
		in.answer(httptest.NewRecorder(), r, table, id)
		w.WriteHeader(http.StatusBadGateway)
	default:
		in.answer(w, r, table, id)
	}
}

func (in *instance) answer(w http.ResponseWriter, r *http.Request, table, id string) {
	var written row
	_ = json.NewDecoder(r.Body).Decode(&written) // only a write has a body
	if in.badState != "" && written["state"] == in.badState {
		fail(w, http.StatusForbidden, "Data Policy Exception")
		return
	}
	show := func(record row) map[string]row {
		shown := map[string]row{}
		for name := range strings.SplitSeq(r.FormValue("sysparm_fields"), ",") {
			// A journal has no value, and a write's answer does not show the entry yet.
			if shown[name] = (row{"value": record[name], "display_value": record[name]}); slices.Contains(journals, name) {
				if shown[name]["value"] = ""; r.Method != http.MethodGet {
					shown[name]["display_value"] = ""
				}
			}
		}
		return shown
	}
	var result any
	switch {
	case r.Method == http.MethodDelete:
		delete(in.tables[table], id)
		w.WriteHeader(http.StatusNoContent)
		return
	case r.Method == http.MethodPost:
		w.WriteHeader(http.StatusCreated)
		result = show(in.write(table, written["sys_id"], written))
	case id != "":
		delete(written, in.dropped)
		result = show(in.write(table, id, written))
	default:
		found := []map[string]row{}
		for _, record := range in.where(table, r.FormValue("sysparm_query")) {
			found = append(found, show(record))
		}
		result = found
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"result": result}) // the caller may have gone
}

// write makes or changes a record. A journal keeps its entries, the newest first.
func (in *instance) write(table, id string, fields row) row {
	if in.tables[table] == nil {
		in.tables[table] = map[string]row{}
	}
	record := in.tables[table][id]
	if record == nil {
		record = row{"sys_id": id}
		in.tables[table][id] = record
	}
	for name, value := range fields {
		if slices.Contains(journals, name) {
			value += "\n\n" + record[name]
		}
		record[name] = value
	}
	return record
}

// where takes an encoded query of FIELD=VALUE terms, joined by ^.
func (in *instance) where(table, query string) []row {
	found := []row{} // which a script sees as an array, unlike nil
	for _, id := range slices.Sorted(maps.Keys(in.tables[table])) {
		record := in.tables[table][id]
		if !slices.ContainsFunc(strings.Split(query, "^"), func(term string) bool {
			field, value, _ := strings.Cut(term, "=")
			return record[field] != value
		}) {
			found = append(found, maps.Clone(record))
		}
	}
	return found
}

func (in *instance) find(table, query string) (found []row) {
	in.locked(func() { found = in.where(table, query) })
	return found
}

func (in *instance) put(table, id string, fields row) {
	in.locked(func() { in.write(table, id, fields) })
}
