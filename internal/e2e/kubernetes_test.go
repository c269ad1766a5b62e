//go:build systems

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
)

const kubernetesToken = "token-of-the-cluster-admin"

// withKubernetes starts a cluster without nodes, and gives the workspace its address and a token.
func withKubernetes(t *testing.T) (*user, system) {
	cluster, env := startKubernetes(t)
	u := ready(t)
	u.changeWorkspace(api.WorkspaceChange{Env: env})
	return u, cluster
}

func startKubernetes(t *testing.T, flags ...string) (system, api.Values) {
	dir := t.TempDir()
	tls := newLoopbackTLS(t, dir)
	etcd := "http://127.0.0.1:" + freePort(t)
	keepRunning(t, exec.Command("etcd", "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://127.0.0.1:"+freePort(t)))

	port := freePort(t)
	cluster := system{t: t, url: "https://127.0.0.1:" + port, client: tls.client}
	cluster.header = http.Header{"Authorization": {"Bearer " + kubernetesToken}, "Content-Type": {"application/merge-patch+json"}}
	write(t, kubernetesToken+",admin,1,system:masters\n", dir, "tokens.csv")
	server := exec.Command("kube-apiserver", "--etcd-servers", etcd, "--secure-port", port,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--tls-cert-file", tls.certFile, "--tls-private-key-file", tls.keyFile,
		"--authorization-mode", "RBAC", "--token-auth-file", filepath.Join(dir, "tokens.csv"),
		"--service-account-key-file", tls.keyFile, "--service-account-signing-key-file", tls.keyFile,
		"--service-account-issuer", cluster.url, "--service-cluster-ip-range", "10.96.0.0/24")
	server.Args = append(server.Args, flags...)
	keepRunning(t, server)
	cluster.await("/readyz")

	// Without these controllers, a namespace or a volume is never done deleting, and the roles view and edit grant nothing.
	write(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`,
		cluster.url, tls.certFile, kubernetesToken), dir, "kubeconfig")
	keepRunning(t, exec.Command("kube-controller-manager", "--kubeconfig", filepath.Join(dir, "kubeconfig"),
		"--secure-port", "0", "--leader-elect=false",
		"--controllers", "namespace,serviceaccount,garbagecollector,persistentvolume-binder,pv-protection,pvc-protection,clusterrole-aggregation"))

	return cluster, api.Values{
		"KUBE_HOST":                 value(cluster.url),
		"KUBE_CLUSTER_CA_CERT_DATA": value(read(tls.certFile)),
		"KUBE_TOKEN":                secret(kubernetesToken),
	}
}

var namespaceItem = files{"main.tf": `
variable "name" { type = string }
resource "kubernetes_namespace_v1" "this" {
  metadata {
    name   = var.name
    labels = { team = "shop" }
  }
}
resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
}`}

func TestOnKubernetesANamespaceLivesItsLifeBesideASibling(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, cluster := withKubernetes(t)
		u.publish("namespace", engine, namespaceItem)
		id := u.provision("namespace", inputs{"name": "first"})
		sibling := u.provision("namespace", inputs{"name": "sibling"})
		siblingNow := func() string {
			return u.state(sibling) + cluster.do("GET /api/v1/namespaces/sibling", "") +
				cluster.do("GET /api/v1/namespaces/sibling/configmaps/settings", "")
		}
		before := siblingNow()

		contains(t, u.reaches(u.update(id, inputs{"name": "sibling"}), api.RunStatusFailed).Message, "belongs to", sibling)
		replaced := u.succeeds(u.approve(u.rename(id, "second")))
		equal(t, "changes", replaced.Changes, api.Changes{Replace: 2})
		equal(t, "the first namespace exists", cluster.has("/api/v1/namespaces/first"), false)
		equal(t, "findings", u.check(id), nil)

		cluster.do("PATCH /api/v1/namespaces/second", `{"metadata": {"labels": {"team": "other"}}}`)
		equal(t, "findings", u.check(id), []string{"kubernetes_namespace_v1.this will_revert update"})
		u.succeeds(u.update(id, nil))
		contains(t, cluster.do("GET /api/v1/namespaces/second", ""), `"team":"shop"`)

		u.succeeds(u.destroy(id))
		equal(t, "the second namespace exists", cluster.has("/api/v1/namespaces/second"), false)
		equal(t, "the sibling", siblingNow(), before)
	})
}

func TestOnKubernetesANamespaceStaysWhileAnotherStackHasARoleInIt(t *testing.T) {
	t.Parallel()
	u, cluster := withKubernetes(t)
	u.publish("namespace", "", namespaceItem)
	u.publish("role", "", files{"main.tf": `
resource "kubernetes_role_v1" "reader" {
  metadata {
    name      = "reader"
    namespace = "shop"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}`})
	a := u.provision("namespace", inputs{"name": "shop"})
	b := u.provision("role", nil)
	contains(t, u.reaches(u.destroy(a), api.RunStatusFailed).Message, b, "kubernetes_role_v1.reader")
	contains(t, u.reaches(u.update(a, inputs{"name": "other"}), api.RunStatusFailed).Message, b)
	equal(t, "the role exists", cluster.has("/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/reader"), true)
	u.succeeds(u.destroy(b))
	u.succeeds(u.destroy(a))
}

func TestOnKubernetesASecretHidesItsPasswordAndNoName(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, _ := withKubernetes(t)
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
		u.publish("shop", engine, files{"main.tf": `
variable "edition" { default = "1" }
resource "kubernetes_secret_v1" "shop" {
  metadata { name = "shop-db" }
  data = { database = "shop", tls = "true", password = "CANARY-${var.edition}" }
}
resource "kubernetes_config_map_v1" "settings" {
  metadata { name = "shop-settings" }
  data = { debug = tostring(var.edition != "1"), url = "https://shop.example.com" }
}
output "config_map" { value = kubernetes_config_map_v1.settings.metadata[0].name }`})
		order := u.reaches(u.order("shop", nil), api.RunStatusAwaitingApproval)
		contains(t, u.cli(0, "run", "show", order.ID), "kubernetes_secret_v1.shop", "shop-db", "shop-settings", "https://shop.example.com")
		u.succeeds(u.approve(order))

		update := u.reaches(u.update(order.StackID, inputs{"edition": "2"}), api.RunStatusAwaitingApproval)
		contains(t, string(raw(planned(t, u.plan(update), "kubernetes_config_map_v1.settings"))), `"debug":"true"`)
		u.succeeds(u.approve(update))
		contains(t, u.runLog(update), "kubernetes_secret_v1.shop: Modifying")
		equal(t, "outputs", u.outputs(order.StackID).Outputs, api.Values{"config_map": value("shop-settings")})
		lacks(t, u.everything(), "CANARY", kubernetesToken)
	})
}

func TestOnKubernetesEachKindOfObjectHasOneOwner(t *testing.T) {
	t.Parallel()
	u, _ := withKubernetes(t)
	u.publish("objects", "", testdata("kubernetes-objects"))
	owner := u.provision("objects", nil)
	u.ownsEveryRow("kubernetes", owner, u.order("objects", inputs{"namespace": "default"}))
	u.succeeds(u.destroy(owner))
}
