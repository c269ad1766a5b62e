package e2e

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stackyard/stackyard/api"
)

func TestLogStreamsLiveAndResumesOnAnotherServer(t *testing.T) {
	t.Parallel()
	g, _ := withWorker(t, api.EngineTerraform)
	second := g.serve("--workers=0").as(g.token)
	write(t, "", g.dir, "hold-create")
	run := g.order()

	var lines []string
	take := func(u *user, until func(api.Update) bool) {
		for update, err := range u.api.Follow(t.Context(), run.ID, int32(len(lines))) {
			must(t, err)
			if update.Line != nil {
				lines = append(lines, update.Line.Text+"\n")
				equal(t, "line number", int(update.Line.Number), len(lines))
			}
			if until(update) {
				return
			}
		}
		t.Fatal("the stream ended early")
	}
	take(second, func(u api.Update) bool {
		return u.Line != nil && u.Line.Step != nil && u.Line.Step.Address == "terraform_data.middle"
	})
	equal(t, "status", g.run(run.ID).Status, api.RunStatusApplying)
	second.kill()

	g.open()
	take(g.user, func(u api.Update) bool { return u.Run != nil && u.Run.Done })
	equal(t, "streamed log", strings.Join(lines, ""), g.runLog(run))
}

func TestFollowerResumesWhenItsServerComesBack(t *testing.T) {
	t.Parallel()
	g, _ := withWorker(t, api.EngineTerraform)
	run := g.holdInApply()
	var text string
	for update, err := range g.api.Follow(t.Context(), run.ID, 0) {
		must(t, err)
		if update.Line != nil {
			text += update.Line.Text + "\n"
		} else if !g.hasExited() {
			g.kill()
			g.open()
			g.serve("--workers=0", "--listen", strings.TrimPrefix(g.url, "http://"))
		}
	}
	equal(t, "streamed log", text, g.runLog(g.succeeds(run)))
}

func TestAwkwardOutputNeitherFailsNorStallsARun(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		// The engines pass a provisioner's output on at 1 MB a second, and drop its long lines.
		// Unconfined, it can write to the engine's own stdout instead.
		u := ready(t, "STACKYARD_SANDBOX=off")
		u.publish("noisy", engine, files{"main.tf": `
			variable "script" {}
			resource "terraform_data" "a" {
			  provisioner "local-exec" {
			    command     = "eval \"$SCRIPT\""
			    environment = { SCRIPT = var.script }
			  }
			}`})
		const awkward = `echo first words; printf 'bad \377\376 nul \000 end\n'; printf 'start%0200000dfinish\n' 0; `
		run := u.succeeds(u.order("noisy", inputs{"script": `exec >/proc/$PPID/fd/1; ` + awkward + `yes $(printf %01000d 0) | head -c 50000000; echo; echo last words`}))
		log := u.runLog(run)
		contains(t, log, "first words", "bad \uFFFD", " end\n", "start000", "bytes cut …]", "000finish", "lines cut …]", "last words", "Apply complete!")
		equal(t, "log is UTF-8", utf8.ValidString(log), true)
		equal(t, "log is under 6 MB", len(log) < 6<<20, true)

		run = u.reaches(u.order("noisy", inputs{"script": awkward + `printf 'the \377 \000 cause\n'; exit 1`}), api.RunStatusFailed)
		contains(t, run.Message, "local-exec provisioner error", "cause")
	})
}
