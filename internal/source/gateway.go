package source

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
)

// A Gateway is the HTTP proxy of one init. It dials through the guard, and adds the tenant's credentials to the requests
// that a source covers. For that it stands in for those hosts, with a certificate that only this init trusts.
type Gateway struct {
	client    *Client
	ctx       context.Context // the gateway's life
	end       context.CancelFunc
	address   netip.AddrPort
	login     *url.Userinfo
	authority *authority // nil if there is no source

	mu       sync.Mutex
	problems []string
}

var discardLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)

// OpenGateway starts a gateway, which lasts until Close.
func (c *Client) OpenGateway(ctx context.Context) (_ *Gateway, err error) {
	g := &Gateway{client: c, login: url.UserPassword("init", rand.Text())}
	if len(c.sources) > 0 {
		g.authority, err = newAuthority()
		if err != nil {
			return nil, fmt.Errorf("open the gateway: %w", err)
		}
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(ownLoopback(), 0).String())
	if err != nil {
		return nil, fmt.Errorf("open the gateway: %w", err)
	}
	g.address = listener.Addr().(*net.TCPAddr).AddrPort() // it listens on TCP
	g.ctx, g.end = context.WithCancel(ctx)
	go g.serve(listener, http.HandlerFunc(g.answer))
	return g, nil
}

// ownLoopback returns an address that nothing else is known to be at, so that a sandbox can allow it and forbid the rest of loopback.
func ownLoopback() netip.Addr {
	if runtime.GOOS != "linux" { // only Linux has all of 127/8
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	address := [4]byte{127}
	rand.Read(address[1:])
	address[1] |= 1
	address[3] = address[3]&0x7f | 1
	return netip.AddrFrom4(address)
}

// serve answers until the gateway closes.
func (g *Gateway) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return g.ctx },
		ErrorLog:          discardLog,
	}
	context.AfterFunc(g.ctx, func() { server.Close() })
	_ = server.Serve(listener) // the engine reports a gateway that is gone
}

// Close ends the gateway and all its connections, and returns why it could not do what it was asked.
func (g *Gateway) Close() (problems []string) {
	g.end()
	g.client.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.problems
}

// fail answers a request that the gateway could not pass on. An engine shows no more of that than the status.
func (g *Gateway) fail(w http.ResponseWriter, host, why string) {
	const maxProblems = 5
	problem := fmt.Sprintf("%.100s cannot be reached: %s", host, why)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.problems, problem) && len(g.problems) < maxProblems {
		g.problems = append(g.problems, problem)
	}
	http.Error(w, problem, http.StatusForbidden) // which, unlike a 502, an engine does not try again
}

func (g *Gateway) answer(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(egress.BasicAuth(g.login))) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="stackyard"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	switch {
	case r.Method != http.MethodConnect:
		g.forward(w, r, r.URL.Scheme, r.URL.Host)
	case r.Header.Get(repositoryHeader) != "":
		g.uploadPack(w, r)
	case g.client.hasSourceAt(realHost(r.Host)):
		g.standIn(w, r)
	default:
		g.tunnel(w, r)
	}
}

func (c *Client) hasSourceAt(hostPort string) bool {
	asked := egress.HostPort(&url.URL{Scheme: "https", Host: hostPort})
	return slices.ContainsFunc(c.sources, func(s Source) bool { return s.url().Scheme == "https" && egress.HostPort(s.url()) == asked })
}

func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := g.client.guard.Dial(r.Context(), r.Host)
	if err != nil {
		g.fail(w, r.Host, egress.Explain(err))
		return
	}
	defer server.Close()
	g.join(w, server)
}

// join accepts a CONNECT, and copies both ways until the server is done.
func (g *Gateway) join(w http.ResponseWriter, server io.ReadWriteCloser) {
	engine, err := g.accept(w)
	if err != nil {
		return
	}
	defer engine.Close()
	go func() {
		_, _ = io.Copy(server, engine) // either side reports a connection that breaks
		server.Close()
	}()
	_, _ = io.Copy(engine, server) // as above
}

// accept takes the connection of a CONNECT over.
func (g *Gateway) accept(w http.ResponseWriter) (net.Conn, error) {
	engine, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(g.ctx, func() { engine.Close() })
	_, err = io.WriteString(engine, "HTTP/1.1 200 OK\r\n\r\n")
	return engine, err
}
