package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTutorialWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	s := &site{t: t, out: t.TempDir()}
	s.launch(t.TempDir(), "dev", "--provider-mirror", t.TempDir()).awaitLog(`Stackyard is running`)
	clone := t.TempDir()
	must(t, os.Symlink(filepath.Dir(binary), filepath.Join(clone, "bin")))
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read("../../docs/tutorial.md"), -1) {
		script += block[1]
	}
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = clone
	shell.Env = []string{"HOME=" + s.out, "PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir()}
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	contains(t, string(printed), "payments.eu.example.com", "/sign-in/link", "destroyed")
	equal(t, "commands that wait for approval", regexp.MustCompile(`exit code \d`).FindAllString(string(printed), -1), []string{"exit code 3", "exit code 3"})
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := filepath.Glob("../../" + pattern)
		must(t, err)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(read(page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchorsOf(read(target)), link[2]) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

// anchorsOf returns those that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(page), -1) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return anchors
}

func TestSettingsReferenceHasEveryFlagOfAServer(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"serve", "worker", "dev"} {
		help, _ := stackyard(t, nil, 0, command, "--help")
		for _, flag := range regexp.MustCompile(`(?m)^ {6}(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
			contains(t, read("../../docs/reference/settings.md"), "`"+flag[1])
		}
	}
}
