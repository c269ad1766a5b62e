package credential

import (
	"fmt"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/testenv"
)

const pool = "projects/42/locations/global/workloadIdentityPools/ci"

var everyKind = Set{
	"aws":     {Kind: AWS, Role: "arn:aws:iam::123456789012:role/ci/apply", PlanRole: "arn:aws:iam::123456789012:role/plan"},
	"azure":   {Kind: Azure, ClientID: "writer", PlanClientID: "reader", TenantID: "contoso"},
	"cluster": {Kind: Kubernetes},
	"google":  {Kind: Google, Provider: pool + "/providers/stackyard", ServiceAccount: "apply@p.iam.gserviceaccount.com"},
	"own":     {Kind: Generic, Env: "TOKEN_FILE"},
	"vault":   {Kind: Vault, Address: "https://vault.example", Role: "apply", Namespace: "team"},
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	var faults fault.Fields
	everyKind.Check("c", &faults)
	testenv.Equal(t, "faults of right credentials", faults, nil)
	role := everyKind["aws"].Role
	for want, set := range map[string]Set{
		"c.a.kind: must be aws":                  {"a": {Kind: "oracle"}},
		"c.a.role: is required":                  {"a": {Kind: AWS}},
		"c.a.role: must be a role's ARN":         {"a": {Kind: AWS, Role: "deploy"}},
		"c.a.plan_role: must be in the same":     {"a": {Kind: AWS, Role: role, PlanRole: "arn:aws:iam::210987654321:role/plan"}},
		"c.a.role: is not a setting of the kind": {"a": {Kind: Kubernetes, Role: "x"}},
		"c.a.provider: must be projects/":        {"a": {Kind: Google, Provider: pool}},
		"c.a.address: must be a URL":             {"a": {Kind: Vault, Role: "r", Address: "http://vault.example"}},
		"c.a.mount: must be a path":              {"a": {Kind: Vault, Role: "r", Address: "https://vault.example", Mount: "../sys"}},
		"c.a.tenant_id: must be an id":           {"a": {Kind: Azure, ClientID: "c", TenantID: "x/../y"}},
		"c.b: would set AWS_ROLE_ARN":            {"a": everyKind["aws"], "b": everyKind["aws"]},
		"c.b: would set KUBE_TOKEN":              {"a": {Kind: Kubernetes}, "b": {Kind: Generic, Env: "KUBE_TOKEN"}},
		"c.../a:":                                {"../a": {Kind: Kubernetes}},
	} {
		var faults fault.Fields
		set.Check("c", &faults)
		testenv.Contains(t, fmt.Sprint(faults.Err()), want)
	}
}

func TestAStrongerCredentialReplacesOneOfItsKind(t *testing.T) {
	set := Set{"shared": everyKind["aws"], "one": everyKind["own"]}
	set.Overlay(Set{"mine": everyKind["aws"], "two": {Kind: Generic, Env: "OTHER_FILE"}})
	testenv.Equal(t, "names", set.Names(), []string{"mine", "one", "two"})
}

func TestVaultReferences(t *testing.T) {
	for reference, isValid := range map[VaultReference]bool{
		"secret/data/shop#key": true, "teams/kv/data/a b/c#key#2": true,
		"secret/shop#key": false, "secret/data/shop": false, "secret/data/../../sys/x#key": false, "/secret/data/shop#key": false,
	} {
		testenv.Equal(t, string(reference), reference.Check() == nil, isValid)
	}
}

func TestTrustIsTerraformCodeInWhichTextStaysText(t *testing.T) {
	trustee := Trustee{Issuer: "https://stackyard.example/v1/issuers/ten_1", Workspace: "prod", WorkspaceID: "wsp_1"}
	for name, want := range map[string][]string{
		"aws":     {`"stackyard.example/v1/issuers/ten_1:sub" = ["workspace:prod:phase:plan"]`, `path = "/ci/"`},
		"azure":   {`client_id = "reader"`, `"workspace:prod:phase:apply"`},
		"cluster": {`"stackyard:wsp_1:plan"`},
		"google":  {"principalSet://iam.googleapis.com/" + pool + "/attribute.workspace_phase/wsp_1-plan"},
		"own":     {"$TOKEN_FILE"},
		"vault":   {`workspace_id = "wsp_1"`, `"plan,apply"`, `"team"`},
	} {
		c := everyKind[name]
		c.Audience = `${file("/etc/passwd")}"`
		code, err := c.Trust(name, trustee)
		testenv.Must(t, err)
		testenv.Contains(t, code, append(want, `"$${file(\"/etc/passwd\")}\""`)...)
		if _, diagnostics := hclsyntax.ParseConfig([]byte(code), name, hcl.InitialPos); diagnostics.HasErrors() {
			t.Errorf("%v in:\n%s", diagnostics, code)
		}
	}
}
