package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) variableSetCommand() *cobra.Command {
	var flags settingsFlags
	update := s.command("update NAME", "Create or change a variable set, and show it", 1, func(ctx context.Context, args []string) error {
		change, err := flags.change()
		if err != nil {
			return err
		}
		edited, err := s.UpdateVariableSetWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		set := edited.JSON200
		return s.result(set, func() {
			s.table([]string{"Variable set:", set.Name})
			s.showValues("Variables", set.Variables)
			s.showValues("Environment", set.Env)
			s.showCredentials(set.DynamicCredentials)
		})
	})
	flags.register(update)
	flags.registerUnset(update)
	sets := s.command("list", "List variable sets", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No variable sets.", "NAME VARIABLES ENVIRONMENT CREDENTIALS", func(cursor *string) ([]api.VariableSet, string, error) {
			page, err := s.ListVariableSetsWithResponse(ctx, &api.ListVariableSetsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(set api.VariableSet) []string {
			names := func(values api.Values) string { return strings.Join(slices.Sorted(maps.Keys(values)), ",") }
			credentials := strings.Join(slices.Sorted(maps.Keys(set.DynamicCredentials)), ",")
			return []string{set.Name, names(set.Variables), names(set.Env), credentials}
		})
	})
	remove := s.command("delete NAME", "Delete a variable set that no workspace uses", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteVariableSetWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the variable set %s.", args[0]) })
	})
	return Group("variable-set", "Share variables and credentials between workspaces", update, sets, remove)
}
