package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// loadPolicies adds the policies of the task's workspace, and what they get beside the plan.
func (s *Service) loadPolicies(ctx context.Context, t *Task) error {
	w, err := s.db.Queries.GetWorkspace(ctx, t.Stack.TenantID, t.Stack.WorkspaceID)
	if err != nil {
		return fmt.Errorf("read workspace: %w", err)
	}
	t.Policies, err = policy.For(ctx, s.db.Queries, t.Stack.TenantID, w.ID, w.Name)
	if err != nil {
		return err
	}
	if !t.Run.Action.Traits().IsJudged {
		return nil
	}
	organization, err := s.db.Queries.GetTenant(ctx, t.Stack.TenantID)
	if err != nil {
		return fmt.Errorf("read the tenant: %w", err)
	}
	settings, err := s.Settings(ctx, t)
	if settings == nil { // a fault in the values is for the plan to report, if there is one
		return err
	}
	t.Facts = policy.Facts{Order: orderFacts(t, w), Run: runFacts(t, w, organization, settings)}
	return nil
}

func orderFacts(t *Task, w db.Workspace) policy.Order {
	facts := policy.Order{
		Action:       string(t.Run.Action.Shown()),
		Operation:    t.Run.Options.Operation,
		Preview:      t.Run.IsPreview(),
		Workspace:    w.Name,
		Item:         t.Stack.Item,
		Version:      t.Run.Version,
		StackID:      t.Stack.ID,
		StackName:    t.Stack.Name,
		ExternalRef:  t.Stack.ExternalRef,
		Owner:        t.Stack.Owner,
		RequestedBy:  t.Run.RequestedBy,
		RequestedFor: t.Run.RequestedFor,
		ExpiresAt:    t.Stack.Expiry.At,
		Labels:       t.Stack.OwnLabels.With(workspace.LabelRules(w).Fixed),
		Forget:       append([]string{}, t.Run.Options.Forget...),
		Move:         map[string]string{},
		PassFreeze:   t.Run.Options.PassFreeze,
	}
	maps.Copy(facts.Move, t.Run.Options.Move)
	if moved := t.Run.Options.Relocation; moved != nil {
		facts.MovedFrom = moved.From
	}
	return facts
}

func runFacts(t *Task, w db.Workspace, organization db.Tenant, settings *Settings) policy.Run {
	variables := map[string]policy.RunVariable{}
	for name, value := range settings.Shared.Env {
		variables[name] = policy.RunVariable{Category: "env", Sensitive: value.Sensitive}
	}
	for name, value := range settings.Variables {
		variables[name] = policy.RunVariable{Category: "terraform", Sensitive: value.Sensitive}
	}
	directory := t.Version.Subdir
	if directory == "." {
		directory = ""
	}
	_, person, _ := strings.Cut(cmp.Or(t.Run.RequestedFor, t.Run.RequestedBy), ":")
	return policy.Run{
		ID:           t.Run.ID,
		CreatedAt:    t.Run.CreatedAt,
		CreatedBy:    cmp.Or(person, t.Run.RequestedBy),
		CommitSHA:    t.Version.GitCommit,
		IsDestroy:    t.Run.Action == lifecycle.Destroy,
		Refresh:      true,
		Speculative:  t.Run.IsPreview(),
		ReplaceAddrs: append([]string{}, t.Run.Options.Replace...),
		TargetAddrs:  append([]string{}, t.Run.Options.Targets...),
		RefreshOnly:  t.Run.Action == lifecycle.EditState,
		Variables:    variables,
		Organization: policy.Named{ID: organization.ID, Name: organization.Name},
		Project:      policy.Named{ID: w.ID, Name: w.Name},
		Workspace: policy.RunWorkspace{
			Named:            policy.Named{ID: w.ID, Name: w.Name},
			CreatedAt:        w.CreatedAt,
			ExecutionMode:    "remote",
			AutoApply:        w.Approval != workspace.Always,
			Tags:             []string{},
			WorkingDirectory: directory,
		},
	}
}
