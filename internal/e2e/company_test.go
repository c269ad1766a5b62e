package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/tree"
)

// onDiskAs writes files into a new folder of this name.
func onDiskAs(t *testing.T, name string, content files) string {
	dir := filepath.Join(t.TempDir(), name)
	must(t, os.CopyFS(dir, content))
	return dir
}

func TestPublishingLeavesOutOnlyStatesAndIgnoredFilesAndSaysSo(t *testing.T) {
	t.Parallel()
	u := ready(t)
	content := files{
		"terraform.tfstate.tf": "variable \"release\" { default = \"1.9\" }\nresource \"terraform_data\" \"a\" {}\noutput \"v\" { value = \"v${var.release}\" }",
		"main.tf":              `variable "key" { default = "none" }`,
		"terraform.tfstate":    "{}",
		".terraformignore":     "*.auto.tfvars\r\n",
		"mine.auto.tfvars":     `key = "canary"`,
	}
	contains(t, u.cli(0, "catalog", "publish", onDiskAs(t, "item", content)), `state files: "terraform.tfstate"`, `.terraformignore: "mine.auto.tfvars"`)
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways}) // so that the folder is packed once more
	u.cli(0, "order", "item", "-w", "main", "--set", "release=1.10", "--no-wait")
	stack := u.stacks()[0]
	u.succeedsIfApproved(stack.Run)
	equal(t, "output", u.output(stack.ID, "v"), "v1.10")
	equal(t, "resources", addresses(t, u.state(stack.ID)), []string{"terraform_data.a"})

	whole := tree.Tree{}
	for name, text := range content {
		whole["wrapper/"+name] = tree.File{Mode: tree.Regular, Data: []byte(text)}
	}
	archive, err := whole.TarGz()
	must(t, err)
	version, err := cli.Publish(t.Context(), u.api, cli.Publication{Item: "uploaded", Archive: archive})
	must(t, err)
	contains(t, string(raw(version.Warnings)), "terraform.tfstate", "mine.auto.tfvars")
	lacks(t, string(version.Schema), "canary")

	beside := onDiskAs(t, "repository", files{"policies/a.json": "{}", "module/main.tf": `output "o" { value = fileset("${path.module}/../policies", "*") }`})
	contains(t, u.cli(1, "catalog", "publish", filepath.Join(beside, "module")), "../policies", "--subdir")
	u.cli(0, "catalog", "publish", beside, "--subdir", "module")
}

func TestFilesThatRunsMakeStayWithTheStack(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		const module = `
resource "local_file" "settings" {
  filename = "${path.module}/out/settings.txt"
  content  = "canary-content"
}
resource "terraform_data" "ticket" {
  provisioner "local-exec" { command = "echo 42 > ticket.txt" }
}
data "local_file" "ticket" {
  filename   = "ticket.txt"
  depends_on = [terraform_data.ticket]
}
output "ticket" { value = trimspace(data.local_file.ticket.content) }`
		s := newSite(t)
		u, first := s.serve("--workers=0").tenant("acme"), s.worker()
		u.publish("item", engine, files{"main.tf": module})
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
		order := u.order("item", nil)
		u.succeedsIfApproved(order)
		id := order.StackID
		lacks(t, dump(t, u.database), "canary-content")
		first.powerCut()
		s.worker()

		equal(t, "findings", u.check(id), nil)
		exported, err := tree.FromUpload([]byte(u.text("/v1/stacks/"+id+"/export")), nil)
		must(t, err)
		equal(t, "the exported file", string(exported["ticket.txt"].Data), "42\n")

		u.publishSecond("item", files{"main.tf": module, "ticket.txt": "of the version"})
		upgrade := u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0"})
		u.succeedsIfApproved(upgrade)
		equal(t, "changes", u.run(upgrade.ID).Changes, api.Changes{})
		equal(t, "ticket", u.output(id, "ticket"), "of the version")
		u.succeedsIfApproved(u.destroy(id))
	})
}

func TestDroppedAttributeIsTreatedAsADroppedInput(t *testing.T) {
	t.Parallel()
	u := ready(t)
	const resource = "\nresource \"terraform_data\" \"a\" { input = var.o.a }"
	u.publish("item", "", files{"main.tf": `variable "o" { type = object({ a = string, b = optional(string) }) }` + resource})
	given := inputs{"o": inputs{"a": "1", "b": "2"}}
	upgraded, destroyed := u.provision("item", given), u.provision("item", given)
	u.publishSecond("item", files{"main.tf": `variable "o" { type = object({ a = string }) }` + resource})

	contains(t, u.cli(1, "stack", "update", upgraded, "--version", "2.0.0"), "o.b", "unset it")
	u.cli(0, "stack", "update", upgraded, "--version", "2.0.0", "--unset", "o.b")
	u.succeeds(u.start(destroyed, api.NewRun{Action: api.ActionDestroy, Version: "2.0.0"}))
}

func TestVariablesThatOpenTofuReadsAtInitWork(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("regions", api.EngineTofu, files{"main.tf": `
variable "regions" {
  type = set(string)
  validation {
    condition     = length(var.regions) > 0
    error_message = "Name a region."
  }
}
provider "random" {
  alias    = "in"
  for_each = var.regions
}
resource "random_pet" "this" {
  for_each = setsubtract(var.regions, [])
  provider = random.in[each.key]
}
output "regions" { value = keys(random_pet.this) }`})
	id := u.provision("regions", inputs{"regions": []string{"east", "west"}})
	equal(t, "regions", u.output(id, "regions"), `["east","west"]`)
	u.succeeds(u.destroy(id))

	flavors := files{
		"main.tf":   "variable \"flavor\" { type = string }\nmodule \"c\" { source = \"./${var.flavor}\" }\noutput \"o\" { value = module.c.o }",
		"a/main.tf": `output "o" { value = "a" }`,
		"b/main.tf": `output "o" { value = "b" }`,
	}
	contains(t, u.cli(1, "catalog", "publish", onDiskAs(t, "flavors", flavors), "--engine", "tofu"), "flavor", "default", "manifest")
	u.publishAs(cli.Publication{Item: "flavors", Engine: api.EngineTofu, Manifest: `input "flavor" { value = "b" }`}, flavors)
	equal(t, "flavor", u.output(u.provision("flavors", inputs{"flavor": "b"}), "o"), "b")
	contains(t, u.cli(1, "order", "flavors", "-w", "main", "--set", "flavor=a"), `fixed at "b"`)
}

func TestEachRunHasSharedMemoryOfItsOwn(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("item", "", files{"main.tf": `
resource "terraform_data" "a" {
  provisioner "local-exec" {
    command = "set -e; test -z \"$(ls /dev/shm)\"; echo a >/dev/shm/left; python3 -c 'import multiprocessing as m; m.Pool(2).map(abs, [1])'"
  }
}`})
	u.provision("item", nil)
	u.provision("item", nil)
	equal(t, "the machine's own", read("/dev/shm/left"), "")
}

func TestSheetsAreTakenAsPeopleFillThemIn(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("server", "", files{"main.tf": `
variable "cpus" { type = number }
variable "hostname" { type = string }
variable "code" { default = "none" }
output "all" { value = "${var.hostname} ${var.cpus} ${var.code}" }`})
	dir := t.TempDir()
	order := func(exit int, name string) string {
		return u.cli(exit, "bulk", "order", "server", filepath.Join(dir, name), "-w", "main")
	}
	write(t, "hostname,cpus,code\na,1,#N/A\nb,1,1.23457E+11\n", dir, "broken.csv")
	contains(t, order(1, "broken.csv"), "row 2, column code", "formula's error", "row 3, column code", "digits are lost")
	write(t, "hostname,cpus\nweb07,4\nweb08,8\nTotal,12\n", dir, "total.csv")
	contains(t, order(0, "total.csv"), "The key is the column hostname", "Row 4 is a total")
	equal(t, "stacks", len(u.stacks()), 2)

	u.cli(0, "bulk", "sheet", "server", filepath.Join(dir, "filled.xlsx"))
	book, err := excelize.OpenReader(bytes.NewReader([]byte(read(dir, "filled.xlsx"))))
	must(t, err)
	padded, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("0000")})
	must(t, err)
	must(t, book.SetSheetRow("Sheet1", "A2", &[]any{"db01", 16, 42}))
	must(t, book.SetCellStyle("Sheet1", "B2", "C2", padded))
	must(t, book.SaveAs(filepath.Join(dir, "filled.xlsx")))
	order(0, "filled.xlsx")
	equal(t, "inputs", u.output(get[api.StackList](u, "/v1/stacks?name=server-db01").Items[0].ID, "all"), "db01 16 0042")
}
