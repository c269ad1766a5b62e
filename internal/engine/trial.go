package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/tree"
)

// Installed returns all the engines that were found, highest version first.
func (h *Host) Installed() []Binary { return h.binaries }

// Try has an engine prepare an empty module, as it would a real one: through the launcher, and in the sandbox if that is on.
func (h *Host) Try(ctx context.Context, b Binary) error {
	folder, err := h.Open("trial-"+rand.Text(), json.RawMessage("{}"))
	if err != nil {
		return err
	}
	return errors.Join(folder.try(ctx, b), folder.Remove())
}

func (f *Folder) try(ctx context.Context, b Binary) error {
	deadline := time.Now().Add(time.Minute)
	if err := f.Renew(deadline, deadline); err != nil {
		return err
	}
	files := tree.Tree{"main.tf": {Mode: tree.Regular, Data: []byte("terraform {}\n")}}
	if err := f.Unpack(Module{Engine: b.Name, Binary: b, Subdir: ".", Files: files}); err != nil {
		return err
	}
	if err := f.Init(ctx); err != nil {
		return err
	}
	return f.Validate(ctx)
}
