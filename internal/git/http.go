package git

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
)

func dialHTTP(through http.RoundTripper, endpoint *transport.Endpoint, c Credentials) (session, error) {
	if c.Password != "" {
		address, _ := netip.ParseAddr(endpoint.Host) // a name is not loopback
		if endpoint.Protocol == "http" && !address.IsLoopback() {
			return nil, fault.New(fault.Invalid, "Credentials are not sent over plain HTTP. Use the repository's https URL.")
		}
		origin := &url.URL{Scheme: endpoint.Protocol, Host: endpoint.Host}
		if endpoint.Port != 0 {
			origin.Host += ":" + strconv.Itoa(endpoint.Port)
		}
		through = signIn{RoundTripper: through, origin: origin, login: url.UserPassword(cmp.Or(c.Username, endpoint.User, "git"), c.Password)}
	}
	endpoint.User = "" // or the library would send it by itself
	return githttp.NewClient(&http.Client{Transport: through}).NewUploadPackSession(endpoint, nil)
}

// signIn adds credentials to the requests for one host and port, and so to none that a redirect sends elsewhere.
type signIn struct {
	http.RoundTripper

	origin *url.URL
	login  *url.Userinfo
}

func (s signIn) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == s.origin.Scheme && egress.HostPort(request.URL) == egress.HostPort(s.origin) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", egress.BasicAuth(s.login))
	}
	return s.RoundTripper.RoundTrip(request)
}
