package main

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/httpapi"
)

// inspect lends `catalog check` the server's own reading of a module.
func inspect(p cli.Publication) (json.RawMessage, []string, error) {
	publication := catalog.Publication{Subdir: p.Subdir, Engine: engine.Name(p.Engine), Manifest: p.Manifest, Archive: bytes.NewReader(p.Archive)}
	_, schema, err := publication.Inspect()
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return nil, nil, httpapi.ToProblem(f)
	}
	if err != nil {
		return nil, nil, err
	}
	encoded, err := json.Marshal(schema.JSONSchema())
	return encoded, publication.Warnings(), err
}
