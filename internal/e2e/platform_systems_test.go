//go:build systems

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stackyard/stackyard/api"
)

// backstageValidator puts each document of a file through the checks of Backstage's catalog, and prints it as JSON.
const backstageValidator = `
const model = require("@backstage/catalog-model");
const kinds = { Resource: model.resourceEntityV1alpha1Validator, Template: require("@backstage/plugin-scaffolder-common").templateEntityV1beta3Validator };
const policies = [new model.SchemaValidEntityPolicy(), new model.NoForeignRootFieldsEntityPolicy(), new model.FieldFormatEntityPolicy()];
(async () => {
  for (const document of require("yaml").parseAllDocuments(require("fs").readFileSync(process.argv[1], "utf8"))) {
    const entity = await model.EntityPolicies.allOf(policies).enforce(document.toJS());
    if (!(await kinds[entity.kind].check(entity))) throw new Error("not a " + entity.kind);
    for (const ref of [entity.spec.owner ?? [], entity.spec.dependsOn ?? []].flat()) model.parseEntityRef(ref);
    console.log(JSON.stringify(entity));
  }
})();`

func TestOnBackstagesValidatorsTemplatesAndEntitiesPass(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	validated := func(code int, file string) string {
		write(t, file, u.out, "catalog-info.yaml")
		printed, _ := runProgram(t, "node", os.Environ(), code, "-e", backstageValidator, u.out+"/catalog-info.yaml")
		return printed
	}
	printed := func(args ...string) string {
		stdout, _ := stackyard(t, u.cliEnv(), 0, args...)
		return stdout
	}
	u.publish("cluster", "", testdata("cluster"))
	template := validated(0, printed("catalog", "backstage", "cluster", "-w", "main"))
	contains(t, template, `"api_key":"${{ secrets['api_key'] }}"`, `"ui:field":"Secret"`, `"new_bits":{"type":"number"`, `"workspace":"main"`)
	lacks(t, template, `"dir"`)
	contains(t, validated(0, printed("catalog", "backstage", "app")), "stackyard-workspace", "stackyard-dependency-network")

	u.placed(api.Order{Item: "app", Name: "no: {a: b}", Owner: "user:ann@example.com", Dependencies: api.Dependencies{"network": "net/core"}, Inputs: inputs{"subnet": "db"}.encode()})
	entities := printed("stack", "backstage")
	contains(t, validated(0, entities), `"title":"no: {a: b}"`, "user:default/ann_example.com", "resource:default/"+core)
	validated(1, strings.ReplaceAll(entities, "owner:", "keeper:"))
}

func TestOnPrometheusEachAlertFiresAndNoneWhileAllIsWell(t *testing.T) {
	t.Parallel()
	port, metrics := freePort(t), system{t: t, url: "http://127.0.0.1:" + freePort(t), client: http.DefaultClient}
	u := ready(t, "STACKYARD_METRICS_LISTEN="+strings.TrimPrefix(metrics.url, "http://"))
	u.publish("sized", "", sized)
	u.reaches(u.order("sized", inputs{"name": "a", "size": "broken"}), api.RunStatusFailed)

	// The server's own series are scraped. Once all is to go wrong, their values are changed on the way.
	var trouble atomic.Int64
	rising := regexp.MustCompile(`(?m)^(stackyard_(unsaved_states|queued_runs|oldest_queued_run_seconds|interrupted_stacks|run_phase_seconds_count|failed_deliveries|paused)\b\S*) .*`)
	lost := regexp.MustCompile(`(?m)^(stackyard_(database_up|worker_slots)\b\S*) .*`)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, text := metrics.try("GET /metrics", "")
		if trouble.Load() > 0 {
			text = lost.ReplaceAllString(rising.ReplaceAllString(text, fmt.Sprint("$1 ", trouble.Add(1000))), "$1 0")
		}
		fmt.Fprint(w, text)
	}))
	t.Cleanup(target.Close)
	dir, rules := t.TempDir(), read("../../deploy/alerts.yaml")
	write(t, regexp.MustCompile(`for: \w+`).ReplaceAllString(rules, "for: 1s"), dir, "alerts.yaml")
	write(t, `
global: { scrape_interval: 1s, evaluation_interval: 1s }
rule_files: [alerts.yaml]
scrape_configs: [{ job_name: stackyard, static_configs: [{ targets: ["`+target.Listener.Addr().String()+`"] }] }]`, dir, "prometheus.yml")
	keepRunning(t, exec.Command("prometheus", "--config.file", dir+"/prometheus.yml", "--storage.tsdb.path", dir+"/data", "--web.listen-address", "127.0.0.1:"+port))
	prometheus := system{t: t, url: "http://127.0.0.1:" + port, client: http.DefaultClient}
	prometheus.await("/-/ready")
	query := func(expression string) string {
		return prometheus.do("GET /api/v1/query?query="+url.QueryEscape(expression), "")
	}
	eventually(t, "it has scraped for a while, and nothing fires", func() bool {
		return strings.Contains(query("sum_over_time(stackyard_database_up[1m]) > 3"), `"value"`) && !strings.Contains(query("ALERTS"), "alertname")
	})
	u.cli(0, "workspace", "update", "main", "--pool", "nobody")
	u.order("sized", inputs{"name": "b", "size": "small"})
	trouble.Store(1)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		eventually(t, alert[1]+" fires", func() bool { return strings.Contains(query(`ALERTS{alertstate="firing"}`), alert[1]) })
	}
}

func TestOnKubernetesTheChartIsAcceptedAtTheRestrictedLevel(t *testing.T) {
	t.Parallel()
	cluster, _ := startKubernetes(t)
	cluster.header.Set("Content-Type", "application/json")
	cluster.do("POST /api/v1/namespaces", `{"metadata": {"name": "yard", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	cluster.await("/api/v1/namespaces/yard/serviceaccounts/default")
	rendered, _ := runProgram(t, "helm", os.Environ(), 0, "template", "yard", "../../deploy/helm", "--set", "image=stackyard,publicURL=https://stackyard.example,ingress.enabled=true")
	var kinds []string
	for document := range strings.SplitSeq(strings.TrimPrefix(rendered, "---\n"), "\n---\n") {
		var whole any
		must(t, yaml.Unmarshal([]byte(document), &whole))
		var object struct {
			APIVersion, Kind string
			Spec             struct {
				Template struct{ Spec json.RawMessage }
			}
		}
		must(t, json.Unmarshal(raw(whole), &object))
		kinds = append(kinds, object.Kind)
		group := map[bool]string{true: "/apis/", false: "/api/"}[strings.Contains(object.APIVersion, "/")] + object.APIVersion
		plural := strings.Replace(strings.ToLower(object.Kind)+"s", "sss", "sses", 1)
		cluster.do("POST "+group+"/namespaces/yard/"+plural+"?fieldValidation=Strict", string(raw(whole)))
		if object.Spec.Template.Spec == nil {
			continue
		}
		// The level is enforced on pods alone. A StatefulSet would add the volume of its claim.
		spec := strings.Replace(string(object.Spec.Template.Spec), `"volumes":[`, `"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"a"}},`, 1)
		pod := `{"metadata": {"generateName": "a"}, "spec": ` + spec + `}`
		cluster.do("POST /api/v1/namespaces/yard/pods", pod)
		_, refusal := cluster.try("POST /api/v1/namespaces/yard/pods", strings.Replace(pod, `"runAsNonRoot":true`, `"runAsNonRoot":false`, 1))
		contains(t, refusal, "violates PodSecurity")
	}
	equal(t, "kinds", slices.Sorted(slices.Values(kinds)), []string{"Deployment", "Ingress", "Service", "StatefulSet"})
}
