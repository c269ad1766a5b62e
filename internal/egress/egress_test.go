package egress

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/testenv"
)

// Nothing here is dialled.
func TestCheckRefusesLoopbackLinkLocalAndMetadata(t *testing.T) {
	refuses := func(g Guard, addr string) bool { return errors.Is(g.Check(netip.MustParseAddr(addr)), ErrRefused) }
	for _, addr := range []string{
		"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "0.1.2.3", "::", "169.254.169.254", "fe80::1%eth0",
		"64:ff9b::a9fe:a9fe", "fd00:ec2::254", "100.100.100.200", "224.0.0.1", "255.255.255.255",
	} {
		testenv.Equal(t, addr+" is refused", refuses(Guard{}, addr), true)
	}
	for _, addr := range []string{"10.1.2.3", "192.168.0.1", "203.0.113.7", "2001:db8::1", "fd12::1"} {
		testenv.Equal(t, addr+" is refused", refuses(Guard{}, addr), false)
	}
	allowing := Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	testenv.Equal(t, "the allowed address is refused", refuses(allowing, "::ffff:127.0.0.1"), false)
	testenv.Equal(t, "its neighbour is refused", refuses(allowing, "127.0.0.2"), true)
}

func TestClientChecksEachAddressThatItDials(t *testing.T) {
	var reached atomic.Bool
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	testenv.Must(t, err)
	inner := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) })}}
	inner.Start()
	defer inner.Close()
	outer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, inner.URL, http.StatusFound)
		case "/flood":
			_, _ = w.Write(make([]byte, 2<<20))
		}
	}))
	defer outer.Close()
	fetch := func(g Guard, url string) error {
		response, err := g.Client(time.Minute, 1<<20).Get(url)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		return err
	}

	allowing := Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	testenv.Must(t, fetch(allowing, outer.URL))
	for what, err := range map[string]error{
		"by address":  fetch(Guard{}, outer.URL),
		"by name":     fetch(Guard{}, strings.Replace(outer.URL, "127.0.0.1", "localhost", 1)),
		"by redirect": fetch(allowing, outer.URL+"/redirect"),
	} {
		testenv.Equal(t, "refused "+what, errors.Is(err, ErrRefused), true)
	}
	testenv.Equal(t, "the inner server was reached", reached.Load(), false)
	_, cut := errors.AsType[*http.MaxBytesError](fetch(allowing, outer.URL+"/flood"))
	testenv.Equal(t, "a flood is cut", cut, true)
}
