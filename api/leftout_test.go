package api

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	slug "github.com/hashicorp/go-slug"
)

func TestOnlyRealStatesAreLeftOut(t *testing.T) {
	const state = `{"version": 4, "serial": 1, "lineage": "a"}`
	for _, c := range []struct {
		name, content string
		isState       bool
	}{
		{"terraform.tfstate", "", true},
		{"envs/Prod.TFSTATE", "torn", true},
		{"terraform.tfstate.1700000000.backup", "", true},
		{"terraform.tfstate.d/dev/anything", "", true},
		{"terraform.tfstate.old", state, true},
		{"terraform (1).tfstate.json", strings.Join(strings.Split(state, ""), "\x00"), true},
		{"terraform.tfstate.tf", state, false},
		{"backend.tfstate.tf.json", state, false},
		{"terraform.tfstate-policy.json", `{"Version": "2012-10-17"}`, false},
		{"terraform.tfstate.bucket/README.md", "", false},
		{"fixture.json", state, false},
	} {
		if got := IsStateFile(c.name, func() []byte { return []byte(c.content) }); got != c.isState {
			t.Errorf("%s is a state: got %t", c.name, got)
		}
	}
}

// go-slug is what HCP Terraform packs a folder with.
func TestIgnoreRulesLeaveOutWhatGoSlugDoes(t *testing.T) {
	folder := fstest.MapFS{}
	for _, name := range []string{"main.tf", "a.auto.tfvars", "keys/a.pem", "keys/b.txt", "deep/keys/c.pem", "deep/x1", "deep/more/y", "lambda/z", "#a"} {
		folder[name] = &fstest.MapFile{}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, folder); err != nil {
		t.Fatal(err)
	}
	patterns := []string{
		"*", "*.auto.tfvars", "keys/", "/keys/", "keys", "lambda", "**/keys/*.pem", "deep/**", "deep/*", "more/y", "x?", "x[0-9]",
		"!*.tf", "!keys/b.txt", "!deep/more/", `\#a`, "# main.tf", " main.tf ",
	}
	for _, first := range patterns {
		for _, second := range patterns {
			file := []byte(first + "\r\n" + second + "\n")
			if err := os.WriteFile(dir+"/"+IgnoreFile, file, 0o600); err != nil {
				t.Fatal(err)
			}
			packed, err := slug.Pack(dir, io.Discard, false)
			if err != nil {
				t.Fatal(err)
			}
			rules, err := ParseIgnoreRules(file)
			if err != nil {
				t.Fatal(err)
			}
			for name := range folder {
				if rules.Ignores(name) == slices.Contains(packed.Files, name) {
					t.Errorf("%q ignores %s: got %t", file, name, rules.Ignores(name))
				}
			}
		}
	}
}
