package egress

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestProxyGetsEveryCallThatTheGuardAllows(t *testing.T) {
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization"))
	}))
	defer server.Close()
	proxy, err := ParseProxy("http://a:b@" + server.Listener.Addr().String())
	testenv.Must(t, err)
	guard := Guard{Proxy: Proxy{URL: proxy}}
	call := func(url string) error {
		response, err := guard.Client(time.Minute, 100).Get(url)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	testenv.Must(t, call("http://192.0.2.1/"))
	conn, err := guard.Dial(t.Context(), "192.0.2.1:22")
	testenv.Must(t, err)
	conn.Close()
	for _, url := range []string{server.URL, "http://169.254.169.254/", "http://localhost/"} {
		testenv.Equal(t, url+" is refused", errors.Is(call(url), ErrRefused), true)
	}
	server.Close()
	testenv.Equal(t, "calls", seen, []string{"GET 192.0.2.1 Basic YTpi", "CONNECT 192.0.2.1:22 Basic YTpi"})
}

func TestExceptionsGoPastTheProxy(t *testing.T) {
	url, err := ParseProxy("http://proxy")
	testenv.Must(t, err)
	proxy := Proxy{URL: url, Except: []string{".corp.example", " 10.0.0.0/8", "192.0.2.1"}}
	for host, want := range map[string]bool{"git.CORP.example": false, "corp.example": false, "10.1.2.3": false, "192.0.2.1": false, "notcorp.example": true} {
		testenv.Equal(t, host, proxy.serves(host), want)
	}
}

func TestRefusedRangesAgreeWithTheGuard(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		loopback := func(name string) netip.Addr {
			part := rapid.SampledFrom([]byte{0, 1, 128, 255})
			return netip.AddrFrom4([4]byte{127, part.Draw(t, name), part.Draw(t, name), part.Draw(t, name)})
		}
		guard := Guard{Allowed: []netip.Prefix{netip.PrefixFrom(loopback("allowed"), rapid.IntRange(8, 32).Draw(t, "bits"))}}
		gateway, address := loopback("gateway"), loopback("address")
		isListed := slices.ContainsFunc(guard.Refused(gateway), func(p netip.Prefix) bool { return p.Contains(address) })
		testenv.Equal(t, "is listed", isListed, guard.Check(address) != nil && address != gateway)
	})
}
