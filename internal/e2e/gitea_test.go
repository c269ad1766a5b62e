//go:build systems

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

const giteaPassword = "canary-password"

// startGitea starts a git host with the user "platform", whose pushes make private repositories.
func startGitea(t *testing.T) (gitea system, certFile string) {
	dir := t.TempDir()
	tls := newLoopbackTLS(t, dir)
	port := freePort(t)
	database := testenv.NewDatabase(t, testenv.Postgres)
	write(t, fmt.Sprintf(`
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
CERT_FILE = %s
KEY_FILE = %s
ROOT_URL = %%(PROTOCOL)s://%%(HTTP_ADDR)s:%%(HTTP_PORT)s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = postgres
HOST = 127.0.0.1:%d
NAME = %s
USER = postgres
PASSWD = %s
[security]
INSTALL_LOCK = true
[repository]
ENABLE_PUSH_CREATE_USER = true
DEFAULT_PUSH_CREATE_PRIVATE = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
`, port, tls.certFile, tls.keyFile, testenv.Postgres.Port, strings.Split(filepath.Base(database), "?")[0], testenv.Postgres.Password), dir, "app.ini")

	command := func(args ...string) *exec.Cmd {
		c := exec.Command("gitea", append(args, "--work-path", dir, "--config", filepath.Join(dir, "app.ini"))...)
		c.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=git"}
		// It refuses to run as root, so it gets another id in a user namespace.
		c.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
		}
		return c
	}
	keepRunning(t, command("web"))
	login := base64.StdEncoding.EncodeToString([]byte("platform:" + giteaPassword))
	gitea = system{t: t, url: "https://127.0.0.1:" + port, client: tls.client, header: http.Header{}}
	gitea.await("/api/healthz")
	output, err := command("admin", "user", "create", "--admin", "--username", "platform", "--password", giteaPassword,
		"--email", "platform@example.com").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	gitea.header.Set("Authorization", "Basic "+login)
	return gitea, tls.certFile
}

func TestOnGiteaAPrivateRepositoryIsPublishedAndItsNewTagsAreFound(t *testing.T) {
	t.Parallel()
	gitea, certFile := startGitea(t)
	remote := gitea.url + "/platform/modules.git"
	withLogin := strings.Replace(remote, "//", "//platform:"+giteaPassword+"@", 1)
	push := "GIT_SSL_CAINFO=" + certFile + " git push -q --tags " + withLogin + " main"
	repository := newRepository(t)
	git(t, repository, push)
	contains(t, gitea.do("GET /api/v1/repos/platform/modules", ""), `"private":true`)

	u := ready(t, allowLoopback, "SSL_CERT_FILE="+certFile)
	password := filepath.Join(t.TempDir(), "password")
	write(t, giteaPassword, password)
	publish := []string{"catalog", "publish", remote, "--item", "item", "--subdir", "env", "--ref", "v1.0.0"}
	contains(t, u.cli(1, publish...), "refused the credentials")
	contains(t, u.cli(0, append(publish, "--git-username", "platform", "--git-password-file", password)...), "item 1.0.0 is ready")
	equal(t, "output", u.output(u.provision("item", nil), "v"), "first")

	git(t, repository, "git tag v1.1.0; "+push)
	contains(t, u.cli(0, "catalog", "discover", "item"), "1.1.0")
	eventually(t, "the new version is ready", func() bool { return get[api.Item](u, "/v1/catalog/item").LatestVersion == "1.1.0" })
	equal(t, "output", u.output(u.provision("item", nil), "v"), "second")
	lacks(t, u.everything()+u.log(), giteaPassword)
}

func TestOnGiteaAMonorepoWithAPrivateChildGetsAVersionAtEachPushedTag(t *testing.T) {
	t.Parallel()
	gitea, certFile := startGitea(t)
	push := func(repository, name, script string) {
		withLogin := strings.Replace(gitea.url, "//", "//platform:"+giteaPassword+"@", 1)
		git(t, repository, script+"; GIT_SSL_CAINFO="+certFile+" git push -q --tags "+withLogin+"/platform/"+name+".git main")
	}
	push(newRepository(t), "library", "true")
	monorepo := onDiskAs(t, "monorepo", files{
		"modules/app/main.tf":   `module "child" { source = "git::` + gitea.url + `/platform/library.git//child?ref=v1.0.0" }`,
		"modules/other/main.tf": "",
	})
	push(monorepo, "monorepo", "git init -q -b main; git add .; git commit -qm first; git tag modules/app/v2.2.0; git tag modules/app/v2.3.0")

	u := ready(t, allowLoopback)
	const hookSecret = "the-secret-of-the-hook"
	source := u.putSource("gitea", api.SourceChange{
		URLPrefix: gitea.url + "/platform", Username: "platform", Password: giteaPassword, CaCertificate: read(certFile), HookSecret: hookSecret,
	})
	contains(t, u.cli(0, "catalog", "publish", gitea.url+"/platform/monorepo.git", "--ref", "modules/app/v2.3.0"), "app 2.3.0 is ready")
	equal(t, "resources", addresses(t, u.state(u.provision("app", nil))), []string{"terraform_data.a"})

	gitea.header.Set("Content-Type", "application/json")
	gitea.do("POST /api/v1/repos/platform/monorepo/hooks", fmt.Sprintf(
		`{"type": "gitea", "active": true, "events": ["push"], "config": {"url": %q, "content_type": "json", "secret": %q}}`, source.HookURL, hookSecret))
	push(monorepo, "monorepo", "git tag modules/other/v9.0.0; git tag v8.0.0; git tag modules/app/v2.4.0")
	eventually(t, "the pushed tag is a version", func() bool { return get[api.Item](u, "/v1/catalog/app").LatestVersion == "2.4.0" })
	equal(t, "versions", len(get[api.Item](u, "/v1/catalog/app").Versions), 2)
	contains(t, u.cli(0, "catalog", "discover", "app"), "modules/app/v2.2.0", "preparing as 2.2.0")
	lacks(t, u.everything()+u.log(), giteaPassword, hookSecret)
}

func TestOnNewestTerraformAConstantVariableChoosesASource(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("item", api.EngineTerraform, files{"a/main.tf": `output "o" { value = "a" }`, "stackyard.hcl": `input "flavor" { value = "a" }`, "main.tf": `
variable "flavor" {
  type  = string
  const = true
}
module "c" { source = "./${var.flavor}" }
output "o" { value = module.c.o }`})
	equal(t, "flavor", u.output(u.provision("item", nil), "o"), "a")
}

func TestOnGiteaAPersonSignsInOverHTTPSWithAClientSecret(t *testing.T) {
	t.Parallel()
	gitea, certFile := startGitea(t)
	u := ready(t, allowLoopback, "SSL_CERT_FILE="+certFile, "STACKYARD_WORKERS=0")
	var client struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	gitea.header.Set("Content-Type", "application/json")
	application := `{"name": "Stackyard", "confidential_client": true, "redirect_uris": ["` + u.url + `/sign-in/callback"]}`
	must(t, json.Unmarshal([]byte(gitea.do("POST /api/v1/user/applications/oauth2", application)), &client))
	var discovered struct{ Issuer string }
	must(t, json.Unmarshal([]byte(gitea.do("GET /.well-known/openid-configuration", "")), &discovered))
	write(t, client.Secret, u.out, "secret")
	u.cli(0, "oidc", "set", discovered.Issuer, "--audience", client.ID, "--user-claim", "preferred_username", "--client-secret-file", u.out+"/secret")
	u.cli(0, "grant", "create", "user:platform", "viewer")

	g := u.guest()
	g.client.Transport = gitea.client.Transport
	submit := func(page, action string, form url.Values) answer {
		for _, hidden := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(g.visit("GET "+page, "").body, -1) {
			form.Set(hidden[1], html.UnescapeString(hidden[2]))
		}
		return g.visit("POST "+gitea.url+action, form.Encode())
	}
	submit(gitea.url+"/user/login", "/user/login", url.Values{"user_name": {"platform"}, "password": {giteaPassword}})
	granted := submit(g.atProvider("acme"), "/login/oauth/grant", url.Values{"granted": {"true"}})
	g.visit("GET "+granted.header.Get("Location"), "")
	contains(t, g.visit("GET /me", "").body, "user:platform", "Viewer")
}
