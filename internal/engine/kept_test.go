package engine

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

func treeOf(content string, names ...string) tree.Tree {
	files := tree.Tree{}
	for _, name := range names {
		files[name] = tree.File{Mode: tree.Regular, Data: []byte(content)}
	}
	return files
}

func TestStackKeepsWhatRunsMakeButNoCodeAndNoHalfFolder(t *testing.T) {
	h := &Host{config: Config{DataDir: t.TempDir()}}
	testenv.Must(t, os.Mkdir(h.runsDir(), 0o700))
	f, err := h.Open("stack", json.RawMessage("{}"))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, f.Remove()) }()
	m := Module{Subdir: "env", Files: treeOf("brought", "env/main.tf", "env/.terraform/modules/child/main.tf", "shared/a.txt")}
	m.NoteBrought()
	testenv.Must(t, f.Load(m, []byte("state")))

	kept := []string{"beside.txt", "env/.terraform/modules/child/built.zip", "env/made.txt", "env/out/backend.tf"}
	testenv.Must(t, f.Add(treeOf("made", kept...)))
	testenv.Must(t, f.Add(treeOf("made", "shared/a.txt", "env/more.tf", "env/a.auto.tfvars", "env/.terraform/stackyard.plan",
		"env/terraform.tfstate.backup", "env/large/small", "env/large/large")))
	testenv.Must(t, os.Truncate(f.abs("module/env/large/large"), h.MaxKeptBytes()))
	testenv.Must(t, os.Chmod(f.abs("module/env/made.txt"), 0o600))

	made, err := f.FindMade()
	testenv.Must(t, err)
	files, err := made.Read()
	testenv.Must(t, err)
	testenv.Equal(t, "kept", files.Paths(), kept)
	testenv.Equal(t, "too large", made.TooLarge, []string{"env/large"})
	testenv.Equal(t, "a private file's mode", files["env/made.txt"].Mode, 0o600)
}

func TestVersionsOwnFilesStandOverKeptOnes(t *testing.T) {
	m := Module{Subdir: ".", Files: treeOf("brought", "main.tf", "same", "was-folder", "was-file/a")}
	m.AddKept(treeOf("kept", "same", "was-folder/a", "was-file", "was-file-too", "new/a"))
	testenv.Equal(t, "files", m.Files.Paths(), []string{"main.tf", "new/a", "same", "was-file-too", "was-file/a", "was-folder"})
	testenv.Equal(t, "the file that both have", string(m.Files["same"].Data), "brought")
}
