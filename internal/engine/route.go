package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/tree"
)

// A Route is the way by which one init reaches repositories and registries.
type Route struct {
	Env       map[string]string
	CAs       []byte                       // to trust beside the system's, as PEM
	Services  map[string]map[string]string // by host, in the place of what it says of itself
	Forbidden []netip.Prefix

	// Close ends the route, and returns what has gone wrong on it.
	Close func() (problems []string)
}

// FetchBy sets what opens a route for each init in the folder. No route is open while a provider's code runs.
func (f *Folder) FetchBy(open func(context.Context) (Route, error)) { f.openRoute = open }

const caFile = "ca.pem" // in the run's home

// runInit runs the engine's init in a folder within the work folder.
func (f *Folder) runInit(ctx context.Context, dir string) error {
	install := f.viaTerraformExec(func(ctx context.Context, tf *tfexec.Terraform, _ io.Writer) error { return tf.Init(ctx) })
	c := command{dir: dir, route: &Route{}, start: install}
	if f.openRoute == nil {
		return f.run(ctx, c)
	}
	route, err := f.openRoute(ctx)
	if err != nil {
		return err
	}
	c.route = &route
	c.env, err = f.follow(route)
	if err == nil {
		err = f.run(ctx, c)
	}
	problems := route.Close()
	if failure, isFromEngine := errors.AsType[*Error](err); isFromEngine {
		failure.Problems = append(problems, failure.Problems...)
	}
	if err != nil {
		return err
	}
	return f.writeCLIConfig(nil)
}

// follow writes a route's files, and returns its environment.
func (f *Folder) follow(route Route) (map[string]string, error) {
	env := maps.Clone(route.Env)
	if err := f.writeCLIConfig(route.Services); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(route.CAs)) == 0 {
		return env, nil
	}
	for _, name := range []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO"} {
		env[name] = f.abs(homeDir, caFile)
	}
	bundle := slices.Concat(systemCAs(), []byte("\n"), route.CAs)
	return env, tree.Tree{path.Join(homeDir, caFile): {Mode: tree.Regular, Data: bundle}}.WriteTo(f.work)
}

// systemCAs returns the bundle that git would use, since a file that is named to it takes the place of that.
func systemCAs() []byte {
	for _, name := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if bundle, err := os.ReadFile(name); err == nil {
			return bundle
		}
	}
	return nil
}

// writeCLIConfig always names the source of providers, or an engine would also look in the module's own terraform.d.
func (f *Folder) writeCLIConfig(services map[string]map[string]string) error {
	file := hclwrite.NewEmptyFile()
	sources := file.Body().AppendNewBlock("provider_installation", nil).Body()
	if mirror := f.host.config.Mirror; mirror == "" {
		sources.AppendNewBlock("direct", nil)
	} else {
		sources.AppendNewBlock("filesystem_mirror", nil).Body().SetAttributeValue("path", cty.StringVal(mirror))
	}
	for host, locations := range services {
		values := map[string]cty.Value{}
		for name, location := range locations {
			values[name] = cty.StringVal(location)
		}
		file.Body().AppendNewBlock("host", []string{host}).Body().SetAttributeValue("services", cty.ObjectVal(values))
	}
	return tree.Tree{path.Join(homeDir, cliConfigFile): {Mode: tree.Regular, Data: file.Bytes()}}.WriteTo(f.work)
}
