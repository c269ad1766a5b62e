//go:build systems

package e2e

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func TestOnKubernetesTheProviderIsTheSameBehindTheCache(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		_, env := startKubernetes(t)
		assigned := regexp.MustCompile(`"resource_version": ?"\d+"|resource_version\\":\\"\d+`)
		sameWithoutCache(t, func(w *witness) {
			w.changeWorkspace(api.WorkspaceChange{Env: env})
			w.publish("namespace", engine, namespaceItem)
			id := w.sees(w.order("namespace", inputs{"name": "first"}), api.RunStatusSucceeded).StackID
			w.sees(w.destroy(id), api.RunStatusSucceeded)
			for i, note := range w.notes {
				w.notes[i] = assigned.ReplaceAllString(note, "BY THE CLUSTER")
			}
		})
	})
}

func TestOnNewestTerraformAnActionIsTheSameBehindTheCache(t *testing.T) {
	t.Parallel()
	sameWithoutCache(t, func(w *witness) {
		w.publish("item", api.EngineTerraform, files{"main.tf": removesFile})
		file := filepath.Join(w.out, "file")
		write(t, "here", file)
		id := w.sees(w.order("item", inputs{"edition": "1", "file": file}), api.RunStatusSucceeded).StackID
		equal(t, "the file", read(file), "")
		w.sees(w.update(id, inputs{"edition": "2"}), api.RunStatusFailed) // there is no file to remove
	})
}
