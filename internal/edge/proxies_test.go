package edge

import (
	"net/http"
	"net/netip"
	"testing"
)

func TestClientIsTheLastAddressThatIsNoTrustedProxy(t *testing.T) {
	proxies := Proxies{netip.MustParsePrefix("10.0.0.0/8")}
	for _, c := range []struct {
		peer      string
		forwarded []string
		want      string
	}{
		{"192.0.2.1:1", []string{"192.0.2.9"}, "192.0.2.1"},
		{"10.0.0.1:1", nil, "10.0.0.1"},
		{"10.0.0.1:1", []string{"192.0.2.9"}, "192.0.2.9"},
		{"[::ffff:10.0.0.1]:1", []string{"198.51.100.1, 192.0.2.9:443 , 10.0.0.2"}, "192.0.2.9"},
		{"10.0.0.1:1", []string{"198.51.100.1", "[2001:db8::1]:443"}, "2001:db8::1"},
		{"10.0.0.1:1", []string{"192.0.2.9, unknown"}, "10.0.0.1"},
		{"10.0.0.1:1", []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		if got := proxies.Client(r).String(); got != c.want {
			t.Errorf("%s for %q: got %s, want %s", c.peer, c.forwarded, got, c.want)
		}
	}
}
