package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/stackyard/stackyard/api"
)

// signed returns a detached signature of a text, and the public key for it.
func signed(t *testing.T, text string) (signature, key string) {
	signer, err := openpgp.NewEntity("tests", "", "tests@example.com", nil)
	must(t, err)
	var detached, public bytes.Buffer
	must(t, openpgp.DetachSign(&detached, signer, bytes.NewReader([]byte(text)), nil))
	armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, signer.Serialize(armored))
	must(t, armored.Close())
	return detached.String(), public.String()
}

// serveProviderRegistry has the example provider, for those with the token.
func serveProviderRegistry(t *testing.T) *httptest.Server {
	exampleMirror(t) // which builds the program
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	header := &zip.FileHeader{Name: "terraform-provider-example_v1.0.0"}
	header.SetMode(0o755)
	program, err := zipped.CreateHeader(header)
	must(t, err)
	_, err = program.Write([]byte(read(filepath.Dir(binary), "example")))
	must(t, err)
	must(t, zipped.Close())

	sum := fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	sums := sum + "  example.zip\n"
	signature, key := signed(t, sums)
	platform := fmt.Sprintf(`"os": %q, "arch": %q`, runtime.GOOS, runtime.GOARCH)
	answers := map[string]string{
		"/.well-known/terraform.json": `{"providers.v1": "/v1/"}`,
		"/v1/tests/example/versions":  `{"versions": [{"version": "1.0.0", "protocols": ["6.0"], "platforms": [{` + platform + `}]}]}`,
		"/v1/tests/example/1.0.0/download/" + runtime.GOOS + "/" + runtime.GOARCH: fmt.Sprintf(`{%s, "protocols": ["6.0"], "filename": "example.zip",
			"download_url": "/example.zip", "shasums_url": "/sums", "shasums_signature_url": "/signature", "shasum": %q,
			"signing_keys": {"gpg_public_keys": [{"ascii_armor": %q}]}}`, platform, sum, key),
		"/example.zip": archive.String(),
		"/sums":        sums,
		"/signature":   signature,
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer canary-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answers[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server
}

func TestPrivateProviderIsFetchedByEachWorkerAndKeptFromOtherTenants(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		registry := serveProviderRegistry(t)
		s := newSite(t, allowLoopback, "STACKYARD_PROVIDER_MIRROR=")
		u, first := s.serve("--workers=0").tenant("acme"), s.worker()
		u.putSource("registry", api.SourceChange{URLPrefix: registry.URL, Token: "canary-token", CaCertificate: read(certificateOf(t, registry))})
		u.publish("item", engine, files{"main.tf": fmt.Sprintf(`
terraform {
  required_providers {
    example = { source = "%s/tests/example" }
  }
}
provider "example" { region = "north" }
resource "example_thing" "this" { name = "a" }`, registry.Listener.Addr())})
		first.powerCut()
		second := s.worker()
		equal(t, "resources", addresses(t, u.state(u.provision("item", nil))), []string{"example_thing.this"})

		other := u.tenant("globex")
		other.publish("probe", engine, probe)
		store := filepath.Join(second.dataDir, "providers")
		worked, _ := other.tries("true", "ls "+store, "head -c 1 "+filepath.Join(store, entries(store)[0], "terraform-provider-example_v1.0.0"))
		equal(t, "what another tenant's run can do", worked, []string{"true"})
	})
}
