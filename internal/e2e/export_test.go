package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestExportedStackPlansNoChangesUnderAPlainEngineOrWhenAdopted(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		module := maps.Clone(layered)
		module["zz.auto.tfvars"], module["backend.tf"] = `text = "the module's own"`, "terraform {\n  backend \"s3\" {}\n}\n"
		u.publish("site", engine, module)
		id := u.provision("site", inputs{"title": "a", "text": "${the order's}"})
		u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"dir": value("/not/applied/yet")}})
		u.succeeds(u.start(id, api.NewRun{Action: api.ActionRefresh}))

		dir := t.TempDir()
		u.cli(0, "stack", "export", id, filepath.Join(dir, "stack.tar.gz"))
		plain := exec.Command("sh", "-c", `tar -xzf stack.tar.gz && grep '"h1:' .terraform.lock.hcl && $0 init -input=false -plugin-dir="$1" && `+
			`$0 plan -input=false -detailed-exitcode -no-color`, string(engine), testenv.Mirror(t))
		plain.Dir, plain.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		output, err := plain.CombinedOutput()
		contains(t, string(output), "No changes.")
		must(t, err)

		elsewhere := u.tenant("elsewhere")
		elsewhere.publish("site", api.EngineTofu, module)
		contains(t, elsewhere.cli(0, "order", "site", "-w", "main", "--set", "title=a", "--set", "text=${the order's}",
			"--adopt-state", filepath.Join(dir, "terraform.tfstate")), "ready: no resource changed")
	})
}
