//go:build systems

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/tree"
)

// applyTrust applies what `workspace trust` prints for "main", from another workspace that has an administrator's credentials.
func (u *user) applyTrust(env api.Values) {
	u.t.Helper()
	u.workspace(api.NewWorkspace{Name: "setup", Env: env})
	u.publish("trust", "", files{"main.tf": u.cli(0, "workspace", "trust", "main")})
	u.succeeds(u.orderInto("setup", "trust", nil))
}

func vaultCredential(vault system) api.DynamicCredentials {
	return api.DynamicCredentials{"vault": {Kind: api.CredentialKindVault, Address: vault.url, Role: "apply", PlanRole: "plan"}}
}

// trustedByVault returns a tenant whose plans can read Vault's policies and secrets, and whose applies can also write policies.
func trustedByVault(t *testing.T) (*user, system) {
	vault := startVault(t)
	u := ready(t, allowLoopback)
	u.changeWorkspace(api.WorkspaceChange{DynamicCredentials: vaultCredential(vault)})
	u.applyTrust(api.Values{"VAULT_ADDR": value(vault.url), "VAULT_TOKEN": secret(vaultToken)})
	for role, capabilities := range map[string]string{"plan": `["read"]`, "apply": `["create", "read", "update", "delete"]`} {
		policy := `path "secret/data/shop" { capabilities = ["read"] }
			path "sys/policies/acl/team-*" { capabilities = ` + capabilities + ` }`
		vault.do("PUT /v1/sys/policies/acl/"+role, string(raw(map[string]string{"policy": policy})))
	}
	return u, vault
}

func TestOnVaultAPlanReadsAndOnlyAnApplyWrites(t *testing.T) {
	t.Parallel()
	u, vault := trustedByVault(t)
	vault.do("POST /v1/auth/jwt/role/apply", `{"role_type": "jwt", "token_ttl": "4s"}`) // which the apply outlasts
	policy := files{"main.tf": `
variable "dir" {}
data "local_command" "plan" {
  command   = "sh"
  arguments = ["${path.module}/write.sh", var.dir]
}
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "echo $VAULT_TOKEN | tee ${var.dir}/token; sleep 6" }
}
resource "vault_policy" "this" {
  name       = "team-shop"
  policy     = "path \"shop/*\" { capabilities = [\"read\"] }"
  depends_on = [terraform_data.slow]
}`, "write.sh": `curl -s -o /dev/null -w '%{http_code}' -X PUT -H "X-Vault-Token: $VAULT_TOKEN" -d '{"policy": "#"}' \
  "$VAULT_ADDR/v1/sys/policies/acl/team-from-plan" >"$1/status"`}
	u.publish("policy", "", policy)
	id := u.provision("policy", nil)
	contains(t, vault.do("GET /v1/sys/policies/acl/team-shop", ""), "shop/*")
	equal(t, "the status of a write in a plan", read(u.out, "status"), "403")
	equal(t, "findings", u.check(id), nil)

	token := strings.TrimSpace(read(u.out, "token"))
	lacks(t, u.everything()+u.stored(), token)
	status, _ := vault.try("POST /v1/auth/token/lookup", `{"token": "`+token+`"}`)
	equal(t, "looking up the apply's token", status, http.StatusForbidden)

	other := u.tenant("other")
	other.changeWorkspace(api.WorkspaceChange{DynamicCredentials: vaultCredential(vault)})
	other.publish("policy", "", policy)
	run := other.reaches(other.order("policy", nil), api.RunStatusFailed)
	contains(t, run.Message, "Vault refused the login", `"workspace:main:phase:plan"`, `audience "vault"`)
	equal(t, "plan", run.PlanDigest, "")
}

func TestOnVaultValuesAreReadAtEachPhaseAndNotStored(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, vault := trustedByVault(t)
		put := func(round, lasting string) {
			vault.do("POST /v1/secret/data/shop", fmt.Sprintf(
				`{"data": {"env": "ENV-%s", "file": "FILE-%[1]s", "ephemeral": "EPHEMERAL-%[1]s", "lasting": "LASTING-%s"}}`, round, lasting))
		}
		put("one", "one")
		u.cli(0, "workspace", "update", "main", "--approval", "always", "--vault-env", "KEY=secret/data/shop#env",
			"--vault-env-file", "KEY_FILE=secret/data/shop#file", "--vault-var", "password=secret/data/shop#ephemeral",
			"--vault-var", "lasting=secret/data/shop#lasting", "--vault-var", "unused=secret/data/none#none")
		u.publish("item", engine, files{"main.tf": `
variable "dir" {}
variable "lasting" { type = string }
variable "password" { ephemeral = true }
resource "terraform_data" "this" {
  input = "user:${var.lasting}"
  provisioner "local-exec" {
    command     = "echo $KEY $(cat $KEY_FILE) $PASSWORD | tee ${var.dir}/seen"
    environment = { PASSWORD = var.password }
  }
}
output "login" { value = terraform_data.this.output }`})
		run := u.reaches(u.order("item", nil), api.RunStatusAwaitingApproval)
		lacks(t, u.stored(), "ENV-", "FILE-", "EPHEMERAL-")
		put("two", "one")
		u.succeeds(u.approve(run))
		equal(t, "what the apply got", read(u.out, "seen"), "ENV-two FILE-two EPHEMERAL-two\n")

		put("three", "two")
		update := u.reaches(u.update(run.StackID, nil), api.RunStatusAwaitingApproval)
		put("three", "three")
		again := u.reaches(u.approve(update), api.RunStatusAwaitingApproval)
		equal(t, "the plan is the same after the value has changed", again.PlanDigest == update.PlanDigest, false)
		u.succeeds(u.approve(again))
		equal(t, "output", u.output(run.StackID, "login"), "user:LASTING-three")

		lacks(t, u.everything()+u.log(), "ENV-", "FILE-", "EPHEMERAL-", "LASTING-")
		lacks(t, u.stored(), "ENV-", "FILE-", "EPHEMERAL-")
		export, err := tree.FromUpload([]byte(u.text("/v1/stacks/"+run.StackID+"/export")), func(int64) error { return nil })
		must(t, err)
		for name, file := range export {
			if path.Base(name) != "terraform.tfstate" { // which the engine has written
				lacks(t, string(file.Data), "ENV-", "FILE-", "EPHEMERAL-", "LASTING-")
			}
		}

		vault.do("POST /v1/secret/data/shop", `{"data": {"env": "a", "file": "b", "ephemeral": "c"}}`)
		contains(t, u.reaches(u.update(run.StackID, nil), api.RunStatusFailed).Message, "workspace.variables.lasting", `no key "lasting"`)
	})
}

func TestOnVaultTransitWrapsTheKeys(t *testing.T) {
	t.Parallel()
	vault := startVault(t)
	vault.do("POST /v1/sys/mounts/transit", `{"type": "transit"}`)
	vault.do("POST /v1/transit/keys/stackyard", "{}")
	env := []string{"VAULT_ADDR=" + vault.url, "VAULT_TOKEN=" + vaultToken}
	keys := func(known string, args ...string) string {
		printed, _ := stackyard(t, slices.Concat(env, []string{"STACKYARD_KEYS=" + known}), 0, append([]string{"keys"}, args...)...)
		return strings.TrimSpace(printed)
	}
	s := newSite(t, env...)
	env = append(env, "STACKYARD_DATABASE_URL="+s.database)
	plain := s.keys
	u := s.serve().tenant("acme")
	u.publish("file", "", testdata("file"))
	id := u.provision("file", inputs{"name": "a"})
	state := u.state(id)
	u.kill()

	old := keys(plain, "wrap", "hashivault://stackyard")
	lacks(t, old, plain)
	fresh := keys("", "generate", "--wrap", "hashivault://stackyard")
	s.keys = fresh + "," + old
	both := s.serve()
	contains(t, keys(s.keys, "rotate"), "states.file")
	both.kill()

	vault.do("POST /v1/transit/keys/stackyard/rotate", "{}")
	s.keys = keys(fresh, "wrap", "hashivault://stackyard")
	vault.do("POST /v1/transit/keys/stackyard/config", `{"min_decryption_version": 2}`)
	equal(t, "state", s.serve().as(u.token).state(id), state)

	vault.do("PUT /v1/sys/seal", "")
	p := s.launch(t.TempDir(), "serve")
	equal(t, "exit code", p.exitCode(), 1)
	contains(t, p.log(), "key 1 of STACKYARD_KEYS", "hashivault://stackyard", "Vault is sealed")
	lacks(t, p.log(), vaultToken)
}

func TestOnAWSKMSWrapsAKey(t *testing.T) {
	t.Parallel()
	moto, settings := startMoto(t)
	moto.header.Set("Authorization", strings.Replace(moto.header.Get("Authorization"), "/s3/", "/kms/", 1))
	moto.header.Set("X-Amz-Target", "TrentService.CreateKey")
	moto.header.Set("Content-Type", "application/x-amz-json-1.1")
	var created struct{ KeyMetadata struct{ KeyID string } }
	must(t, json.Unmarshal([]byte(moto.do("POST /", "{}")), &created))
	var env []string
	for name, text := range settings {
		env = append(env, name+"="+text)
	}
	s := newSite(t, env...)
	s.keys, _ = stackyard(t, env, 0, "keys", "generate", "--wrap", "awskms://"+created.KeyMetadata.KeyID+"?region=us-east-1")
	contains(t, s.keys, "awskms://")
	contains(t, s.serve().tenant("acme").text("/v1/workspaces/main"), s.out)
}

func TestOnAWSTheProviderAssumesItsRoleWithNoKey(t *testing.T) {
	t.Parallel()
	s3, settings := startMoto(t)
	u := ready(t, allowLoopback, "STACKYARD_PUBLIC_URL=https://stackyard.example")
	withKeys := api.Values{}
	for name, text := range settings {
		withKeys[name] = value(text)
	}
	delete(settings, "AWS_ACCESS_KEY_ID")
	delete(settings, "AWS_SECRET_ACCESS_KEY")
	settings["AWS_ENDPOINT_URL_STS"] = s3.url // the provider's login does not read AWS_ENDPOINT_URL
	u.setEnv(settings)
	u.cli(0, "workspace", "update", "main",
		"--credential", "aws=aws,role=arn:aws:iam::123456789012:role/ci/apply,plan_role=arn:aws:iam::123456789012:role/plan")
	u.applyTrust(withKeys)
	u.publish("bucket", "", files{"main.tf": `
data "aws_caller_identity" "plan" {}
resource "aws_s3_bucket" "this" { bucket = "shop" }
data "aws_caller_identity" "apply" { depends_on = [aws_s3_bucket.this] }
output "plan" { value = data.aws_caller_identity.plan.arn }
output "apply" { value = data.aws_caller_identity.apply.arn }`})
	run := u.succeeds(u.order("bucket", nil))
	equal(t, "the bucket exists", s3.has("/shop"), true)
	for _, phase := range []string{"plan", "apply"} {
		contains(t, u.output(run.StackID, phase), "assumed-role/"+phase+"/stackyard-"+run.ID+"-"+phase)
	}
}

func TestOnKubernetesRBACHoldsARunToItsNamespace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tls := newLoopbackTLS(t, dir)
	s := newSite(t, allowLoopback)
	plain := s.serve()
	port := freePort(t)
	u := plain.tenant("acme")
	s.serve("--workers", "0", "--listen", "127.0.0.1:"+port, "--public-url", "https://127.0.0.1:"+port, "--tls-cert", tls.certFile, "--tls-key", tls.keyFile)
	u.cli(0, "workspace", "update", "main", "--credential", "cluster=kubernetes")

	// The API server gets the configuration that the trust prints, with the test's CA.
	output, _, _ := strings.Cut(u.cli(0, "workspace", "trust", "main"), "variable ")
	u.publish("config", "", files{"main.tf": output})
	config := u.output(u.provision("config", nil), "stackyard_cluster_authentication_config")
	config = strings.Replace(config, `    "url":`, `    "certificateAuthority": `+string(raw(read(tls.certFile)))+"\n"+`    "url":`, 1)
	write(t, config, dir, "authentication.yaml")
	cluster, env := startKubernetes(t, "--authentication-config", filepath.Join(dir, "authentication.yaml"))
	cluster.header.Set("Content-Type", "application/json")
	cluster.do("POST /api/v1/namespaces", `{"metadata": {"name": "main"}}`)
	u.applyTrust(env)

	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority-data": %s}}]}`, cluster.url, raw([]byte(read(tls.certFile))))
	u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"KUBE_CONFIG_PATH": {Value: raw(kubeconfig), File: true}}})
	u.publish("settings", "", files{"main.tf": `
variable "namespace" {}
resource "kubernetes_config_map_v1" "this" {
  metadata {
    name      = "settings"
    namespace = var.namespace
  }
}`})
	id := u.provision("settings", inputs{"namespace": "main"})
	equal(t, "the config map exists", cluster.has("/api/v1/namespaces/main/configmaps/settings"), true)
	equal(t, "findings", u.check(id), nil)
	contains(t, u.reaches(u.order("settings", inputs{"namespace": "default"}), api.RunStatusFailed).Message, "forbidden", "workspace:main:phase:apply")

	other := plain.tenant("other")
	delete(env, "KUBE_TOKEN")
	other.changeWorkspace(api.WorkspaceChange{Env: env, DynamicCredentials: api.DynamicCredentials{"cluster": {Kind: api.CredentialKindKubernetes}}})
	other.publish("config", "", files{"main.tf": output})
	contains(t, other.reaches(other.order("config", nil), api.RunStatusFailed).Message, "Kubernetes refused the login", "workspace:main:phase:plan")
}
