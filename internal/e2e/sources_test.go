package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/tree"
)

func (u *user) putSource(name string, change api.SourceChange) api.Source {
	u.t.Helper()
	saved, err := u.api.PutSourceWithResponse(u.t.Context(), name, change)
	must(u.t, err)
	return *saved.JSON200
}

func calling(source string) files {
	return files{"main.tf": fmt.Sprintf("module \"child\" { source = %q }", source)}
}

// failure returns why a version has failed.
func (u *user) failure(item string, content files) string {
	u.t.Helper()
	version, err := u.tryPublish(cli.Publication{Item: item}, content)
	must(u.t, err)
	equal(u.t, "status", version.Status, api.VersionStatusFailed)
	return version.Error
}

func TestPrivateChildIsFetchedWithItsTenantsSource(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		repository := newRepository(t)
		server, certificate := serveHTTP(t, repository)
		host, _ := newSSHKey(t)
		deploy, deployKey := newSSHKey(t)
		overSSH := "ssh://git@" + serveSSH(t, host, deploy.PublicKey()) + repository
		u := ready(t, allowLoopback)
		withName := strings.Replace(server.URL, "//", "//organisation@", 1)
		overHTTPS := calling("git::" + withName + "/.git//child?ref=v1.0.0")
		contains(t, u.failure("item", overHTTPS), "certificate")

		u.putSource("https", api.SourceChange{URLPrefix: server.URL, Token: "canary-password", CaCertificate: read(certificate)})
		u.putSource("ssh", api.SourceChange{URLPrefix: overSSH, SSHKey: deployKey, HostKey: string(ssh.MarshalAuthorizedKey(host.PublicKey()))})
		overHTTPS["more.tf"] = fmt.Sprintf(`
module "more" { source = "git::%s//child" }
resource "terraform_data" "look" {
  provisioner "local-exec" { command = "env; grep -r 'canary-passwor[d]' .. $HOME || true" }
}`, overSSH)
		u.publish("item", engine, overHTTPS)
		id := u.provision("item", nil)
		equal(t, "resources", len(addresses(t, u.state(id))), 3)
		u.cli(0, "catalog", "publish", "git::"+withName+"/.git//env?ref=v1.0.0")
		u.cli(0, "catalog", "publish", overSSH+"//env", "--item", "root-over-ssh")

		exported, err := tree.FromUpload([]byte(u.text("/v1/stacks/"+id+"/export")), nil)
		must(t, err)
		lacks(t, fmt.Sprintf("%s", exported)+u.everything()+u.cli(0, "source", "list", "--json")+u.log()+dump(t, u.database), "canary-password", "PRIVATE KEY", "_PROXY=")
		contains(t, u.tenant("globex").failure("item", calling("git::"+server.URL+"/.git//child")), "certificate")
	})
}

func TestChildIsFetchedUnderTheAddressGuard(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	u := ready(t)
	for _, source := range []string{"git::" + server.URL + "/a.git", server.URL + "/a.zip", "git::git://" + server.Listener.Addr().String() + "/a"} {
		contains(t, u.failure("item", calling(source)), "loopback")
	}
	equal(t, "calls", calls.Load(), 0)
}

// serveRegistry has the module acme/app/any in two versions. Only its archives need no token.
func serveRegistry(t *testing.T) (host, certificate string) {
	routes := http.NewServeMux()
	answer := func(pattern, body string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body)
		})
	}
	answer("/.well-known/terraform.json", `{"modules.v1": "/modules/", "login.v1": {}}`)
	answer("/modules/acme/app/any/versions", `{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "1.1.0"}]}]}`)
	routes.HandleFunc("/modules/acme/app/any/{version}/download", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Terraform-Get", "/archives/"+r.PathValue("version")+"/app.tar.gz")
		w.WriteHeader(http.StatusNoContent)
	})
	routes.HandleFunc("/archives/{version}/app.tar.gz", func(w http.ResponseWriter, r *http.Request) {
		archive, _ := api.Pack(files{"main.tf": fmt.Sprintf(`output "v" { value = %q }`, r.PathValue("version"))})
		_, _ = w.Write(archive)
	})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer canary-token" && !strings.HasPrefix(r.URL.Path, "/archives/") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), certificateOf(t, server)
}

func TestPrivateRegistryServesRootAndChildModules(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		host, certificate := serveRegistry(t)
		address := host + "/acme/app/any"
		u := ready(t, allowLoopback, "STACKYARD_CA_FILE="+certificate)
		contains(t, u.cli(1, "catalog", "publish", address), "refused the credentials")
		token := filepath.Join(t.TempDir(), "token")
		write(t, "canary-token\r\n", token)
		u.cli(0, "source", "set", "registry", "https://"+host, "--token-file", token)

		contains(t, u.cli(0, "catalog", "publish", address, "--version", "1.0.0", "--engine", string(engine)), "app 1.0.0 is ready")
		u.cli(0, "catalog", "watch", "app", "--every", "1h")
		eventually(t, "the schedule finds a version", func() bool { return get[api.Item](u, "/v1/catalog/app").LatestVersion == "1.1.0" })
		equal(t, "the root's version", u.output(u.provision("app", nil), "v"), "1.1.0")

		u.publish("caller", engine, files{"main.tf": fmt.Sprintf("module \"c\" {\n source = %q\n version = \"< 1.1\"\n}\noutput \"v\" { value = module.c.v }", address)})
		equal(t, "the child's version", u.output(u.provision("caller", nil), "v"), "1.0.0")
	})
}

// serveProxy leads every connection to one server, and counts them.
func serveProxy(t *testing.T, to string) (proxyURL string, tunnels *atomic.Int32) {
	tunnels = &atomic.Int32{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, tunnels
}

// The host refuses a fetch without multi_ack, as Azure DevOps does, and has a name that only the proxy knows.
func TestGitHostBehindAProxyServesRootAndChild(t *testing.T) {
	t.Parallel()
	inner, certificate := serveHTTP(t, newRepository(t))
	innerURL, err := url.Parse(inner.URL)
	must(t, err)
	relay := httputil.NewSingleHostReverseProxy(innerURL)
	relay.Transport = inner.Client().Transport
	host := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Del("Git-Protocol")
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		relay.ServeHTTP(w, r)
	}))
	defer host.Close()
	proxy, tunnels := serveProxy(t, host.Listener.Addr().String())
	u := ready(t, "STACKYARD_PROXY="+proxy, "STACKYARD_CA_FILE="+certificate)
	u.putSource("devops", api.SourceChange{URLPrefix: "https://example.com", Token: "canary-password"})

	u.cli(0, "catalog", "publish", "https://acme@example.com/.git", "--subdir", "env", "--ref", "v1.0.0")
	forRoot := tunnels.Load()
	u.publish("caller", "", calling("git::https://acme@example.com/.git//child"))
	equal(t, "both went through the proxy", forRoot > 0 && tunnels.Load() > forRoot, true)
}
