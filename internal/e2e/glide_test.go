package e2e

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/dop251/goja"
)

// A glide is one run of a business rule: by whom, and what it left on the form.
type glide struct {
	User     string
	Approver bool
	Note     string // the work note that is being saved
	Aborted  bool
	Errors   []string
}

// setOffRules runs a table's asynchronous rules after a write, as jobs. The caller has the lock.
func (in *instance) setOffRules(table, sysID string) {
	for _, rule := range in.where("sys_script", "when=async_always^active=true^collection="+table) {
		in.rules.Go(func() { in.run(rule, sysID, glide{}) })
	}
}

// runRule runs a business rule on a ticket, and waits for it.
func (in *instance) runRule(rule, sysID string, g glide) glide {
	return in.run(in.find("sys_script", "name=Stackyard: "+rule)[0], sysID, g)
}

// sweep runs the scheduled job.
func (in *instance) sweep() {
	in.run(in.find("sysauto_script", "active=true^run_type=periodically")[0], "", glide{})
}

// run runs a record's script if its condition holds, with the script includes that the instance has.
func (in *instance) run(record row, sysID string, g glide) glide {
	t := in.t
	vm := goja.New()
	for name, value := range map[string]any{
		"session": &g, "table": record["collection"], "sysID": sysID, "find": in.find,
		"put": func(table, id string, fields row) {
			in.put(table, id, fields)
			in.locked(func() { in.setOffRules(table, id) })
		},
		"viaMID": func() { in.viaMID.Add(1) },
		"send": func(method, url string, headers map[string]string, body string) (map[string]any, error) {
			request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
			must(t, err)
			for name, value := range headers {
				request.Header.Set(name, value)
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return nil, err
			}
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			return map[string]any{"status": response.StatusCode, "body": string(answer)}, err
		},
	} {
		must(t, vm.Set(name, value))
	}
	evaluate := func(script string) bool {
		value, err := vm.RunString(script)
		if err != nil {
			t.Errorf("%s: %v", record["name"], err)
		}
		return err == nil && value.ToBoolean()
	}
	evaluate(read("testdata/glide.js"))
	for _, include := range in.find("sys_script_include", "active=true") {
		evaluate(include["script"])
	}
	if evaluate(cmp.Or(record["condition"], "true")) {
		in.jobs.Add(1)
		evaluate(record["script"])
	}
	return g
}
