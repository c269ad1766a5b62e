package source

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/git"
)

// A Client makes requests through the guard, each with the credentials and the CA of the source that covers its own URL.
// So a redirect takes none of them elsewhere.
type Client struct {
	guard      egress.Guard
	sources    []Source                   // the longest prefix first
	transports map[string]*http.Transport // by CA certificate
}

// NewClient returns a Client.
func NewClient(guard egress.Guard, sources []Source) *Client {
	c := &Client{guard: guard, sources: slices.Clone(sources), transports: map[string]*http.Transport{"": guard.Transport("")}}
	slices.SortFunc(c.sources, func(a, b Source) int { return len(b.url().Path) - len(a.url().Path) })
	for _, source := range sources {
		if ca := source.Secrets.CACertificate; c.transports[ca] == nil {
			c.transports[ca] = guard.Transport(ca)
		}
	}
	return c
}

// Close drops the client's connections.
func (c *Client) Close() {
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
}

// secretsFor returns the credentials of the longest prefix that covers a URL and has some, and likewise the CA.
func (c *Client) secretsFor(target *url.URL) (secrets Secrets) {
	var ca string
	for _, source := range c.sources {
		if !source.covers(target) {
			continue
		}
		ca = cmp.Or(ca, source.Secrets.CACertificate)
		if secrets.Password == "" && secrets.Token == "" && secrets.SSHKey == "" {
			secrets = source.Secrets
		}
	}
	secrets.CACertificate = ca
	return secrets
}

// RoundTrip implements [http.RoundTripper]. A request that signs in by itself stays as it is.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	secrets := c.secretsFor(request.URL)
	authorization := secrets.authorization(request.URL)
	if authorization != "" && !signsIn(request) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", authorization)
	}
	return c.transports[secrets.CACertificate].RoundTrip(request)
}

// signsIn is false for a user name with no password, which git makes of the URLs that Azure DevOps prints.
func signsIn(request *http.Request) bool {
	_, password, isBasic := request.BasicAuth()
	return request.Header.Get("Authorization") != "" && (!isBasic || password != "")
}

const timeLimit = 5 * time.Minute

func (c *Client) get(ctx context.Context, target string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	return (&http.Client{Transport: c, Timeout: timeLimit}).Do(request)
}

// Repository returns a remote with the way to it. Without keys of its own, it gets its source's.
func (c *Client) Repository(remote git.Remote) git.Repository {
	target, err := parseURL(remote.URL)
	if err == nil && target.Scheme == "ssh" && remote.Credentials.SSHKey == "" {
		remote.Credentials = c.secretsFor(target).forSSH()
	}
	return git.Repository{Remote: remote, Guard: c.guard, HTTP: c}
}
