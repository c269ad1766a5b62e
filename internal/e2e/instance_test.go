package e2e

import (
	"crypto/rand"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// An instance stands in for ServiceNow: its Table API, with display values, and its OAuth endpoint.
type instance struct {
	*httptest.Server

	t      *testing.T
	rules  sync.WaitGroup // that are running
	jobs   atomic.Int32   // how many were started
	viaMID atomic.Int32   // calls through a MID Server

	mu         sync.Mutex
	tables     map[string]map[string]row
	tokens     map[string]bool
	mishaps    []mishap  // one for each of the next writes to a ticket
	closed     string    // a table that only the admin may use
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
	in := &instance{t: t, tables: map[string]map[string]row{}, tokens: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth_token.do", in.issueToken)
	mux.HandleFunc("/api/now/table/{table}", in.serveTable)
	mux.HandleFunc("/api/now/table/{table}/{id}", in.serveTable)
	in.Server = httptest.NewServer(mux)
	t.Cleanup(in.rules.Wait)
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
	isForANote := table == "sc_req_item" && !strings.Contains(r.FormValue("sysparm_fields"), "cmdb_ci") // the CMDB's calls go beside those
	if isForANote && r.Method == http.MethodPatch && len(in.mishaps) > 0 {
		next, in.mishaps = in.mishaps[0], in.mishaps[1:]
	}
	if isForANote && time.Now().Before(in.quietUntil) {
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
	case definitions[table] == nil:
		fail(w, http.StatusBadRequest, "Invalid table "+table)
	case name != "admin" && (table == in.closed || !slices.Contains([]string{"sc_req_item", "cmdb_ci", "sys_user", "sys_user_group"}, table)):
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
	for _, name := range slices.Concat(slices.Collect(maps.Keys(written)), strings.FieldsFunc(r.FormValue("sysparm_fields"), func(c rune) bool { return c == ',' })) {
		column, isKnown := definitions[table][name]
		if !isKnown {
			fail(w, http.StatusBadRequest, "Invalid field "+name)
			return
		}
		if column.isReadOnly {
			delete(written, name)
		}
	}
	show := func(record row) map[string]row {
		shown := map[string]row{}
		for name := range strings.SplitSeq(r.FormValue("sysparm_fields"), ",") {
			// A journal has no value, and a write's answer does not show the entry yet.
			if shown[name] = (row{"value": record[name], "display_value": record[name]}); table == "sc_req_item" && slices.Contains(journals, name) {
				if shown[name]["value"] = ""; r.Method != http.MethodGet {
					shown[name]["display_value"] = ""
				}
			}
		}
		if record["delivery_plan"] == "default-plan" && shown["delivery_plan"] != nil {
			shown["delivery_plan"]["display_value"] = "DEFAULT"
		}
		if record["type"] == "password2" && shown["value"] != nil {
			shown["value"] = row{"value": "encrypted"}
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
		in.setOffRules(table, written["sys_id"])
	case id != "":
		delete(written, in.dropped)
		result = show(in.write(table, id, written))
		if written != nil {
			in.setOffRules(table, id)
		}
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
		record = row{}
		for name, column := range definitions[table] {
			record[name] = column.first
		}
		record["sys_id"] = id
		in.tables[table][id] = record
	}
	for name, value := range fields {
		column, isKnown := definitions[table][name]
		if !isKnown {
			in.t.Errorf("%s has no field %s", table, name)
		}
		if column.length > 0 {
			value = fmt.Sprintf("%.*s", column.length, value)
		}
		if table == "sc_req_item" && slices.Contains(journals, name) {
			value += "\n\n" + record[name]
		}
		record[name] = value
	}
	if fields["state"] != "" && record["active"] != "" {
		record["active"] = strconv.FormatBool(!slices.Contains([]string{"3", "4", "7"}, record["state"]))
	}
	return record
}

var queryTerm = regexp.MustCompile(`^(OR)?([a-z_]+)(=|!=|STARTSWITH|LIKE|NOT IN|DYNAMIC)(.*)$`)

// matches takes an encoded query: terms joined by ^, or by ^OR.
func (r row) matches(query string) bool {
	var all []bool
	for term := range strings.SplitSeq(query, "^") {
		parts := queryTerm.FindStringSubmatch(term)
		if parts == nil { // it is empty, or an order
			continue
		}
		have, want := r[parts[2]], parts[4]
		holds := map[string]bool{
			"=":          have == want,
			"!=":         have != want,
			"STARTSWITH": strings.HasPrefix(have, want),
			"LIKE":       strings.Contains(have, want),
			"NOT IN":     !slices.Contains(strings.Split(want, ","), have),
		}[parts[3]]
		if parts[1] == "OR" {
			all[len(all)-1] = all[len(all)-1] || holds
		} else {
			all = append(all, holds)
		}
	}
	return !slices.Contains(all, false)
}

func (in *instance) where(table, query string) []row {
	found := []row{} // which a script sees as an array, unlike nil
	for _, id := range slices.Sorted(maps.Keys(in.tables[table])) {
		if record := in.tables[table][id]; record.matches(query) {
			found = append(found, maps.Clone(record))
		}
	}
	return found
}

// A column is a field's definition.
type column struct {
	length     int
	isReadOnly bool
	first      string
}

// definitions has the columns of each table.
var definitions = func() map[string]map[string]column {
	tables := map[string]map[string]column{}
	for _, line := range regexp.MustCompile(`(?m)^(\w+) (.*)`).FindAllStringSubmatch(read("testdata/servicenow-tables.txt"), -1) {
		tables[line[1]] = map[string]column{"sys_id": {}}
		for _, field := range regexp.MustCompile(`(\w+):?(\d*)(!?)=?(\S*)`).FindAllStringSubmatch(line[2], -1) {
			length, _ := strconv.Atoi(field[2]) // 0 if it has none
			tables[line[1]][field[1]] = column{length, field[3] != "", field[4]}
		}
	}
	return tables
}()

// commit does what an instance does with an update set, which no field is closed to.
func (in *instance) commit(file string) {
	var set struct {
		Header struct {
			ID string `xml:"sys_id"`
		} `xml:"sys_remote_update_set"`
		Updates []struct {
			Set     string `xml:"remote_update_set"`
			Payload string `xml:"payload"`
		} `xml:"sys_update_xml"`
	}
	must(in.t, xml.Unmarshal([]byte(read(file)), &set))
	for _, update := range set.Updates {
		equal(in.t, "an update's set", update.Set, set.Header.ID)
		var change struct {
			Table  string `xml:"table,attr"`
			Record struct {
				Action string `xml:"action,attr"`
				Fields []struct {
					XMLName xml.Name
					Text    string `xml:",chardata"`
				} `xml:",any"`
			} `xml:",any"`
		}
		must(in.t, xml.Unmarshal([]byte(update.Payload), &change))
		fields := row{}
		for _, f := range change.Record.Fields {
			fields[f.XMLName.Local] = f.Text
		}
		in.put(change.Table, fields["sys_id"], fields)
		if change.Record.Action == "DELETE" {
			in.locked(func() { delete(in.tables[change.Table], fields["sys_id"]) })
		}
	}
}

func (in *instance) find(table, query string) (found []row) {
	in.locked(func() { found = in.where(table, query) })
	return found
}

func (in *instance) put(table, id string, fields row) {
	in.locked(func() { in.write(table, id, fields) })
}
