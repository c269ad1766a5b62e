package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) tenantCommand() *cobra.Command {
	create := s.command("create NAME", "Create a tenant, and print its first admin token", 1, func(ctx context.Context, args []string) error {
		created, err := s.CreateTenantWithResponse(ctx, api.NewTenant{Name: args[0]})
		if err != nil {
			return err
		}
		return s.secretResult(created.JSON201, "Created the tenant "+args[0]+". Its admin token", created.JSON201.Token)
	})
	var limits limitFlags
	update := s.command("update NAME", "Change a tenant's limits, and show them", 1, func(ctx context.Context, args []string) error {
		change := api.TenantChange{MaxConcurrentRuns: limits.runs, MaxStacks: limits.stacks, MaxStacksPerRequester: limits.perRequester}
		updated, err := s.UpdateTenantWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		t := updated.JSON200
		return s.result(t, func() { s.table(limitRows(t.MaxConcurrentRuns, t.MaxStacks, t.MaxStacksPerRequester)...) })
	})
	limits.register(update)
	all := s.command("list", "List the tenants", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No tenants. Create one with `stackyard tenant create`.", "NAME", func(cursor *string) ([]api.Tenant, string, error) {
			page, err := s.ListTenantsWithResponse(ctx, &api.ListTenantsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(t api.Tenant) []string { return []string{t.Name} })
	})
	remove := s.command("delete NAME", "Delete a tenant that has no live stack, with all its data", 1, func(ctx context.Context, args []string) error {
		if err := s.confirm("Delete %s, with its catalog, its states and its audit trail?", args[0]); err != nil {
			return err
		}
		deleted, err := s.DeleteTenantWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the tenant %s. Its data is being removed.", args[0]) })
	})
	return Group("tenant", "Manage tenants, with the operator token", create, all, update, s.confirming(remove))
}

func (s *session) poolCommand() *cobra.Command {
	change := api.PoolChange{Tenants: []string{}}
	bind := s.command("bind POOL --tenants A,B", "Keep a pool's workers for named tenants; with --tenants '', open it to all", 1, func(ctx context.Context, args []string) error {
		bound, err := s.BindPoolWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		return s.result(bound.JSON200, func() {
			s.say(unstyled, "The pool %s works for %s.", args[0], cmp.Or(strings.Join(change.Tenants, ", "), "all tenants"))
		})
	})
	bind.Flags().StringSliceVar(&change.Tenants, "tenants", change.Tenants, "all of the pool's tenants")
	_ = bind.MarkFlagRequired("tenants") // it was just defined
	bound := s.command("list", "List the pools that are bound", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No pool is bound: each works for all tenants.", "POOL TENANTS", func(cursor *string) ([]api.Pool, string, error) {
			page, err := s.ListPoolsWithResponse(ctx, &api.ListPoolsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(p api.Pool) []string { return []string{p.Name, strings.Join(p.Tenants, ", ")} })
	})
	return Group("pool", "Bind worker pools to tenants, with the operator token", bind, bound)
}

func (s *session) workersCommand() *cobra.Command {
	return s.command("workers", "List the live workers", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No workers. Start one with `stackyard worker`.", "ID HOST POOL STATUS BUSY ENGINES SANDBOX RUNS", func(cursor *string) ([]api.Worker, string, error) {
			page, err := s.ListWorkersWithResponse(ctx, &api.ListWorkersParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(w api.Worker) []string {
			return []string{
				w.ID, w.Host, w.Pool, string(w.Status), fmt.Sprintf("%d/%d", w.Busy, w.Slots),
				strings.Join(w.Engines, ", "), cmp.Or(strings.Join(w.Sandbox, ","), "off"), strings.Join(w.Runs, " "),
			}
		})
	})
}
