package e2e

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// copiesItsToken leaves each phase's token, and its file of settings, where the test can read them. It also prints the token.
var copiesItsToken = files{"main.tf": `
variable "dir" {}
variable "file" { default = "own.jwt" }
data "archive_file" "plan" {
  type        = "zip"
  source_file = join("/", [replace(plantimestamp(), "/.+/", ".."), "credentials", var.file])
  output_path = "${var.dir}/plan.zip"
}
resource "terraform_data" "apply" {
  provisioner "local-exec" {
    command = "cp $TOKEN_FILE ${var.dir}/apply.jwt; cat $TOKEN_FILE; echo; cat $CONFIG >${var.dir}/config; echo $CONFIG >${var.dir}/path"
  }
}`}

func (u *user) lastPlansToken() string {
	archive, err := zip.OpenReader(filepath.Join(u.out, "plan.zip"))
	must(u.t, err)
	defer archive.Close()
	token, err := fs.ReadFile(archive, "own.jwt")
	must(u.t, err)
	return string(token)
}

var ownCredential = api.DynamicCredentials{"own": {Kind: api.CredentialKindGeneric, Env: "TOKEN_FILE", Audience: "inventory"}}

type runClaims struct {
	Phase, Workspace, Item, Version string

	WorkspaceID string   `json:"workspace_id"`
	StackID     string   `json:"stack_id"`
	RunID       string   `json:"run_id"`
	RequestedBy string   `json:"requested_by"`
	FormerIDs   []string `json:"former_workspace_ids"`
}

// verify checks a token as a cloud would, from nothing but the issuer's URL.
func (u *user) verify(token string) (*oidc.IDToken, runClaims, error) {
	u.t.Helper()
	provider, err := oidc.NewProvider(u.t.Context(), get[api.Issuer](u, "/v1/issuer").URL)
	must(u.t, err)
	var claims runClaims
	verified, err := provider.Verifier(&oidc.Config{ClientID: "inventory"}).Verify(u.t.Context(), token)
	if err != nil {
		return nil, claims, err
	}
	return verified, claims, verified.Claims(&claims)
}

// stored returns all that the database has sealed about runs, opened, and all that it has in clear about them.
func (u *user) stored() string {
	u.t.Helper()
	keys, err := seal.ParseKeys(u.keys)
	must(u.t, err)
	conn, err := pgx.Connect(u.t.Context(), u.database)
	must(u.t, err)
	defer conn.Close(u.t.Context())
	var all strings.Builder
	for key, columns := range map[string][]string{
		"id":                {"runs.inputs", "runs.options", "stacks.inputs", "workspaces.settings"},
		"run_id":            {"plans.review", "plans.variables", "plans.secrets", "plans.effects", "plans.folder"},
		"run_id, last_line": {"logs.lines"},
		"stack_id":          {"kept_files.files"},
	} {
		for _, place := range columns {
			table, column, _ := strings.Cut(place, ".")
			rows, _ := conn.Query(u.t.Context(),
				fmt.Sprintf("SELECT concat_ws('/', tenant_id, %s), %s FROM %s WHERE %[2]s IS NOT NULL", key, column, table))
			var row string
			var sealed []byte
			_, err := pgx.ForEachRow(rows, []any{&row, &sealed}, func() error {
				plain, err := keys.Open(seal.At(place, row), sealed)
				all.Write(plain)
				return err
			})
			must(u.t, err)
		}
	}
	for _, table := range []string{"runs", "events", "audit", "river_job"} {
		all.WriteString(testenv.Query[string](u.t, u.database, "SELECT coalesce(string_agg(t::text, ''), '') FROM "+table+" t"))
	}
	return all.String()
}

func TestEachPhaseHasATokenOfItsOwnThatIsStoredNowhere(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_PLAN_TIMEOUT=10m", "STACKYARD_APPLY_TIMEOUT=3h", "STACKYARD_STOP_GRACE=1m")
	u.changeWorkspace(api.WorkspaceChange{
		Approval:           api.ApprovalRuleAlways,
		DynamicCredentials: ownCredential,
		Env:                api.Values{"CONFIG": {Value: raw("line one\nline two\n"), File: true}},
	})
	u.publish("item", "", copiesItsToken)
	run := u.reaches(u.order("item", nil), api.RunStatusAwaitingApproval)
	forPlan := u.lastPlansToken()
	lacks(t, u.stored(), forPlan)
	u.cli(0, "issuer", "rotate")
	u.succeeds(u.approve(run))
	forApply := read(u.out, "apply.jwt")
	u.cli(0, "issuer", "rotate")

	want := runClaims{
		Workspace: "main", Item: "item", Version: "1.0.0", StackID: run.StackID, RunID: run.ID, RequestedBy: run.RequestedBy,
		WorkspaceID: get[api.Workspace](u, "/v1/workspaces/main").ID,
	}
	for _, phase := range []struct {
		name, token string
		life        time.Duration
	}{{"plan", forPlan, 11 * time.Minute}, {"apply", forApply, 181 * time.Minute}} {
		token, claims, err := u.verify(phase.token)
		must(t, err)
		want.Phase = phase.name
		equal(t, "claims", claims, want)
		equal(t, "subject", token.Subject, "workspace:main:phase:"+phase.name)
		equal(t, "lifetime", token.Expiry.Sub(token.IssuedAt), phase.life)
	}
	equal(t, "the file", read(u.out, "config"), "line one\nline two\n")
	u.awaitClean()
	equal(t, "the file afterwards", read(strings.TrimSpace(read(u.out, "path"))), "")
	lacks(t, u.everything()+u.stored()+u.log(), forPlan, forApply)
	contains(t, u.runLog(run), "(sensitive)", `"workspace:main:phase:apply" and the audience "inventory"`)

	_, _, err := u.tenant("other").verify(forApply)
	equal(t, "another tenant's issuer takes the token", err == nil, false)
	u.cli(0, "issuer", "rotate", "--revoke")
	_, _, err = u.verify(forApply)
	equal(t, "a revoked key's token passes", err == nil, false)

	u.succeeds(u.start(run.StackID, api.NewRun{Action: api.ActionDrift}))
	_, claims, err := u.verify(u.lastPlansToken())
	must(t, err)
	equal(t, "a drift check's phase", claims.Phase, "plan")
}

func TestADeletedWorkspacesTrustDoesNotPassUnnoticed(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.changeWorkspace(api.WorkspaceChange{DynamicCredentials: ownCredential})
	former := get[api.Workspace](u, "/v1/workspaces/main").ID
	u.cli(0, "workspace", "delete", "main", "--yes")
	contains(t, u.cli(0, "workspace", "create", "main", "--var", "dir="+u.out, "--env", "CONFIG=/dev/null"), "A deleted workspace ("+former+")")

	change := api.WorkspaceChange{DynamicCredentials: ownCredential}
	_, err := u.with("stranger", "admin@main").api.UpdateWorkspaceWithResponse(t.Context(), "main", change)
	contains(t, refused(t, err, 403, "forbidden"), "only an admin of the whole tenant")

	u.cli(0, "workspace", "update", "main", "--credential", "own=generic,env=TOKEN_FILE,audience=inventory")
	u.publish("item", "", copiesItsToken)
	contains(t, u.runLog(u.succeeds(u.order("item", nil))), "A deleted workspace had this one's name")
	_, claims, err := u.verify(read(u.out, "apply.jwt"))
	must(t, err)
	equal(t, "former ids", claims.FormerIDs, []string{former})
	trust := u.cli(0, "workspace", "trust", "main")
	contains(t, trust, `"`+claims.WorkspaceID+`"`)
	lacks(t, trust, `"`+former+`"`)
}
