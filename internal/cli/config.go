package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Context is a server and a token for it.
type Context struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

type config struct {
	Current  string             `json:"current"`
	Contexts map[string]Context `json:"contexts"`
}

// findServer lets flags beat the environment, and both beat the file. The file's token goes to the file's server alone.
func findServer(flags, env Context) (Context, error) {
	server := Context{URL: cmp.Or(flags.URL, env.URL), Token: cmp.Or(flags.Token, env.Token)}
	if server.URL != "" && server.Token != "" {
		return server, nil
	}
	c, _, err := loadConfig()
	if err != nil {
		return server, err
	}
	saved := c.Contexts[c.Current]
	if server.URL = cmp.Or(server.URL, saved.URL, "http://127.0.0.1:8080"); server.URL == saved.URL {
		server.Token = cmp.Or(server.Token, saved.Token)
	}
	if server.Token == "" {
		return server, errors.New("no token: set STACKYARD_URL and STACKYARD_TOKEN, or start a server with `make dev`")
	}
	return server, nil
}

// SaveContext remembers a server under a name, and uses it unless another is in use.
func SaveContext(name string, server Context) error {
	c, path, err := loadConfig()
	if err != nil {
		return err
	}
	c.Contexts[name], c.Current = server, cmp.Or(c.Current, name)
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
