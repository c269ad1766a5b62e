package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Context is a server and a token for it.
type Context struct {
	URL    string `json:"url"`
	Token  string `json:"token"`
	Tenant string `json:"tenant,omitempty"` // for an OIDC token
}

var errNoToken = errors.New("no token: run `stackyard login URL`, set STACKYARD_URL and STACKYARD_TOKEN, or start a server with `make dev`")

type config struct {
	Current  string             `json:"current"`
	Contexts map[string]Context `json:"contexts"`
}

func (c config) named(name string) (Context, error) {
	server, known := c.Contexts[name]
	if !known {
		return server, fmt.Errorf("there is no context %q; there are: %s", name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(c.Contexts)), ", "), "none"))
	}
	return server, nil
}

// findServer lets flags beat the environment, and both beat the current context. A context's token goes to its own server alone.
func findServer(name string, server Context) (Context, error) {
	if name = cmp.Or(name, os.Getenv("STACKYARD_CONTEXT")); name == "" { // or a command for one context could go to another server
		server.URL, server.Token = cmp.Or(server.URL, os.Getenv("STACKYARD_URL")), cmp.Or(server.Token, os.Getenv("STACKYARD_TOKEN"))
		server.Tenant = cmp.Or(server.Tenant, os.Getenv("STACKYARD_TENANT"))
	}
	if server.URL != "" && server.Token != "" {
		return server, nil
	}
	c, _, err := loadConfig()
	saved := c.Contexts[c.Current]
	if name != "" && err == nil {
		saved, err = c.named(name)
	}
	if server.URL = cmp.Or(server.URL, saved.URL, "http://127.0.0.1:8080"); server.URL == saved.URL && server.Token == "" {
		server.Token, server.Tenant = saved.Token, cmp.Or(server.Tenant, saved.Tenant)
	}
	if server.Token == "" && err == nil {
		err = errNoToken
	}
	return server, err
}

// SaveContext remembers a server under a name, and uses it unless another is in use.
func SaveContext(name string, server Context) error {
	return editConfig(func(c *config) error {
		c.Contexts[name], c.Current = server, cmp.Or(c.Current, name)
		return nil
	})
}

func editConfig(edit func(*config) error) error {
	c, path, err := loadConfig()
	if err == nil {
		err = edit(&c)
	}
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func loadConfig() (c config, path string, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return c, "", fmt.Errorf("find the configuration: %w", err)
	}
	path, c.Contexts = filepath.Join(dir, "stackyard", "config.json"), map[string]Context{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, path, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return c, path, fmt.Errorf("read %s: %w", path, err)
	}
	return c, path, nil
}
