package edge

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the ranges whose word is taken for who a request's client is.
type Proxies []netip.Prefix

func (p Proxies) has(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(trusted netip.Prefix) bool { return trusted.Contains(address) })
}

// Client returns the address that a request came from. Each proxy adds its own caller to X-Forwarded-For, so that is read from its end,
// as far as the first address that is no trusted proxy's. What stands before that one, the client may have written itself.
func (p Proxies) Client(r *http.Request) netip.Addr {
	client := parseAddress(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		caller := parseAddress(strings.TrimSpace(hop))
		if !p.has(client) || !caller.IsValid() {
			break
		}
		client = caller
	}
	return client
}

// parseAddress takes one with or without a port, which Azure's gateway adds.
func parseAddress(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text) // anything else is no address
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
