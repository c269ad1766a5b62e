//go:build systems

package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stackyard/stackyard/api"
)

const vaultToken = "root-token-of-vault"

func startVault(t *testing.T) system {
	address := "127.0.0.1:" + freePort(t)
	keepRunning(t, exec.Command("vault", "server", "-dev", "-dev-no-store-token",
		"-dev-root-token-id="+vaultToken, "-dev-listen-address="+address))
	vault := system{t: t, url: "http://" + address, header: http.Header{"X-Vault-Token": {vaultToken}}, client: http.DefaultClient}
	vault.await("/v1/sys/mounts/secret")
	return vault
}

func TestOnVaultAMountKeepsItsSecretsAndItsServer(t *testing.T) {
	t.Parallel()
	vault := startVault(t)
	other := startVault(t)
	u := ready(t)
	pointAt := func(s system) {
		u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"VAULT_ADDR": value(s.url), "VAULT_TOKEN": secret(vaultToken)}})
	}
	pointAt(vault)
	u.publish("mount", "", files{"main.tf": `
resource "vault_mount" "this" {
  path = "teams/shop"
  type = "kv"
}`})
	u.publish("secret", "", files{"main.tf": `
resource "vault_kv_secret" "this" {
  path      = "teams/shop/database"
  data_json = jsonencode({ password = "CANARY" })
}`})
	mount := u.provision("mount", nil)
	inside := u.provision("secret", nil)
	contains(t, u.reaches(u.destroy(mount), api.RunStatusFailed).Message, inside, "vault_kv_secret.this")
	contains(t, vault.do("GET /v1/teams/shop/database", ""), "CANARY")
	u.succeeds(u.destroy(inside))

	other.do("POST /v1/sys/mounts/teams/shop", `{"type": "kv"}`)
	pointAt(other)
	contains(t, u.reaches(u.destroy(mount), api.RunStatusAwaitingApproval).Message, "points elsewhere", other.url)
	pointAt(vault)
	u.succeeds(u.destroy(mount))
	lacks(t, vault.do("GET /v1/sys/mounts", ""), "teams/shop")
	contains(t, other.do("GET /v1/sys/mounts", ""), "teams/shop")
	lacks(t, u.everything(), "CANARY", vaultToken)
}
