package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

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

// runRule runs a business rule on a ticket, as the instance has it and the script include on record.
func (in *instance) runRule(t *testing.T, rule, sysID string, g glide) glide {
	t.Helper()
	vm := goja.New()
	for name, value := range map[string]any{
		"session": &g, "sysID": sysID, "find": in.find, "put": in.put,
		"post": func(url string, headers map[string]string, body string) (map[string]any, error) {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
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
	for _, script := range []string{read("testdata/glide.js"), in.find("sys_script_include", "name=Stackyard")[0]["script"], in.find("sys_script", "name=Stackyard: "+rule)[0]["script"]} {
		_, err := vm.RunString(script)
		must(t, err)
	}
	return g
}
