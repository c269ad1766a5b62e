package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/restore"
)

func restoreCommand() *cobra.Command {
	check := afterRestore("check", "List what a restored backup may be wrong about", func(ctx context.Context, s services) error {
		list, err := restore.List(ctx, s.DB.Queries)
		if err != nil {
			return err
		}
		return printChecklist(list)
	})
	resume := afterRestore("resume", "Cancel the runs that were open in the backup, and let the service work again", func(ctx context.Context, s services) error {
		cancelled, err := restore.Resume(ctx, s.DB, s.Stacks)
		if err != nil {
			return err
		}
		fmt.Printf("The service is resumed. Runs of the backup that were cancelled: %d.\n", cancelled)
		return nil
	})
	return cli.Group("restore", "Check and resume a service whose database was restored from a backup", check, resume)
}

// afterRestore returns a command that works also before any server has started on the restored database.
func afterRestore(use, short string, run func(context.Context, services) error) *cobra.Command {
	return servicesCommand(use, short, 0, func(ctx context.Context, s services, _ []string) error {
		if err := restore.NewWatch(s.DB, "", slog.New(slog.DiscardHandler)).Check(ctx); err != nil {
			return err
		}
		return run(ctx, s)
	})
}

func printChecklist(list restore.Checklist) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	heading := func(count int, what, advice string) { fmt.Fprintf(out, "\n%s: %d. %s\n", what, count, advice) }
	fmt.Fprintf(out, "The backup is from about %s, and knows of nothing since. `stackyard recover TENANT` gives you a token for these steps.\n", utc(list.BackupAt))

	heading(len(list.Runs), "Runs that were open", "Each may have been applied since. Resuming cancels them; look for their resources before a retry.")
	for _, r := range list.Runs {
		fmt.Fprintf(out, "  %s\t%s (%s)\t%s\t%s, %s\n", r.Tenant, r.StackName, r.StackID, r.ID, r.Action, r.Status)
	}
	heading(len(list.Expiries), "Stacks that expire", "Extend or protect again any that was since. Resuming destroys those whose time is up, unless it cancels their destroy as an open run.")
	for _, s := range list.Expiries {
		note := ""
		if s.ExpiresAt.Before(time.Now()) {
			note = "its time is up"
		}
		fmt.Fprintf(out, "  %s\t%s (%s)\t%s\t%s\n", s.Tenant, s.Name, s.ID, utc(*s.ExpiresAt), note)
	}
	heading(len(list.Rollouts), "Rollouts that were running", "Stop again any that was stopped since.")
	for _, r := range list.Rollouts {
		fmt.Fprintf(out, "  %s\t%s\t%s %s\n", r.Tenant, r.ID, r.Item, r.Version)
	}
	heading(len(list.Tokens), "Tokens that work", "One that was revoked since works again: revoke it anew.")
	for _, t := range list.Tokens {
		fmt.Fprintf(out, "  %s\t%s\n", t.Tenant, t.Name)
	}
	fmt.Fprintln(out, "\nGrants, policies, protections, freezes and workspaces' secrets are also as they were. Then run `stackyard restore resume`.")
	return out.Flush()
}

func utc(t time.Time) string { return t.UTC().Format(time.RFC3339) }
