package stack

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// factsOf returns what policies get beside a task's plan.
func (s *Service) factsOf(ctx context.Context, t *Task, w db.Workspace) (policy.Facts, error) {
	tenant, err := s.db.GetTenant(ctx, t.run.TenantID)
	if err != nil {
		return policy.Facts{}, fmt.Errorf("read the tenant: %w", err)
	}
	settings, err := s.Settings(ctx, t)
	if err != nil {
		return policy.Facts{}, err
	}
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
	_, person, _ := strings.Cut(cmp.Or(t.run.RequestedFor, t.run.RequestedBy), ":")
	return policy.Facts{
		Order: policy.Order{
			Action: string(t.Action), Preview: t.run.Preview, Workspace: w.Name, Item: t.stack.Item, Version: t.run.Version,
			StackID: t.stack.ID, StackName: t.stack.Name, ExternalRef: t.stack.ExternalRef, Owner: t.stack.Owner,
			RequestedBy: t.run.RequestedBy, RequestedFor: t.run.RequestedFor, ExpiresAt: t.stack.ExpiresAt,
		},
		Run: policy.Run{
			ID: t.run.ID, CreatedAt: t.run.CreatedAt, CreatedBy: cmp.Or(person, t.run.RequestedBy), CommitSHA: t.Version.GitCommit,
			IsDestroy: t.Action == Destroy, Refresh: true, Speculative: t.run.Preview,
			ReplaceAddrs: append([]string{}, t.Replace...), TargetAddrs: []string{}, Variables: variables,
			Organization: policy.Named{ID: tenant.ID, Name: tenant.Name},
			Project:      policy.Named{ID: w.ID, Name: w.Name},
			Workspace: policy.RunWorkspace{
				Named: policy.Named{ID: w.ID, Name: w.Name}, CreatedAt: w.CreatedAt, ExecutionMode: "remote",
				AutoApply: w.Approval != workspace.Always, Tags: []string{}, WorkingDirectory: directory,
			},
		},
	}, nil
}
