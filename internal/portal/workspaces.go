package portal

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

func (s *Server) workspacesPage(v *visit) (view, error) {
	list, err := s.Workspaces.List(v.Context(), v.actor, v.page())
	return workspacesView(v, list), err
}

func (s *Server) createWorkspace(v *visit) (string, error) {
	_, err := s.Workspaces.Create(v.Context(), v.actor, v.text("name"), workspace.Change{})
	return settingsPath(v.text("name")), err
}

func settingsPath(name string) string { return "/workspaces/" + name + "/settings" }

func (s *Server) settingsPage(v *visit) (view, error) {
	w, err := s.Workspaces.Get(v.Context(), v.actor, access.View, v.param("workspace"))
	if err != nil {
		return nil, err
	}
	issuerURL, err := s.Issuer.URL(v.Context(), v.actor.TenantID)
	if err != nil {
		return nil, err
	}
	trusts, err := w.Trusts(issuerURL)
	return settingsView(v, w, trusts, w.TrustWarnings(issuerURL)), err
}

func (s *Server) changeRules(v *visit) (string, error) {
	const most = 1_000_000_000
	var faults fault.Fields
	approval, err := chosen(v, "approval", db.AllApprovalRuleValues())
	change := workspace.Change{
		RuleChange: workspace.RuleChange{
			Approval: approval, ApprovalTimeout: v.text("approval_timeout"), DriftInterval: v.text("drift_interval"),
			SeparateApprover: new(v.checked("separate_approver")), Frozen: new(v.checked("frozen")),
			Lifetimes: tenant.LifetimeChange{Default: v.text("default_lifetime"), Max: v.text("max_lifetime")},
		},
		Limits: tenant.LimitChange{
			ConcurrentRuns: v.number("max_concurrent_runs", most, &faults), Stacks: v.number("max_stacks", most, &faults),
			StacksPerRequester: v.number("max_stacks_per_requester", most, &faults),
		},
	}
	if err := cmp.Or(err, faults.Err()); err != nil {
		return "", err
	}
	return s.changeWorkspace(v, change)
}

// postedValue reads the form that sets a value.
func postedValue(v *visit) (seal.Value, error) {
	typed := strings.ReplaceAll(v.PostForm.Get("value"), "\r\n", "\n")
	value := seal.Value{Sensitive: v.checked("sensitive"), Enforced: v.checked("enforced"), File: v.checked("file"), Vault: v.text("vault")}
	var faults fault.Fields
	switch {
	case value.Vault != "" && typed == "":
	case !v.checked("json"):
		value.JSON, _ = json.Marshal(typed) // a string always encodes
	case json.Valid([]byte(typed)):
		value.JSON = json.RawMessage(typed)
	default:
		faults.Add("value", `is not JSON, such as 5, true or ["a"]`)
	}
	return value, faults.Err()
}

// changeVariable sets or unsets one variable. A value is text, unless it is said to be JSON.
func (s *Server) changeVariable(v *visit) (string, error) {
	name := v.text("name")
	value, err := postedValue(v)
	if err != nil {
		return "", err
	}
	var edit workspace.Edit
	switch isEnv := v.text("kind") == "environment"; {
	case v.checked("unset") && isEnv:
		edit.UnsetEnv = []string{name}
	case v.checked("unset"):
		edit.UnsetVariables = []string{name}
	case isEnv:
		edit.Set.Env = seal.Values{name: value}
	default:
		edit.Set.Variables = seal.Values{name: value}
	}
	return s.changeWorkspace(v, workspace.Change{Edit: edit})
}

func (s *Server) changeWorkspace(v *visit, change workspace.Change) (string, error) {
	_, err := s.Workspaces.Update(v.Context(), v.actor, v.param("workspace"), change)
	return settingsPath(v.param("workspace")) + "?saved", err
}
