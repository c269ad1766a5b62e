//go:build systems

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// A system is a real server that a test has started on loopback.
type system struct {
	t      *testing.T
	url    string
	header http.Header
	client *http.Client
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	return port
}

// keepRunning starts a server, and kills it when the test ends.
func keepRunning(t *testing.T, command *exec.Cmd) {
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

// loopbackTLS is a certificate for 127.0.0.1 with its key, and a client that trusts it.
type loopbackTLS struct {
	certFile string
	keyFile  string
	client   *http.Client
}

func newLoopbackTLS(t *testing.T, dir string) loopbackTLS {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), dir, "key.pem")
	write(t, read(certificateOf(t, donor)), dir, "cert.pem")
	return loopbackTLS{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem"), client: donor.Client()}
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

func (s system) do(request, body string) string {
	s.t.Helper()
	status, answer := s.try(request, body)
	if status/100 != 2 {
		s.t.Fatalf("%s: %d %s", request, status, answer)
	}
	return answer
}

func (s system) has(path string) bool {
	s.t.Helper()
	status, answer := s.try("GET "+path, "")
	if status != http.StatusOK && status != http.StatusNotFound {
		s.t.Fatalf("GET %s: %d %s", path, status, answer)
	}
	return status == http.StatusOK
}

func (s system) await(path string) {
	s.t.Helper()
	eventually(s.t, s.url+path+" answers", func() bool {
		status, _ := s.try("GET "+path, "")
		return status == http.StatusOK
	})
}

// claimedTypes returns the rows of the claims table for one provider, each as the types that it has.
func claimedTypes(provider string) (rows [][]string) {
	for line := range strings.Lines(read("../claim/types.txt")) {
		if strings.HasPrefix(line, provider+"_") {
			rows = append(rows, strings.Split(strings.Fields(line)[0], ","))
		}
	}
	return rows
}

// ownsEveryRow fails unless a stack has an object for each of a provider's rows, and the plan of a second order is refused each.
func (u *user) ownsEveryRow(provider, ownerID string, second api.Run, except ...string) {
	u.t.Helper()
	contested := map[string]string{}
	for _, r := range u.plan(u.reaches(second, api.RunStatusFailed)).Resources {
		contested[r.Address] = r.Claim.ClaimedBy
	}
	claims := u.claims(ownerID)
	rows := slices.DeleteFunc(claimedTypes(provider), func(types []string) bool { return slices.Contains(except, types[0]) })
	equal(u.t, "the table has rows", len(rows) > 0, true)
	for _, types := range rows {
		i := slices.IndexFunc(claims, func(c api.Claim) bool {
			resourceType, name, _ := strings.Cut(c.Address, ".")
			return slices.Contains(types, resourceType) && name == "this"
		})
		equal(u.t, fmt.Sprint("the stack claims one of ", types), i >= 0, true)
		equal(u.t, "the owner of "+claims[i].Address, contested[claims[i].Address], ownerID)
	}
}
