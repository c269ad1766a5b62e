package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/api"
)

// A Publication is a module to publish.
type Publication struct {
	Item     string
	Version  string // by default 1.0.0, or if the content has changed, the latest's next patch
	Subdir   string
	Engine   api.Engine
	Manifest string
	Archive  []byte
	Git      api.GitSource      // in place of an archive, if it has a URL
	Registry api.RegistrySource // likewise, if it has an address
	NoWait   bool

	leftOut api.LeftOut // of the archive
}

var lastNumber = regexp.MustCompile(`^(v?\d+\.\d+\.)(\d{1,9})$`)

// Publish publishes a module, and waits until its version is ready or has failed.
func Publish(ctx context.Context, client *api.ClientWithResponses, p Publication) (*api.Version, error) {
	version, err := p.send(ctx, client)
	for err == nil && !p.NoWait && version.Status == api.VersionStatusPreparing {
		time.Sleep(100 * time.Millisecond)
		var found *api.GetVersionResult
		if found, err = client.GetVersionWithResponse(ctx, p.Item, version.Version); err == nil {
			version = found.JSON200
		}
	}
	return version, err
}

func (p Publication) send(ctx context.Context, client *api.ClientWithResponses) (*api.Version, error) {
	if p.Version != "" {
		return p.put(ctx, client, p.Version)
	}
	var latest string
	if found, err := client.GetItemWithResponse(ctx, p.Item); err == nil {
		latest = found.JSON200.LatestVersion
	} else if !hasStatus(err, http.StatusNotFound) {
		return nil, err
	}
	// The next patch may be taken too, by a version that was retired.
	for name := cmp.Or(latest, "1.0.0"); ; {
		version, err := p.put(ctx, client, name)
		if !hasStatus(err, http.StatusConflict) {
			return version, err
		}
		parts := lastNumber.FindStringSubmatch(name)
		if parts == nil {
			return nil, fmt.Errorf("the content differs from that of version %s: name the new one with --version", name)
		}
		patch, _ := strconv.Atoi(parts[2]) // it matched as a few digits
		name = parts[1] + strconv.Itoa(patch+1)
	}
}

func (p Publication) put(ctx context.Context, client *api.ClientWithResponses, version string) (*api.Version, error) {
	params := api.PublishVersionParams{Subdir: optional(p.Subdir), Engine: optional(p.Engine), Manifest: optional(p.Manifest)}
	mediaType, body := "application/octet-stream", p.Archive
	if p.Git.URL != "" || p.Registry.Address != "" {
		mediaType = "application/json"
		body, _ = json.Marshal(api.GitPublication{Git: p.Git, Registry: p.Registry}) // it is all strings
	}
	sent, err := client.PublishVersionWithBodyWithResponse(ctx, p.Item, version, &params, mediaType, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return sent.JSON202, nil
}

func hasStatus(err error, status int) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status == status
}
