package portal

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/label"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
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

// ruleValues returns what the form of rules posts while nobody touches it.
func ruleValues(w *workspace.Workspace) url.Values {
	values := url.Values{
		"approval":                 {string(w.Approval)},
		"approvals_required":       {fmt.Sprint(w.ApprovalsRequired)},
		"approval_timeout":         {fault.Duration(w.ApprovalTimeout)},
		"drift_interval":           {fault.Duration(w.DriftInterval)},
		"default_lifetime":         {fault.Duration(w.Lifetimes.Default)},
		"max_lifetime":             {fault.Duration(w.Lifetimes.Max)},
		"max_stacks":               {fmt.Sprint(w.Limits.Stacks)},
		"max_stacks_per_requester": {fmt.Sprint(w.Limits.StacksPerRequester)},
		"max_concurrent_runs":      {fmt.Sprint(w.Limits.ConcurrentRuns)},
		"labels":                   {labelLines(w.Labels.Fixed)},
		"required_labels":          {strings.Join(w.Labels.Required, ", ")},
		"item_versions":            {labelLines(w.ItemVersions)},
		"variable_sets":            {strings.Join(w.VariableSets, ", ")},
	}
	for name, isOn := range map[string]bool{"frozen": w.Frozen, "separate_approver": w.SeparateApprover} {
		if isOn {
			values.Set(name, "on")
		}
	}
	return values
}

// rebase makes a stale form into the workspace's present rules, with only the person's own changes over them.
func rebase(v *visit, w *workspace.Workspace) {
	shown, _ := url.ParseQuery(v.text("shown")) // with a broken one, all counts as changed
	present := ruleValues(w)
	for _, name := range slices.AppendSeq([]string{"frozen", "separate_approver"}, maps.Keys(present)) {
		if strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n") != shown.Get(name) {
			continue
		}
		for _, form := range []url.Values{v.PostForm, v.Form} {
			form.Del(name)
			if present.Has(name) {
				form[name] = present[name]
			}
		}
	}
}

// changeRules takes a cleared field for no limit.
func (s *Server) changeRules(v *visit) (string, error) {
	w, err := s.Workspaces.Get(v.Context(), v.actor, access.Administer, v.param("workspace"))
	if err != nil {
		return "", err
	}
	var faults fault.Fields
	limit := func(name string) *int32 { return cmp.Or(v.number(name, 1_000_000_000, &faults), new(int32(0))) }
	length := func(name string) string { return cmp.Or(v.text(name), "never") }
	pins := label.Set(w.ItemVersions).Towards(label.Parse("item_versions", v.lines("item_versions"), &faults))
	approval, err := chosen(v, "approval", db.AllApprovalRuleValues())
	change := workspace.Change{
		RuleChange: workspace.RuleChange{
			Approval:          approval,
			ApprovalsRequired: cmp.Or(v.number("approvals_required", 10, &faults), new(int32(1))),
			ApprovalTimeout:   length("approval_timeout"),
			DriftInterval:     length("drift_interval"),
			SeparateApprover:  new(v.checked("separate_approver")),
			Frozen:            new(v.checked("frozen")),
			Lifetimes:         tenant.LifetimeChange{Default: length("default_lifetime"), Max: length("max_lifetime")},
			Labels:            w.Labels.Fixed.Towards(label.Parse("labels", v.lines("labels"), &faults)),
			RequiredLabels:    new(v.names("required_labels")),
			ItemVersions:      pins.Set,
			UnsetItemVersions: pins.Unset,
		},
		Limits: tenant.LimitChange{ConcurrentRuns: limit("max_concurrent_runs"), Stacks: limit("max_stacks"), StacksPerRequester: limit("max_stacks_per_requester")},
	}
	change.IfRevision = int64(*limit("revision"))
	if sets := v.names("variable_sets"); v.checked("variable_sets") && !slices.Equal(sets, w.VariableSets) {
		change.VariableSets = &sets
	}
	next := ""
	if err = cmp.Or(err, faults.Err()); err == nil {
		next, err = s.changeWorkspace(v, change)
	}
	if change.IfRevision != 0 && change.IfRevision != w.Revision { // the form comes again with the present revision
		rebase(v, w)
	}
	return next, err
}

func (s *Server) changeVariable(v *visit) (string, error) {
	w, err := s.Workspaces.Get(v.Context(), v.actor, access.Administer, v.param("workspace"))
	if err != nil {
		return "", err
	}
	edit, err := postedEdit(v, w.Settings())
	if err != nil {
		return "", err
	}
	return s.changeWorkspace(v, workspace.Change{Edit: edit})
}

func (s *Server) changeWorkspace(v *visit, change workspace.Change) (string, error) {
	_, err := s.Workspaces.Update(v.Context(), v.actor, v.param("workspace"), change)
	return settingsPath(v.param("workspace")) + "?saved", err
}
