package source

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
)

// standIn answers TLS in the place of a host that has a source.
func (g *Gateway) standIn(w http.ResponseWriter, r *http.Request) {
	certificate, err := g.authority.issue(r.URL.Hostname())
	if err != nil {
		g.fail(w, r.Host, "no certificate can be made for that name")
		return
	}
	engine, err := g.accept(w)
	if err != nil {
		return
	}
	host := strings.TrimSuffix(realHost(r.Host), ":443")
	secure := tls.Server(engine, &tls.Config{Certificates: []tls.Certificate{certificate}})
	g.serve(&oneConnection{conn: secure}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.forward(w, r, "https", host) }))
}

// forward passes on a request that only reads. The host is the one that was connected to, whatever the request says.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, scheme, host string) {
	isFetch := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/git-upload-pack")
	if r.Method != http.MethodGet && r.Method != http.MethodHead && !isFetch && g.client.hasSourceAt(host) {
		g.fail(w, host, "a source's credentials are for reading alone")
		return
	}
	proxy := httputil.ReverseProxy{
		Transport:     g.client,
		FlushInterval: -1,
		ErrorLog:      discardLog,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme = scheme
			request.Out.URL.Host = host
			request.Out.Host = host
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { g.fail(w, host, egress.Explain(err)) },
	}
	proxy.ServeHTTP(w, r)
}

// oneConnection is a listener for a connection that has been accepted. A server goes on with that after its next Accept has failed.
type oneConnection struct {
	conn    net.Conn
	isTaken bool
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.isTaken {
		return nil, io.EOF
	}
	l.isTaken = true
	return l.conn, nil
}

func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }

func (*oneConnection) Close() error { return nil }

// An authority issues a gateway's certificates. Its key is never stored.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := shortLived("Stackyard gateway")
	template.IsCA = true
	template.KeyUsage = x509.KeyUsageCertSign
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	return &authority{key: key, certificate: certificate}, err
}

func shortLived(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func (a *authority) issue(host string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := shortLived("Stackyard source")
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}
