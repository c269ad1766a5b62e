package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Proxy is the HTTP proxy that a company's calls go through. The zero Proxy is none.
type Proxy struct {
	URL    *url.URL
	Except []string // hosts, domains and ranges that are called directly
}

// ParseProxy reads a proxy's URL. Its error does not quote the URL, which may hold a password.
func ParseProxy(text string) (*url.URL, error) {
	proxy, err := url.Parse(text)
	if err != nil {
		return nil, errProxyURL
	}
	if proxy.Hostname() == "" || proxy.Scheme != "http" && proxy.Scheme != "https" {
		return nil, errProxyURL
	}
	proxy.Host = HostPort(proxy)
	return proxy, nil
}

var errProxyURL = errors.New("it must be a URL such as http://proxy.example.com:3128")

// HostPort returns the address that a URL leads to, in lower case and with its port.
func HostPort(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443", "ssh": "22"}[u.Scheme]
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (p Proxy) serves(host string) bool {
	host = strings.ToLower(host)
	address, _ := netip.ParseAddr(host) // a name is in no range
	return p.URL != nil && !slices.ContainsFunc(p.Except, func(exception string) bool {
		exception = strings.TrimSpace(exception)
		if addresses, err := netip.ParsePrefix(exception); err == nil {
			return addresses.Contains(address)
		}
		if name, _, err := net.SplitHostPort(exception); err == nil {
			exception = name
		}
		domain := strings.ToLower(strings.TrimLeft(exception, "*."))
		return exception == "*" || host == domain || strings.HasSuffix(host, "."+domain)
	})
}

// checkHost is for a host that the proxy will dial. A name that only the proxy can look up is left to it.
func (g Guard) checkHost(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if len(addresses) == 0 && oddNumber.MatchString(host) {
		return fmt.Errorf("%s: %w", host, ErrRefused)
	}
	for _, address := range addresses {
		if err := g.Check(address); err != nil {
			return err
		}
	}
	return nil
}

// oddNumber matches what a proxy may read as an address, though Go does not, such as 2852039166 or 0x7f.1.
var oddNumber = regexp.MustCompile(`(?i)(^|\.)(0x[0-9a-f]*|\d+)\.?$`)

// proxyFor is the Proxy of an http.Transport.
func (g Guard) proxyFor(request *http.Request) (*url.URL, error) {
	host := request.URL.Hostname()
	isProxyItself := g.Proxy.URL != nil && HostPort(request.URL) == g.Proxy.URL.Host
	if !g.Proxy.serves(host) && !isProxyItself {
		return nil, nil
	}
	return g.Proxy.URL, g.checkHost(request.Context(), host)
}

// dialOrDialProxy spares the proxy the check, since the operator has chosen it.
func (g Guard) dialOrDialProxy(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := g.dialer()
	if g.Proxy.URL != nil && address == g.Proxy.URL.Host {
		dialer.Control = nil
	}
	return dialer.DialContext(ctx, network, address)
}

// Dial connects to a host and port, through the guard and the proxy.
func (g Guard) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if !g.Proxy.serves(host) {
		return g.dialer().DialContext(ctx, "tcp", address)
	}
	if err := g.checkHost(ctx, host); err != nil {
		return nil, err
	}
	proxy := g.Proxy.URL
	conn, err := g.dialOrDialProxy(ctx, "tcp", proxy.Host)
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: g.Roots()})
	}
	return Tunnel(conn, proxy.User, address, nil)
}

// A TunnelError is a proxy's refusal, by its status.
type TunnelError int

func (e TunnelError) Error() string { return fmt.Sprintf("the proxy answered with status %d", int(e)) }

// Tunnel asks the proxy at the other end of conn for a connection to an address. It closes conn if it fails.
func Tunnel(conn net.Conn, login *url.Userinfo, address string, header http.Header) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	maps.Copy(request.Header, header)
	if login != nil {
		request.Header.Set("Proxy-Authorization", BasicAuth(login))
	}
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second)) // it fails only for a closed connection, as the request then does
	tunnel := bufferedConn{Conn: conn, reader: bufio.NewReader(conn)}
	if err := tunnel.ask(request); err != nil {
		conn.Close()
		return nil, err
	}
	return tunnel, conn.SetDeadline(time.Time{})
}

// BasicAuth returns the value of a header that signs in.
func BasicAuth(login *url.Userinfo) string {
	password, _ := login.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password))
}

// A bufferedConn loses nothing that the other side has sent right behind the proxy's answer.
type bufferedConn struct {
	net.Conn

	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c bufferedConn) ask(request *http.Request) error {
	if err := request.Write(c.Conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return TunnelError(response.StatusCode)
	}
	return nil
}
