// Package egress makes the service's own requests to addresses that tenants supply.
package egress

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// ErrRefused means that an address is one that tenants may not have the service call.
var ErrRefused = errors.New("the address is loopback, link-local or a cloud's metadata service, and the operator has not allowed it")

// Metadata are the addresses of the clouds' metadata services, which hand out a machine's identity.
var Metadata = []netip.Prefix{
	netip.MustParsePrefix("169.254.169.254/32"),  // most clouds
	netip.MustParsePrefix("169.254.170.0/24"),    // AWS, for containers and pods
	netip.MustParsePrefix("fd00:ec2::/32"),       // AWS
	netip.MustParsePrefix("168.63.129.16/32"),    // Azure
	netip.MustParsePrefix("169.254.169.252/32"),  // Google, for pods
	netip.MustParsePrefix("fd20:ce::254/128"),    // Google
	netip.MustParsePrefix("100.100.100.200/32"),  // Alibaba
	netip.MustParsePrefix("fd00:c1::/32"),        // Oracle
	netip.MustParsePrefix("169.254.0.23/32"),     // Tencent
	netip.MustParsePrefix("fe80::a9fe:a9fe/128"), // OpenStack
}

// thisNetwork is what Linux takes for loopback.
var thisNetwork = netip.MustParsePrefix("0.0.0.0/8")

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// A Guard decides which addresses may be dialled. Private networks may: that is where self-hosted systems live.
type Guard struct {
	Allowed []netip.Prefix // though they would be refused
	Proxy   Proxy
	CAs     []byte // to trust beside the system's, as PEM
}

// Check returns ErrRefused if an address may not be dialled.
func (g Guard) Check(addr netip.Addr) error {
	if addr = addr.Unmap().WithZone(""); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	has := func(p netip.Prefix) bool { return p.Contains(addr) }
	isOrdinary := addr.IsGlobalUnicast() && !has(thisNetwork) && !slices.ContainsFunc(Metadata, has)
	if isOrdinary || slices.ContainsFunc(g.Allowed, has) {
		return nil
	}
	return fmt.Errorf("%s: %w", addr, ErrRefused)
}

// dialer checks each address as it is dialled, so that neither a redirect nor a name's next answer gets around the guard.
func (g Guard) dialer() *net.Dialer {
	return &net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(to.Addr())
	}}
}

// Roots returns the CAs that the service trusts.
func (g Guard) Roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(g.CAs)
	return pool
}

// Transport returns one that goes through the guard and the proxy, and also trusts the CAs in a PEM text.
func (g Guard) Transport(moreCAs string) *http.Transport {
	transport := &http.Transport{Proxy: g.proxyFor, DialContext: g.dialOrDialProxy, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	if len(g.CAs) > 0 || moreCAs != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: g.Roots()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(moreCAs))
	}
	return transport
}

// Client returns a client on the guard's transport that reads at most maxAnswer bytes of an answer.
func (g Guard) Client(timeout time.Duration, maxAnswer int64) *http.Client {
	return &http.Client{Timeout: timeout, Transport: Bounded(g.Transport(""), maxAnswer)}
}

// Explain says why a call has failed, in words that quote neither its URL nor the server.
func Explain(err error) string {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isUnknown := errors.AsType[*net.DNSError](err)
	refusal, isRefusal := errors.AsType[TunnelError](err)
	worded, isWorded := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(err, ErrRefused):
		return ErrRefused.Error()
	case isUntrusted:
		return "its certificate is not trusted; give its CA as the ca_certificate of its source or credential, or with --ca-file"
	case isUnknown:
		return "its name cannot be looked up"
	case isRefusal:
		return refusal.Error()
	case isWorded:
		return strings.TrimSuffix(worded.Message, ".")
	default:
		return "it does not answer; check the URL, the network and --proxy"
	}
}

// IsSecure reports whether a URL has TLS. Plain HTTP passes on loopback, which the operator must also have allowed.
func IsSecure(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u)
}

// IsLoopback reports whether a URL's host is a loopback address, or localhost.
func IsLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // a name is none
	return address.IsLoopback() || u.Hostname() == "localhost"
}

// Bounded reads at most maxAnswer bytes of an answer, which keeps another's server from filling this process's memory.
func Bounded(through http.RoundTripper, maxAnswer int64) http.RoundTripper {
	return bounded{through: through, maxAnswer: maxAnswer}
}

type bounded struct {
	through   http.RoundTripper
	maxAnswer int64
}

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.through.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, b.maxAnswer)
	}
	return response, err
}
