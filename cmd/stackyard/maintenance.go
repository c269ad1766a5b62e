package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

func migrateCommand() *cobra.Command {
	return databaseCommand("migrate", "Bring the database's schema up to date, as serve and worker do when they start", 0, func(ctx context.Context, s *settings, _ []string) error {
		db, err := s.openDatabase(ctx, "stackyard migrate", slog.Default())
		if err != nil {
			return err
		}
		defer db.Close()
		if err = db.Migrate(ctx); err == nil {
			fmt.Printf("The schema is at version %d.\n", store.SchemaVersion())
		}
		return err
	})
}

func recoverCommand() *cobra.Command {
	return servicesCommand("recover TENANT", "Print a day's admin token for a tenant that has lost its own", 1, func(ctx context.Context, s services, args []string) error {
		token, err := tenant.Recover(ctx, s.DB, args[0])
		if err == nil {
			fmt.Println(token.Secret)
		}
		return err
	})
}

// servicesCommand is a databaseCommand that also needs the keys, and a schema that is up to date.
func servicesCommand(use, short string, args int, run func(context.Context, services, []string) error) *cobra.Command {
	return databaseCommand(use, short, args, func(ctx context.Context, s *settings, args []string) error {
		all, err := s.connect(ctx, slog.Default())
		if err != nil {
			return err
		}
		defer all.DB.Close()
		return run(ctx, all, args)
	})
}

// databaseCommand returns a command that works on the database itself, with no server.
func databaseCommand(use, short string, args int, run func(context.Context, *settings, []string) error) *cobra.Command {
	var s settings
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(args),
		RunE: func(command *cobra.Command, args []string) error {
			if err := readEnvironment(command.Flags()); err != nil {
				return err
			}
			return run(command.Context(), &s, args)
		},
	}
	s.databaseFlags(command.Flags())
	return command
}
