package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/kms"
	"github.com/stackyard/stackyard/internal/rekey"
	"github.com/stackyard/stackyard/internal/seal"
)

// plainKeys returns the keys of --keys, with the wrapped ones unwrapped.
func (s *settings) plainKeys(ctx context.Context) ([]string, error) {
	keys := seal.SplitKeys(s.keys)
	for i, key := range keys {
		if !kms.IsWrapped(key) {
			continue
		}
		plain, err := kms.Unwrap(ctx, key)
		if err != nil {
			return nil, fmt.Errorf("read key %d of STACKYARD_KEYS: %w", i+1, err)
		}
		keys[i] = plain
	}
	return keys, nil
}

func (s *settings) openKeys(ctx context.Context) (*seal.Keys, error) {
	plain, err := s.plainKeys(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := seal.ParseKeys(strings.Join(plain, ","))
	if err != nil {
		return nil, fmt.Errorf("read STACKYARD_KEYS: %w", err)
	}
	return keys, nil
}

func keysCommand() *cobra.Command {
	rotate := servicesCommand("rotate", "Encrypt everything anew with the first key, beside running servers", 0, rotateKeys)
	wrap := databaseCommand("wrap URL", "Print the keys of STACKYARD_KEYS, wrapped by the key at this URL", 1, wrapKeys)
	return cli.Group("keys", "Make, wrap and rotate encryption keys", generateKeyCommand(), wrap, rotate)
}

func generateKeyCommand() *cobra.Command {
	var url string
	command := &cobra.Command{
		Use: "generate", Short: "Print a new key for STACKYARD_KEYS", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("wrap") {
				fmt.Println(seal.NewKey())
				return nil
			}
			return printWrapped(command.Context(), url, []string{seal.NewKey()})
		},
	}
	command.Flags().StringVar(&url, "wrap", "", "the `URL` of a key that wraps it: hashivault://, awskms://, gcpkms:// or azurekeyvault://")
	return command
}

func wrapKeys(ctx context.Context, s *settings, args []string) error {
	plain, err := s.plainKeys(ctx)
	if err != nil {
		return err
	}
	if _, err := seal.ParseKeys(strings.Join(plain, ",")); err != nil {
		return fmt.Errorf("read STACKYARD_KEYS: %w", err)
	}
	return printWrapped(ctx, args[0], plain)
}

// printWrapped prints all of the keys or none, and only once it has seen that they unwrap again.
func printWrapped(ctx context.Context, url string, keys []string) error {
	var lines []string
	for _, key := range keys {
		wrapped, err := kms.Wrap(ctx, url, key)
		if err != nil {
			return err
		}
		if _, err := kms.Unwrap(ctx, wrapped); err != nil {
			return fmt.Errorf("check the wrapped key: %w", err)
		}
		lines = append(lines, wrapped)
	}
	fmt.Println(strings.Join(lines, "\n"))
	return nil
}

func rotateKeys(ctx context.Context, s services, _ []string) error {
	err := rekey.Rotate(ctx, s.DB, s.Keys, func(column string, rows int) { fmt.Printf("%s: %d\n", column, rows) })
	if err != nil {
		return err
	}
	fmt.Printf("Everything is encrypted with the key %s. Once each worker's spool is empty, the other keys can go.\n", s.Keys.IDs()[0])
	return nil
}
