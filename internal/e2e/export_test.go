package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestExportedStackPlansNoChangesUnderAPlainEngine(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("file", engine, files{
			"main.tf": read("testdata/file/main.tf"), "zz.auto.tfvars": `text = "the module's own"`,
			"backend.tf": "terraform {\n  backend \"s3\" {}\n}\n",
		})
		id := u.provision("file", inputs{"name": "a", "text": "${the order's}"})
		u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"dir": value("/not/applied/yet")}})

		dir := t.TempDir()
		u.cli(0, "stack", "export", id, filepath.Join(dir, "stack.tar.gz"))
		plain := exec.Command("sh", "-c", `tar -xzf stack.tar.gz && $0 init -input=false -plugin-dir="$1" && $0 plan -input=false -detailed-exitcode -no-color`,
			string(engine), testenv.Mirror(t))
		plain.Dir, plain.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		output, err := plain.CombinedOutput()
		contains(t, string(output), "No changes.")
		must(t, err)
	})
}
