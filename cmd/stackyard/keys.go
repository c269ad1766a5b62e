package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/rekey"
	"github.com/stackyard/stackyard/internal/seal"
)

func keysCommand() *cobra.Command {
	generate := &cobra.Command{
		Use: "generate", Short: "Print a new key for STACKYARD_KEYS", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println(seal.NewKey()) },
	}
	var s settings
	rotate := &cobra.Command{
		Use: "rotate", Short: "Encrypt everything anew with the first key, beside running servers", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(command.Flags()); err != nil {
				return err
			}
			services, err := s.connect(command.Context(), slog.Default())
			if err != nil {
				return err
			}
			defer services.DB.Close()
			err = rekey.Rotate(command.Context(), services.DB, services.Keys, func(column string, rows int) { fmt.Printf("%s: %d\n", column, rows) })
			if err == nil {
				fmt.Printf("Everything is encrypted with the key %s. Once each worker's spool is empty, the other keys can go.\n", services.Keys.IDs()[0])
			}
			return err
		},
	}
	s.databaseFlags(rotate.Flags())
	return cli.Group("keys", "Make and rotate encryption keys", generate, rotate)
}
