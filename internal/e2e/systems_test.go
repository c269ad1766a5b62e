//go:build systems

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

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
