package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

func (u *user) claims(stackID string) []api.Claim {
	return get[api.ClaimList](u, "/v1/stacks/"+stackID+"/claims").Items
}

func TestSecondOrderForAFileIsRefusedByNameUntilTheOwnerIsGone(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t, "STACKYARD_WORKERS=10")
		u.publish("file", engine, testdata("file"))
		var runs []api.Run
		for i := range 10 {
			runs = append(runs, u.order("file", inputs{"name": strings.Repeat("./", i) + "a", "text": fmt.Sprint(i)}))
		}
		var winners []int
		for i, run := range runs {
			if runs[i] = u.settles(run); runs[i].Status == api.RunStatusSucceeded {
				winners = append(winners, i)
			}
		}
		equal(t, "winners", len(winners), 1)
		owner, loser := u.stack(runs[winners[0]].StackID), runs[(winners[0]+1)%10]
		equal(t, "file", read(u.out, "a.txt"), fmt.Sprint(winners[0]))
		equal(t, "applies", len(strings.Fields(read(u.out, "applies.log"))), 1)
		contains(t, loser.Message, `local_file "`+u.out+`/a.txt"`, "belongs to the stack "+owner.Name+" ("+owner.ID)

		retry := u.reaches(u.update(loser.StackID, nil), api.RunStatusFailed)
		equal(t, "the conflict's owner", planned(t, u.plan(retry), "local_file.this").Claim.ClaimedBy, owner.ID)
		equal(t, "a resource with no identity", planned(t, u.plan(retry), "terraform_data.note").Claim.Status, api.ClaimStatusUnclaimed)
		u.succeeds(u.destroy(loser.StackID))
		equal(t, "file", read(u.out, "a.txt"), fmt.Sprint(winners[0]))

		u.succeeds(u.destroy(owner.ID))
		u.provision("file", inputs{"name": "a"})
	})
}

func TestClaimsAreCheckedAgainAfterApprovalAndFollowARename(t *testing.T) {
	u, id := withFile(t)
	waiting := u.rename(id, "b")
	rival := u.provision("file", inputs{"name": "b", "text": "the rival's"})
	contains(t, u.reaches(u.approve(waiting), api.RunStatusFailed).Message, "Nothing was applied", rival)
	equal(t, "files", read(u.out, "a.txt")+" "+read(u.out, "b.txt"), "hello the rival's")

	u.succeeds(u.approve(u.rename(id, "c")))
	contains(t, u.cli(0, "claim", "list", id), "c.txt")
	u.provision("file", inputs{"name": "a"})
}

func TestSameDatabaseNameIsOneObjectOnOneServerOnly(t *testing.T) {
	t.Parallel()
	u, name := withDatabases(t, "")
	other := newPostgres(t)
	inScope := func(workspace string, port int, password string) {
		u.workspace(api.NewWorkspace{
			Name: workspace, ClaimScope: new("account"),
			Variables: api.Values{"host": value("localhost"), "port": value(port), "sslmode": value("disable")},
			Env:       api.Values{"PGUSER": value(localpg.User), "PGPASSWORD": secret(password)},
		})
	}
	inScope("same", testenv.Postgres.Port, testenv.Postgres.Password)
	inScope("other", other.Port, other.Password)
	first := u.provision("database", inputs{"name": name})
	contains(t, u.reaches(u.order("database", inputs{"name": name}), api.RunStatusFailed).Message, `"`+name+`"`, first)
	contains(t, u.reaches(u.orderInto("same", "database", inputs{"name": name}), api.RunStatusFailed).Message, "already exists")

	contains(t, u.with("local", "admin@main").cli(1, "workspace", "update", "main", "--claim-scope", "account"), "throughout the tenant")
	u.cli(0, "workspace", "update", "main", "--claim-scope", "account")
	contains(t, u.reaches(u.orderInto("same", "database", inputs{"name": name}), api.RunStatusFailed).Message, first)
	contains(t, u.cli(1, "order", "database", "-w", "same", "--set", "name=x"+name, "--import", "postgresql_database.this="+name), first)
	u.succeeds(u.orderInto("other", "database", inputs{"name": name}))
	equal(t, "the first database is intact", connects(t, u.output(first, "url")), true)
}

func TestManifestsIdentityAndImportIDsAreClaimed(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("named", "", files{"stackyard.hcl": `identity "terraform_data" { attributes = ["input"] }`, "main.tf": `
variable "name" {}
resource "terraform_data" "this" { input = var.name }`})
	first := u.provision("named", inputs{"name": "a"})
	u.provision("named", inputs{"name": "b"})
	second := u.reaches(u.order("named", inputs{"name": "a"}), api.RunStatusFailed)
	contains(t, second.Message, `terraform_data "a"`, first)

	contains(t, u.cli(1, "claim", "override", second.StackID, "terraform_data.that_one", first), "no resource of the stack; the nearest is terraform_data.this")
	u.cli(0, "claim", "override", second.StackID, "terraform_data.this", first)
	u.succeeds(u.update(second.StackID, nil))
	contains(t, u.reaches(u.order("named", inputs{"name": "a"}), api.RunStatusFailed).Message, first)
	u.cli(0, "claim", "withdraw", second.StackID, "terraform_data.this", first)
	equal(t, "clash", u.claims(first)[0].ClashesWith, second.StackID)
	contains(t, u.cli(0, "audit", "--object", second.StackID), "claim.override", "claim.withdraw_override")

	u.publish("plain", "", files{"main.tf": `
resource "terraform_data" "this" {}
output "id" { value = terraform_data.this.id }`})
	made := u.provision("plain", nil)
	contains(t, u.cli(1, "order", "plain", "-w", "main", "--import", "terraform_data.this="+u.output(made, "id")), "with the id", made)
	u.cli(0, "order", "plain", "-w", "main", "--import", "terraform_data.this=outside")
	contains(t, u.cli(1, "order", "plain", "-w", "main", "--import", "terraform_data.this=outside"), "belongs to")
}

func TestClashThatOnlyTheApplyShowsHoldsBackDeletion(t *testing.T) {
	u, first := withFile(t)
	u.publish("late", "", files{"main.tf": `
variable "dir" {}
resource "terraform_data" "name" { input = "a.txt" }
resource "local_file" "this" {
  filename = "${var.dir}/${terraform_data.name.output}"
  content  = "hello"
}`})
	run := u.succeeds(u.order("late", nil))
	equal(t, "claim in the plan", planned(t, u.plan(run), "local_file.this").Claim.Status, api.ClaimStatusLater)
	contains(t, run.Message, "has turned out to be", first)
	contains(t, strings.Join(u.events(run.ID), " "), "claim.clash")
	for _, id := range []string{first, run.StackID} {
		contains(t, u.reaches(u.destroy(id), api.RunStatusFailed).Message, "would delete", "a.txt")
	}
	equal(t, "file", read(u.out, "a.txt"), "hello")
	u.cli(0, "stack", "abandon", run.StackID)
	u.succeeds(u.destroy(first))
}

func TestInterruptedRunKeepsItsClaimsAndAFailedOneOnlyWhatItMade(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTofu)
	run := g.holdInApply()
	worker.powerCut()
	g.reaches(run, api.RunStatusInterrupted)
	g.worker()
	g.open()
	g.succeeds(g.destroy(run.StackID))
	equal(t, "the file that no state has", read(g.dir, "first"), "first")
	rival := g.reaches(g.order(), api.RunStatusFailed)
	contains(t, rival.Message, run.StackID, "may have made it")

	for _, c := range g.claims(run.StackID) {
		equal(t, "who put it in doubt", c.DoubtedBy, run.ID)
		g.cli(0, "claim", "release", run.StackID, c.Address)
	}
	write(t, "", g.dir, "fail")
	g.reaches(g.update(rival.StackID, nil), api.RunStatusFailed)
	claims := g.claims(rival.StackID)
	equal(t, "claims after a failed apply", []string{fmt.Sprint(len(claims)), claims[0].Address}, []string{"1", "local_file.first"})
	contains(t, g.cli(1, "claim", "release", rival.StackID, "local_file.first"), "no claim in doubt")
}
