// Package egress makes the service's own requests to addresses that tenants supply.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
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

// Dialer checks each address as it is dialled, so that neither a redirect nor a name's next answer gets around the guard.
func (g Guard) Dialer() *net.Dialer {
	return &net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(to.Addr())
	}}
}

// Client returns a client that dials through the guard, and so through no proxy, and reads at most maxAnswer bytes of an answer.
func (g Guard) Client(timeout time.Duration, maxAnswer int64) *http.Client {
	transport := &http.Transport{DialContext: g.Dialer().DialContext, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	return &http.Client{Timeout: timeout, Transport: bounded{transport, maxAnswer}}
}

// IsSecure reports whether a URL has TLS. Plain HTTP passes on loopback, which the operator must also have allowed.
func IsSecure(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost")
}

// bounded keeps another's server from filling this process's memory.
type bounded struct {
	*http.Transport

	maxAnswer int64
}

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.Transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, b.maxAnswer)
	}
	return response, err
}
