package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tree"
)

// A RegistryModule is a module in a registry.
type RegistryModule struct {
	Host   string
	Path   string // NAMESPACE/NAME/SYSTEM
	Subdir string
}

var registryAddress = regexp.MustCompile(`^(?:([\w.-]+(?::\d+)?)/)?(\w[\w-]*/\w[\w-]*/\w+)(?://(.+))?$`)

// ParseRegistryModule reads an address as a module block has it.
func ParseRegistryModule(text, defaultHost string) (RegistryModule, error) {
	parts := registryAddress.FindStringSubmatch(text)
	if parts == nil {
		return RegistryModule{}, fault.New(fault.Invalid, "A registry address is [HOST/]NAMESPACE/NAME/SYSTEM, perhaps with //FOLDER after it.")
	}
	return RegistryModule{Host: cmp.Or(parts[1], defaultHost), Path: parts[2], Subdir: parts[3]}, nil
}

// Services returns the URLs of what a host offers to engines, by names such as modules.v1.
func (c *Client) Services(ctx context.Context, host string) (map[string]*url.URL, error) {
	var document map[string]json.RawMessage
	from, err := c.getJSON(ctx, "https://"+host+"/.well-known/terraform.json", &document)
	if err != nil {
		return nil, err
	}
	services := map[string]*url.URL{}
	for name, value := range document {
		var location string
		if json.Unmarshal(value, &location) != nil { // login.v1 is an object
			continue
		}
		if resolved, err := from.Parse(location); err == nil {
			services[name] = resolved
		}
	}
	return services, nil
}

func (c *Client) moduleURL(ctx context.Context, m RegistryModule, rest ...string) (string, error) {
	services, err := c.Services(ctx, m.Host)
	if err != nil {
		return "", err
	}
	if services["modules.v1"] == nil {
		return "", fault.New(fault.Invalid, "%s is not a module registry.", m.Host)
	}
	return services["modules.v1"].JoinPath(m.Path).JoinPath(rest...).String(), nil
}

// Versions returns a registry module's versions.
func (c *Client) Versions(ctx context.Context, m RegistryModule) (versions []string, err error) {
	target, err := c.moduleURL(ctx, m, "versions")
	if err != nil {
		return nil, err
	}
	var listed struct {
		Modules []struct{ Versions []struct{ Version string } }
	}
	if _, err := c.getJSON(ctx, target, &listed); err != nil {
		return nil, err
	}
	if len(listed.Modules) == 0 {
		return nil, nil
	}
	for _, v := range listed.Modules[0].Versions {
		versions = append(versions, v.Version)
	}
	return versions, nil
}

// Locate asks a registry where a version of a module is.
func (c *Client) Locate(ctx context.Context, m RegistryModule, version string) (Address, error) {
	target, err := c.moduleURL(ctx, m, url.PathEscape(version), "download")
	if err != nil {
		return Address{}, err
	}
	response, err := c.fetch(ctx, target)
	if err != nil {
		return Address{}, err
	}
	defer response.Body.Close()
	var answer struct{ Location string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) // only OpenTofu's registry answers with a body
	location := cmp.Or(response.Header.Get("X-Terraform-Get"), answer.Location)
	if location == "" {
		return Address{}, fault.New(fault.Invalid, "The registry does not say where that version is.")
	}
	if strings.HasPrefix(location, "/") || strings.HasPrefix(location, ".") {
		resolved, err := response.Request.URL.Parse(location)
		if err != nil {
			return Address{}, errUnreadable
		}
		location = resolved.String()
	}
	address, err := ParseAddress(location)
	return address.Within(m.Subdir), err
}

// Download returns an archive, which the caller closes.
func (c *Client) Download(ctx context.Context, target string) (io.ReadCloser, error) {
	response, err := c.fetch(ctx, target) //nolint:bodyclose // the caller does
	if err != nil {
		return nil, err
	}
	return archiveBody{http.MaxBytesReader(nil, response.Body, tree.MaxPacked)}, nil
}

// An archiveBody words what goes wrong in reading it.
type archiveBody struct{ io.ReadCloser }

func (b archiveBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fault.New(fault.Invalid, "The archive did not arrive whole, or is larger than %d MB.", tree.MaxPacked>>20)
	}
	return n, err
}

var errUnreadable = fault.New(fault.Invalid, "The registry's answer is not of the registry protocol.")

// getJSON also returns the URL that has answered.
func (c *Client) getJSON(ctx context.Context, target string, into any) (*url.URL, error) {
	const maxAnswer = 32 << 20
	response, err := c.fetch(ctx, target)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into); err != nil {
		return nil, errUnreadable
	}
	return response.Request.URL, nil
}

// fetch words its own errors, which must not quote the answer of a private server or a signed URL.
func (c *Client) fetch(ctx context.Context, target string) (*http.Response, error) {
	response, err := c.get(ctx, target)
	if err != nil {
		return nil, fault.New(fault.Invalid, "The registry or archive cannot be reached: %s.", egress.Explain(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	response.Body.Close()
	host := response.Request.URL.Host
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fault.New(fault.Invalid, "%s refused the credentials, or needs some. Store them as a source with the prefix https://%[1]s.", host)
	case http.StatusNotFound:
		return nil, fault.New(fault.Invalid, "%s has no such module or version, or is no registry.", host)
	default:
		return nil, fault.New(fault.Invalid, "%s answered with status %d.", host, response.StatusCode)
	}
}
