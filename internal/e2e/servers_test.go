package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// A system is a real server that a test has started on loopback.
type system struct {
	t      testing.TB
	url    string
	header http.Header
	client *http.Client
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	return port
}

// keepRunning starts a server, and kills it when the test ends.
func keepRunning(t testing.TB, command *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	command.Stdout = log
	command.Stderr = log
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		if text := read(log.Name()); t.Failed() {
			t.Logf("end of the log of %s:\n%s", command.Path, text[max(0, len(text)-1500):])
		}
	})
}

// try sends a request such as "GET /path". Its status is 0 if the system does not answer.
func (s system) try(request, body string) (status int, answer string) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	r.Header = s.header.Clone()
	response, err := s.client.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(text)
}

func (s system) await(path string) {
	s.t.Helper()
	eventually(s.t, s.url+path+" answers", func() bool {
		status, _ := s.try("GET "+path, "")
		return status == http.StatusOK
	})
}

// startMoto starts a stand-in for AWS's APIs, and returns the environment that leads a provider to it. Requests to the system go to S3.
func startMoto(t testing.TB) (s3 system, env map[string]string) {
	port := freePort(t)
	s3 = system{t: t, url: "http://127.0.0.1:" + port, client: http.DefaultClient}
	s3.header = http.Header{"Authorization": {"AWS4-HMAC-SHA256 Credential=made-up/20260101/us-east-1/s3/aws4_request, Signature=0"}}
	keepRunning(t, exec.Command("moto_server", "-H", "127.0.0.1", "-p", port))
	s3.await("/moto-api/")
	return s3, map[string]string{
		"AWS_ENDPOINT_URL":          s3.url,
		"HTTP_PROXY":                s3.url, // for requests to a bucket's own host name
		"HTTPS_PROXY":               s3.url,
		"AWS_EC2_METADATA_DISABLED": "true",
		"AWS_REGION":                "us-east-1",
		"AWS_ACCESS_KEY_ID":         "made-up",
		"AWS_SECRET_ACCESS_KEY":     "made-up-secret",
	}
}

// setEnv adds to the workspace's environment. What is named like a secret is one.
func (u *user) setEnv(env map[string]string) {
	u.t.Helper()
	values := api.Values{}
	for name, text := range env {
		values[name] = api.Value{Value: raw(text), Sensitive: strings.Contains(name, "SECRET")}
	}
	u.changeWorkspace(api.WorkspaceChange{Env: values})
}
