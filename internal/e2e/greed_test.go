package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// onDiskOf makes the site's processes each have a data folder of this many megabytes.
func (s *site) onDiskOf(megabytes int) *site {
	mount := fmt.Sprintf(`mount -t tmpfs -o size=%dm none "$STACKYARD_DATA_DIR" && exec "$@"`, megabytes)
	s.through = []string{"unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-"}
	return s
}

// fill writes a file until its disk is full.
func fill(t testing.TB, path string) {
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	for err == nil {
		_, err = file.Write(make([]byte, 1<<20))
	}
	equal(t, "the disk is full", errors.Is(err, syscall.ENOSPC), true)
}

func TestStateIsStoredThoughTheDiskFillsDuringTheApply(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := newSite(t).onDiskOf(32).serve().tenant("acme")
		disk := fmt.Sprintf("/proc/%d/root%s", u.command.Process.Pid, u.dataDir)
		u.publish("item", engine, files{"main.tf": `
			variable "dir" {}
			resource "terraform_data" "first" { input = sensitive("canary-${var.dir}") }
			resource "terraform_data" "middle" {
			  depends_on = [terraform_data.first]
			  provisioner "local-exec" { command = "cd ${var.dir}; touch entered; until [ -e go ]; do sleep 0.05; done" }
			}
			resource "terraform_data" "last" {
			  input      = join("", [for i in range(1000) : "so that the state needs more blocks"])
			  depends_on = [terraform_data.middle]
			}`})
		applyOnAFullDisk := func(takesTheReserveToo bool) api.Run {
			dir := newGate(u).dir
			run := u.order("item", inputs{"dir": dir})
			eventually(t, "the apply is under way", func() bool { return slices.Contains(entries(dir), "entered") })
			fill(t, disk+"/ballast")
			eventually(t, "the reserve is given up", func() bool { return !slices.Contains(entries(disk, "runs", run.StackID), "reserve") })
			if takesTheReserveToo {
				fill(t, disk+"/more-ballast")
			}
			write(t, "", dir, "go")
			run = u.settles(run)
			must(t, os.Remove(disk+"/ballast"))
			return run
		}

		run := applyOnAFullDisk(false)
		equal(t, "status", run.Status, api.RunStatusSucceeded)
		equal(t, "resources", len(addresses(t, u.state(run.StackID))), 3)

		run = applyOnAFullDisk(true)
		contains(t, u.runLog(run), "has been rescued")
		contains(t, strings.Join(addresses(t, u.state(run.StackID)), " "), "first", "middle")
		equal(t, "unrecorded", run.Unrecorded, nil)
		lacks(t, u.runLog(run)+u.log()+run.Message, "canary", "lineage")
		u.succeedsIfApproved(u.update(run.StackID, nil))
	})
}

// hog keeps this many megabytes, in a process of its own.
func hog(megabytes int) string {
	return fmt.Sprintf("(dd if=/dev/zero bs=%dM count=1 | sleep 600) & ", megabytes)
}

func TestOnlyTheGreedyRunFailsAndSaysWhy(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_SANDBOX_MAX_MEMORY=700", "STACKYARD_SANDBOX_TOTAL_MEMORY=1100", "STACKYARD_SANDBOX_MAX_DISK=20")
	u.publish("probe", api.EngineTofu, probe)
	fails := func(script string, want ...string) {
		t.Helper()
		run := u.reaches(u.order("probe", inputs{"script": script + "sleep 600"}), api.RunStatusFailed)
		contains(t, run.Message, want...)
		equal(t, "state", addresses(t, u.state(run.StackID)), []string{"terraform_data.a"})
	}
	fails(hog(250)+hog(250)+hog(250), "more than the 700 MB of memory")
	fails("head -c 8M /dev/zero | tee a $TMPDIR/b > c; exec 7< c; rm c; ", "more than the 20 MB")

	bystander := u.order("probe", inputs{"script": hog(430) + "cd " + u.out + "; touch began; until [ -e go ]; do sleep 0.05; done; pkill sleep"})
	eventually(t, "the bystander has begun", func() bool { return slices.Contains(entries(u.out), "began") })
	fails(hog(630), "1100 MB of memory for all its runs")
	write(t, "", u.out, "go")
	u.succeeds(bystander)
}

// OpenTofu writes its state only at the end, so it must outlive the stop also with the provider proxy beside it.
func TestGreedyProviderCostsNoStateAndLeavesAStackThatCanBeDestroyed(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_SANDBOX_MAX_DISK=20")
	u.publish("item", api.EngineTofu, files{"main.tf": `
resource "random_pet" "first" {}
resource "archive_file" "large" {
  count       = 3
  type        = "zip"
  source_file = "${path.module}/noise"
  output_path = "${path.module}/${random_pet.first.id}-${count.index}.zip"
}
resource "time_sleep" "last" {
  create_duration = "10m"
  depends_on      = [archive_file.large]
}`, "noise": noise(6 << 20)})
	run := u.settles(u.order("item", nil))
	contains(t, run.Message, "more than the 20 MB")
	contains(t, u.state(run.StackID), "random_pet")
	u.succeedsIfApproved(u.destroy(run.StackID))
}

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func TestCancelBeforeTheEngineListensIsACancel(t *testing.T) {
	t.Parallel()
	engine, err := exec.LookPath("tofu")
	must(t, err)
	dir := t.TempDir()
	slowStart := fmt.Sprintf("#!/bin/sh\n[ $1 != apply ] || { touch %s/starting; exec sleep 600; }\nexec %s \"$@\"\n", dir, engine)
	must(t, os.WriteFile(filepath.Join(dir, "tofu"), []byte(slowStart), 0o755))
	u := ready(t, "STACKYARD_TOFU="+filepath.Join(dir, "tofu"), "STACKYARD_SANDBOX_WRITABLE="+dir, "STACKYARD_SANDBOX_READABLE="+engine)
	u.publish("item", api.EngineTofu, files{"main.tf": tinyModule})
	run := u.order("item", inputs{"path": "a"})
	eventually(t, "the engine is starting", func() bool { return slices.Contains(entries(dir), "starting") })
	u.cancel(run, false)
	u.reaches(run, api.RunStatusCancelled)
}

func TestRunReachesNeitherTheDatabaseNorAMetadataService(t *testing.T) {
	t.Parallel()
	listen := func(host string) string {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Listener.Close()
		var err error
		server.Listener, err = net.Listen("tcp", host+":0")
		must(t, err)
		server.Start()
		t.Cleanup(server.Close)
		return "curl -s " + server.URL
	}
	ordinary := listen("127.0.0.1")
	metadata := listen("127.0.0.77")
	database := fmt.Sprintf("bash -c ': > /dev/tcp/localhost/%d'", sitesPostgres.Port)
	for allowed, want := range map[string][]string{"": {ordinary}, "metadata": {ordinary, metadata}, "database": {ordinary, database}} {
		u := ready(t, "STACKYARD_METADATA_ADDRESSES=127.0.0.77", "STACKYARD_SANDBOX_ALLOW="+allowed)
		u.publish("probe", api.EngineTofu, probe)
		reached, _ := u.tries(ordinary, metadata, database)
		equal(t, "with "+allowed+" allowed", reached, want)
		equal(t, "the log says why", strings.Contains(u.runLog(u.stacks()[0].Run), "refused a connection to Stackyard's own database"), allowed != "database")
		equal(t, "the worker's guards", slices.Contains(get[api.WorkerList](u, "/v1/workers").Items[0].Sandbox, "metadata"), allowed != "metadata")
	}
}

func TestWorkerSaysWhichGuardsItsKernelWithholds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.through = []string{"unshare", "--map-root-user", "sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "-"}
	u := s.serve().tenant("acme")
	u.publish("probe", api.EngineTofu, probe)
	contains(t, u.log(), "lacks a guard", "guard=file_modes", "user namespaces")
	lacks(t, u.cli(0, "workers"), "file_modes")
	worked, _ := u.tries("true", fmt.Sprint("renice -n 19 -p ", u.command.Process.Pid), fmt.Sprintf("bash -c ': > /dev/tcp/127.0.0.1/%d'", sitesPostgres.Port))
	equal(t, "what works", worked, []string{"true"})
}
