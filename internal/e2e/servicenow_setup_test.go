package e2e

import (
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func (d *desk) awaitRecord(table, query string) row {
	d.t.Helper()
	eventually(d.t, table+" has "+query, func() bool { return len(d.in.find(table, query)) > 0 })
	return d.in.find(table, query)[0]
}

// offeredTo returns the names of the configuration items that a form's variable offers a user.
func (d *desk) offeredTo(user, form, variable string) (names []string) {
	q := d.in.find("item_option_new", "cat_item="+form+"^name="+variable)[0]
	for _, ci := range d.in.find(q["reference"], strings.ReplaceAll(q["reference_qual"], "javascript:gs.getUserID()", "id-"+user)) {
		names = append(names, ci["name"])
	}
	return names
}

func TestFormHasAPlanWithNoTasksUnlessAnAdminGaveItAFlow(t *testing.T) {
	d := newDesk(t)
	form := d.offer("file")
	plan := d.in.find("sc_cat_item_delivery_plan", "name=Stackyard")[0]["sys_id"]
	equal(t, "plan", d.in.find("sc_cat_item", "")[0]["delivery_plan"], plan)
	d.in.put("sc_cat_item", form, row{"delivery_plan": "", "flow_designer_flow": "flow"})
	d.offer("file")
	equal(t, "plan beside a flow", d.in.find("sc_cat_item", "")[0]["delivery_plan"], "")
	id := d.request(form, "ann", row{"tf_var_name": "a"})
	equal(t, "stacks before the flow has had its turn", len(d.stacks()), 0)
	d.in.put("sc_req_item", id, row{"quantity": "3"})
	d.in.sweep()
	contains(t, d.inState(id, "4")["comments"], "quantity must be 1")

	d.publish("long", "", files{"main.tf": "", "stackyard.hcl": `title = "` + strings.Repeat("é", 99) + `"`})
	equal(t, "a long name", d.in.find("sc_cat_item", "sys_id="+d.offer("long"))[0]["name"], strings.Repeat("é", 93)+" (main)")
}

func TestOtherTicketsOfTheCompanyStartNoJob(t *testing.T) {
	d := newDesk(t)
	equal(t, "the rule's time", d.in.find("sys_script", "name=Stackyard: submit")[0]["when"], "async_always")
	id := d.request("a-laptop", "ann", nil)
	d.in.put("sc_req_item", id, row{"state": "3"})
	d.in.runRule("close", id, glide{})
	equal(t, "jobs", d.in.jobs.Load(), 0)
}

func TestRequestClosesWithItsLastTicket(t *testing.T) {
	d := newDesk(t)
	form := d.offer("file")
	id := d.request(form, "ann", row{"tf_var_name": "a"})
	d.awaitRecord("sc_req_item", "stage=complete^sys_id="+id)
	d.awaitRecord("sc_request", "request_state=closed_complete^active=false^sys_id=request-"+id)

	laptop := d.request("a-laptop", "ann", nil)
	d.in.put("sc_req_item", laptop, row{"request": "request-" + sysIDOf(3)})
	refusedID := d.request(form, "ann", nil)
	d.awaitRecord("sc_req_item", "stage=closed_incomplete^sys_id="+refusedID)
	d.in.rules.Wait()
	equal(t, "a request with another open ticket", d.in.find("sc_request", "sys_id=request-"+refusedID)[0]["active"], "true")
}

func TestTicketGoesThroughAMIDServerWithItsLabels(t *testing.T) {
	d := newDesk(t)
	d.in.put("sys_properties", "mid", row{"name": "stackyard.mid_server", "value": "mid-1"})
	d.changeWorkspace(api.WorkspaceChange{RequiredLabels: &[]string{"acme.com/Cost-Center"}})
	form := d.offer("file")
	variable := d.in.find("item_option_new", "question_text=acme.com/Cost-Center")[0]["name"]
	d.inState(d.request(form, "ann", row{"tf_var_name": "a", variable: "4711"}), "3")
	equal(t, "labels", d.stacks()[0].Labels, api.Labels{"acme.com/Cost-Center": "4711"})
	equal(t, "it went through the MID Server", d.in.viaMID.Load() > 0, true)
}

func TestStackIsAConfigurationItemThatItsOwnersLaterTicketsOffer(t *testing.T) {
	d := newDesk(t, "--role", "maintainer@main")
	ticket := d.inState(d.request(d.offer("file"), "ann", row{"tf_var_name": "a", "stackyard_name": "a"}), "3")
	ci := d.awaitRecord("cmdb_ci", "operational_status=1^owned_by=id-ann")
	contains(t, ci["comments"], ticket["number"])
	d.awaitRecord("sc_req_item", "cmdb_ci="+ci["sys_id"])
	destroy := d.offer("file", "--action", "destroy")
	equal(t, "ann's choice", d.offeredTo("ann", destroy, "stackyard_stack"), []string{ci["name"]})
	equal(t, "bob's choice", d.offeredTo("bob", destroy, "stackyard_stack"), nil)

	d.in.put("sys_user_group", "id-data", row{"name": "data"})
	d.in.put("sys_user_grmember", "1", row{"user": "id-bob", "group": "id-data"})
	d.cli(0, "stack", "edit", ci["correlation_id"], "--owner", "group:data")
	d.awaitRecord("cmdb_ci", "owned_by=^managed_by_group=id-data")
	contains(t, d.inState(d.request(destroy, "ann", row{"stackyard_stack": ci["sys_id"]}), "4")["comments"], "belongs to group:data")
	d.inState(d.request(destroy, "bob", row{"stackyard_stack": ci["sys_id"]}), "3")
	d.awaitRecord("cmdb_ci", "install_status=7^operational_status=6")

	d.publish("network", "", network)
	d.publish("app", "", app)
	d.workspace(api.NewWorkspace{Name: "other"})
	d.placed(api.Order{Item: "network", Name: "hidden", Workspace: "other"})
	d.placed(api.Order{Item: "network", Name: "core"})
	d.awaitRecord("cmdb_ci", "name=other/hidden")
	core := d.awaitRecord("cmdb_ci", "name=main/core^operational_status=1")
	form := d.offer("app")
	equal(t, "networks", d.offeredTo("ann", form, "stackyard_dependency_network"), []string{"main/core"})
	d.inState(d.request(form, "ann", row{"stackyard_dependency_network": core["sys_id"], "tf_var_subnet": "db"}), "3")
}

func TestCheckNamesTheRemedyForEachFailure(t *testing.T) {
	d := newDesk(t)
	number := d.inState(d.request(d.offer("file"), "ann", row{"tf_var_name": "a"}), "3")["number"]
	check := append([]string{"servicenow", "check", "--ticket", number}, d.admin...)
	lacks(t, d.cli(0, check...), "failed", "skipped")
	contains(t, d.cli(0, "servicenow", "check"), "only an admin may read them", "passed  The instance calls Stackyard")

	d.publishSecond("file", testdata("file"))
	contains(t, d.signedIn().visit("GET /admin/servicenow", "").body, "It is behind: today's version is 2.0.0")
	contains(t, d.cli(0, "servicenow", "forms"), "1.0.0 (behind")
	d.in.put("sys_script", d.in.find("sys_script", "name=Stackyard: submit")[0]["sys_id"], row{"when": "async"})
	d.in.locked(func() { d.in.dropped = "work_notes" })
	d.cli(0, "token", "revoke", "servicenow")
	contains(t, d.cli(1, check...), "it differs in when", "today's version is 2.0.0", "did not take work_notes", "Put a token that is valid")

	d.cli(0, append([]string{"servicenow", "install", "--token-file", d.file(d.with("weak", "requester").token)}, d.admin...)...)
	contains(t, d.cli(1, check...), "it lacks --acts-on-behalf")
	d.in.locked(func() { d.in.closed = "cmdb_ci" })
	contains(t, d.cli(1, check...), "Let the user create and write cmdb_ci")
}

func TestUpdateSetsSetAnInstanceUpWithNoAdminsPassword(t *testing.T) {
	d := newDesk(t)
	token := d.in.find("sys_properties", "name=stackyard.token")[0]
	d.in.locked(func() { d.in.tables = map[string]map[string]row{"sys_user": d.in.tables["sys_user"]} })
	file := d.out + "/set.xml"
	contains(t, d.cli(0, "servicenow", "install", "--update-set", file, "--token-file", d.file(token["value"])), "paste it into")
	lacks(t, read(file), token["value"])
	equal(t, "scripts before the import", len(d.in.find("sys_script", "")), 0)
	d.in.commit(file)
	d.in.put("sys_properties", token["sys_id"], row{"value": token["value"]})
	d.cli(0, "servicenow", "offer", "file", "-w", "main", "--update-set", file)
	d.in.commit(file)
	d.inState(d.request(d.in.find("sc_cat_item", "")[0]["sys_id"], "ann", row{"tf_var_name": "a"}), "3")
	d.cli(0, append([]string{"servicenow", "check"}, d.admin...)...)
}

func TestInstanceThatTheReleaseSetUpKeepsWorkingAndIsMended(t *testing.T) {
	t.Parallel()
	s := newSite(t, deliveryEnv...)
	s.release = buildRelease(t, schema7)
	d := setUpDesk(t, s.serve().tenant("acme"))
	d.publish("vm", "", files{"main.tf": `variable "disks" { type = list(object({ size = number })) }`})
	file, vm := d.offer("file"), d.offer("vm")
	equal(t, "the released set", d.in.find("item_option_new_set", "")[0]["type"], "one_to_one")
	d.publishSecond("file", testdata("file"))
	d.stop()
	s.release = ""
	d.user = s.serve("--listen", strings.TrimPrefix(d.url, "http://")).as(d.token)
	old := d.request(file, "ann", row{"tf_var_name": "a"})
	d.inState(old, "3")

	contains(t, d.cli(0, append([]string{"servicenow", "install"}, d.admin...)...), "tf_var_disks as JSON")
	equal(t, "forms with the default plan", len(d.in.find("sc_cat_item", "delivery_plan=default-plan")), 0)
	equal(t, "deprecated rules", len(d.in.find("sys_script", "when=async")), 0)
	contains(t, d.cli(0, "servicenow", "forms"), "1.0.0 (behind")
	d.awaitRecord("cmdb_ci", "owned_by=id-ann")
	d.in.sweep()
	d.awaitRecord("sc_request", "request_state=closed_complete^sys_id=request-"+old)
	d.inState(d.request(vm, "ann", row{"tf_var_disks": `[{"size": 1}]`}), "3")
}
