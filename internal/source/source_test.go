package source

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestPrefixCoversWholePartsOfAPlainPath(t *testing.T) {
	for _, c := range []struct {
		prefix, target string
		want           bool
	}{
		{"https://git.example/infra", "https://GIT.example:443/infra/app.git/info/refs", true},
		{"https://git.example/infra/app.git", "https://git.example/infra/app/info/refs", true},
		{"https://git.example/infra/app", "https://git.example/infra/app.git", true},
		{"git.example", "https://git.example/any", true},
		{"git@git.example:infra/", "ssh://git@git.example/infra/app.git", true},
		{"ssh://git.example", "git@git.example:infra/app.git", true},
		{"https://dev.example/org/My%20Project", "https://org@dev.example/org/My%20Project/_git/app", true},
		{"https://git.example/infra", "https://git.example/infra-other/app", false},
		{"https://git.example/infra", "https://git.example/infra/../other/app", false},
		{"https://git.example/infra", "https://git.example/infra/%2e%2e/other/app", false},
		{"https://git.example/infra", "https://git.example/infra/..;/other/app", false},
		{"https://git.example", "https://git.example.org/", false},
		{"https://git.example", "https://sub.git.example/", false},
		{"https://git.example", "https://git.example:8443/", false},
		{"https://git.example", "http://git.example/", false},
		{"https://git.example", "https://git.example@other.example/", false},
	} {
		testenv.Equal(t, c.prefix+" covers "+c.target, Source{Prefix: c.prefix}.Covers(c.target), c.want)
	}
}

func TestSourceSyntaxIsRead(t *testing.T) {
	for text, want := range map[string]Address{
		"https://h/r.git":                          {URL: "https://h/r.git"},
		"git::https://h/r.git//a/b?ref=a/b/v1.0.0": {URL: "https://h/r.git", Subdir: "a/b", Ref: "a/b/v1.0.0"},
		"git::ssh://git@h:22/r?depth=1&ref=v1":     {URL: "ssh://git@h:22/r", Ref: "v1"},
		"git@h:o/r.git//a":                         {URL: "git@h:o/r.git", Subdir: "a"},
		"github.com/o/r//a?ref=v1":                 {URL: "https://github.com/o/r", Subdir: "a", Ref: "v1"},
		"https://h/m.zip//a?signed=b%2Fc":          {URL: "https://h/m.zip?signed=b%2Fc", Subdir: "a", IsArchive: true},
		"https://h/tarball/v1//*?archive=tar.gz":   {URL: "https://h/tarball/v1", IsArchive: true},
	} {
		got, err := ParseAddress(text)
		testenv.Must(t, err)
		testenv.Equal(t, text, got, want)
	}
	for _, text := range []string{"s3::https://h/m.zip", "git::ssh://h/r?sshkey=secret"} {
		_, err := ParseAddress(text)
		testenv.Equal(t, text+" is refused", err != nil && !strings.Contains(err.Error(), "secret"), true)
	}
}

func TestHookTakesASignatureOrItsSecret(t *testing.T) {
	// The example in GitHub's documentation.
	const secret, signature = "It's a Secret to Everybody", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	body := []byte("Hello, World!")
	testenv.Equal(t, "signed", Push{Body: body, Signature: "sha256=" + signature}.isFromHolderOf(secret), true)
	testenv.Equal(t, "with the secret", Push{Body: body, Secret: secret}.isFromHolderOf(secret), true)
	testenv.Equal(t, "another body", Push{Signature: signature}.isFromHolderOf(secret), false)
	testenv.Equal(t, "unsigned", Push{Body: body}.isFromHolderOf(secret), false)
	testenv.Equal(t, "for a source with no hook", Push{Body: body}.isFromHolderOf(""), false)
}

var allowsLoopback = egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}

func TestRedirectTakesNoCredentialsOutOfThePrefix(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	})
	own, other := httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer own.Close()
	defer other.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate().Raw}))
	client := NewClient(allowsLoopback, []Source{{Prefix: own.URL, Secrets: Secrets{CACertificate: ca}}, {Prefix: own.URL + "/team", Secrets: Secrets{Token: "token"}}, {Prefix: own.URL + "/team/a"}})
	defer client.Close()
	for to, want := range map[string]string{"/team/a": "Bearer token", "/team/a/info/refs": "Basic Z2l0OnRva2Vu", "/other": "", other.URL + "/team": ""} {
		response, err := client.get(t.Context(), own.URL+"/team/start?to="+to)
		testenv.Must(t, err)
		got, err := io.ReadAll(response.Body)
		response.Body.Close()
		testenv.Must(t, err)
		testenv.Equal(t, to, string(got), want)
	}
}

func TestGatewayServesItsOwnInitAndOnlyWhatTheGuardAllows(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	statusVia := func(guard egress.Guard, isOwnInit bool) int {
		gateway, err := NewClient(guard, nil).OpenGateway(t.Context())
		testenv.Must(t, err)
		defer gateway.Close()
		proxy := &url.URL{Scheme: "http", Host: gateway.address.String(), User: url.UserPassword("init", "guess")}
		if isOwnInit {
			proxy.User = gateway.login
		}
		response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(server.URL)
		testenv.Must(t, err)
		response.Body.Close()
		return response.StatusCode
	}
	testenv.Equal(t, "an allowed address", statusVia(allowsLoopback, true), http.StatusNotFound)
	testenv.Equal(t, "another run", statusVia(allowsLoopback, false), http.StatusProxyAuthRequired)
	testenv.Equal(t, "a refused address", statusVia(egress.Guard{}, true), http.StatusForbidden)
}
