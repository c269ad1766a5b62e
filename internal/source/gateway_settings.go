package source

import (
	"context"
	"encoding/hex"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/engine"
)

// Route returns what leads an init through the gateway.
func (g *Gateway) Route(ctx context.Context) (engine.Route, error) {
	proxy := (&url.URL{Scheme: "http", User: g.login, Host: g.address.String()}).String()
	route := engine.Route{
		Env:       map[string]string{"NO_PROXY": "", "no_proxy": "", "GIT_TERMINAL_PROMPT": "0"},
		Forbidden: g.client.guard.Refused(g.address.Addr()),
		Services:  g.loopbackRegistries(ctx),
		CAs:       slices.Clone(g.client.guard.CAs),
		Close:     g.Close,
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		route.Env[name] = proxy
	}
	if g.authority != nil {
		route.CAs = append(route.CAs, "\n"+string(g.authority.pem())...)
	}
	for _, source := range g.client.sources {
		if egress.IsLoopback(source.url()) {
			route.CAs = append(route.CAs, "\n"+source.Secrets.CACertificate...)
		}
	}
	if !slices.ContainsFunc(g.client.sources, func(s Source) bool { return s.Secrets.SSHKey != "" }) {
		return route, nil
	}
	self, err := os.Executable()
	route.Env["GIT_SSH_VARIANT"] = "ssh"
	route.Env["GIT_SSH_COMMAND"] = sshVar + "=" + proxy + " '" + strings.ReplaceAll(self, "'", `'\''`) + "'"
	return route, err
}

// An engine never takes a proxy to a loopback address. So it is told that such a registry is under another name, which ends like this.
const aliasSuffix = ".loopback.invalid"

func (g *Gateway) loopbackRegistries(ctx context.Context) map[string]map[string]string {
	registries := map[string]map[string]string{}
	for _, source := range g.client.sources {
		prefix := source.url()
		if prefix.Scheme != "https" || !egress.IsLoopback(prefix) || registries[prefix.Host] != nil {
			continue
		}
		services, err := g.client.Services(ctx, prefix.Host)
		if err != nil {
			continue // it is no registry
		}
		registries[prefix.Host] = map[string]string{}
		for name, location := range services {
			if egress.IsLoopback(location) {
				location.Host = hex.EncodeToString([]byte(location.Host)) + aliasSuffix
			}
			registries[prefix.Host][name] = location.String()
		}
	}
	return registries
}

// realHost undoes an alias.
func realHost(hostPort string) string {
	host, _, _ := net.SplitHostPort(hostPort) // one without a port is no alias
	encoded, isAlias := strings.CutSuffix(host, aliasSuffix)
	decoded, err := hex.DecodeString(encoded)
	if !isAlias || err != nil {
		return hostPort
	}
	return string(decoded)
}
