package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
)

func TestEachStackHasItsOwnTerraformWorkspaceForLife(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
		u.publish("item", engine, files{
			"main.tf":       `module "m" { source = "./child" }` + "\n" + `output "name" { value = module.m.name }`,
			"child/main.tf": `resource "terraform_data" "a" { input = "app-${terraform.workspace}" }` + "\n" + `output "name" { value = terraform_data.a.output }`,
		})
		names := map[string]bool{}
		var id string
		for _, chosen := range []string{"", "default", "prod", ""} {
			stack, err := u.tryOrder(api.Order{Item: "item", TerraformWorkspace: chosen}, "")
			must(t, err)
			u.succeedsIfApproved(stack.Run)
			id, names[u.output(stack.ID, "name")] = stack.ID, true
			equal(t, "name", u.output(id, "name"), "app-"+stack.TerraformWorkspace)
			equal(t, "changes of a repair", u.settles(u.update(id, nil)).Changes, api.Changes{})
		}
		equal(t, "distinct names, and the chosen ones", []any{len(names), names["app-prod"], names["app-default"]}, []any{4, true, true})

		dir := t.TempDir()
		u.cli(0, "stack", "export", id, filepath.Join(dir, "a.tgz"))
		plain := exec.Command("sh", "-c", "tar -xzf a.tgz && $0 init -input=false && $0 plan -no-color", string(engine))
		plain.Dir, plain.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		output, _ := plain.CombinedOutput()
		contains(t, string(output), "No changes.")
	})
}

func TestModuleWrittenAsAChildMayReturnSecretsUnmarked(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		module := files{
			"main.tf": `
				variable "key" { sensitive = true }
				resource "random_password" "p" { length = 12 }
				output "password" { value = random_password.p.result }
				output "length" { value = random_password.p.length }`,
			"more.tf.json":    `{"output": {"the-key": {"value": "${var.key}"}}}`,
			"zzz_override.tf": `output "password" { sensitive = false }`,
		}
		u.publish("item", engine, module)
		first := u.succeeds(u.order("item", inputs{"key": "canary"}))
		equal(t, "outputs", u.text("/v1/stacks/"+first.StackID+"/outputs"),
			`{"outputs":{"length":{"sensitive":false,"value":12},"password":{"sensitive":true},"the-key":{"sensitive":true}},"revealable":["password","the-key"]}`+"\n")
		equal(t, "password's length", len(u.output(first.StackID, "password")), 12)
		contains(t, u.runLog(first), "The output at main.tf:4 holds a secret")

		// It is remembered beside the version, and is no part of its content.
		lacks(t, u.runLog(u.succeeds(u.order("item", inputs{"key": "canary"}))), "holds a secret")
		u.publish("item", engine, module)
		item := get[api.Item](u, "/v1/catalog/item")
		equal(t, "versions", len(item.Versions), 1)
		equal(t, "declared", get[api.Version](u, "/v1/catalog/item/versions/1.0.0").Outputs[0], api.DeclaredOutput{Name: "password", Sensitive: true})
	})
}

func TestValidationIsHeardAtOrderingAndInputsSayWhereTheyComeFrom(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("site", "", example("static-site"))
	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"site_folder": value(u.out)}})
	_, err := u.tryOrder(api.Order{Item: "site", Inputs: inputs{"name": "Not Valid", "titel": "x", "pages": inputs{"A": "b"}}.encode()}, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"),
		"inputs.name: Use lower-case letters, digits and hyphens.", "inputs.pages: Name pages", `did you mean "title"`)

	file := filepath.Join(t.TempDir(), "site.yaml")
	write(t, "name: beaten\npages:\n  index: 1.10\n", file)
	order := []string{"order", "site", "-w", "main", "--var-file", file, "--set", "name=007"}
	contains(t, strings.Join(strings.Fields(u.cli(0, append(order, "--validate-only")...)), " "),
		`name order "007"`, `pages order {"index":"1.10"}`, "site_folder workspace", `title module "Hello"`)
	equal(t, "stacks", len(u.stacks()), 0)

	u.cli(0, order...)
	contains(t, read(u.out, "007/index.html"), "<p>1.10</p>")
	contains(t, u.cli(1, "stack", "update", u.stacks()[0].ID, "--set", "name=A"), "Use lower-case letters")
}

func TestCatalogCheckNeedsNoServer(t *testing.T) {
	t.Parallel()
	shown, _ := stackyard(t, nil, 0, "catalog", "check", "../../examples/postgres-database")
	contains(t, shown, "connection_limit", "(required)", "5432")
	shown, _ = stackyard(t, nil, 0, "catalog", "check", "../../examples", "--subdir", "tls-certificate", "--json")
	contains(t, shown, `"x-order"`)
	_, complaint := stackyard(t, nil, 1, "catalog", "check", writeModule(t, "variable \"a\" { type = text }\nvariable \"a\" {}"))
	contains(t, complaint, "2 errors", "main.tf:1: Invalid type", "main.tf:2: variable \"a\" is declared twice")
}

func TestAbsentNullEmptyAndTheWordNullDiffer(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		module, in := `output "all" { value = jsonencode([var.absent, var.null, var.empty, var.word, var.nul]) }`, inputs{"null": nil, "empty": "", "word": "null", "nul": "a\x00b"}
		for _, name := range []string{"absent", "null", "empty", "word", "nul"} {
			module += "\nvariable \"" + name + "\" {\n type = string\n default = \"preset\"\n}"
		}
		u.publish("item", engine, files{"main.tf": module})
		equal(t, "values", u.output(u.provision("item", in), "all"), `["preset",null,"","null","a\u0000b"]`)
	})
}

func TestRegistryChildAndShippedLockFileAreFrozen(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		child, err := api.Pack(files{"main.tf": `resource "random_pet" "a" {}`})
		must(t, err)
		registry := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch path.Base(r.URL.Path) {
			case "terraform.json":
				fmt.Fprint(w, `{"modules.v1": "/modules/"}`)
			case "versions":
				fmt.Fprint(w, `{"modules": [{"versions": [{"version": "1.2.0"}]}]}`)
			case "download":
				w.Header().Set("X-Terraform-Get", "/child.tar.gz")
				w.WriteHeader(http.StatusNoContent)
			default:
				_, _ = w.Write(child)
			}
		}))
		defer registry.Close()
		certificate := certificateOf(t, registry)
		u := ready(t, allowLoopback, "STACKYARD_CA_FILE="+certificate)
		module := files{"main.tf": "module \"c\" {\n source = \"" + registry.Listener.Addr().String() + "/acme/pet/random\"\n version = \"~> 1.0\"\n}"}
		u.publish("item", engine, module)

		dir := t.TempDir()
		u.cli(0, "stack", "export", u.provision("item", nil), filepath.Join(dir, "a.tgz"))
		lock := git(t, dir, "tar -xzOf a.tgz .terraform.lock.hcl")
		module[".terraform.lock.hcl"] = regexp.MustCompile(`h1:....`).ReplaceAllString(lock, "h1:AAAA")
		version, err := u.tryPublish(cli.Publication{Item: "locked", Engine: engine}, module)
		must(t, err)
		contains(t, version.Error, "checksums")
		module[".terraform.lock.hcl"] = lock
		u.publish("locked", engine, module)

		registry.Close()
		equal(t, "changes", u.succeeds(u.order("locked", nil)).Changes, api.Changes{Add: 1})
	})
}
