package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) catalogBackstage() *cobra.Command {
	var workspace, version string
	command := s.command("backstage ITEM", "Print a Backstage template that orders an item", 1, func(ctx context.Context, args []string) error {
		if version == "" && workspace != "" {
			version = s.pinnedVersion(ctx, workspace, args[0])
		}
		chosen, err := s.version(ctx, args[0], version)
		if err != nil {
			return err
		}
		if chosen.Version == "" {
			return fmt.Errorf("%s has no version that can be ordered", args[0])
		}
		template, err := s.GetBackstageTemplateWithResponse(ctx, args[0], chosen.Version, &api.GetBackstageTemplateParams{Workspace: optional(workspace)})
		if err != nil {
			return err
		}
		_, err = s.out.Write(template.Body)
		return err
	})
	command.Flags().StringVarP(&workspace, "workspace", "w", "", "the workspace that it orders into (default: the form asks)")
	command.Flags().StringVar(&version, "version", "", "the version that it orders (default: the workspace's pinned one, or the latest)")
	return command
}

func (s *session) stackBackstage() *cobra.Command {
	var workspace string
	command := s.command("backstage", "Print the live stacks as entities of Backstage's catalog", 0, func(ctx context.Context, _ []string) error {
		entities, err := s.ListBackstageEntitiesWithResponse(ctx, &api.ListBackstageEntitiesParams{Workspace: optional(workspace)})
		if err != nil {
			return err
		}
		_, err = s.out.Write(entities.Body)
		return err
	})
	command.Flags().StringVarP(&workspace, "workspace", "w", "", "only those of this workspace")
	return command
}
