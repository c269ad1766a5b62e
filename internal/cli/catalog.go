package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) catalogCommand() *cobra.Command {
	return Group("catalog", "Publish and browse items", s.catalogCheck(), s.catalogPublish(), s.catalogList(), s.catalogShow(), s.catalogDiscover(), s.catalogWatch(), s.catalogDiff(), s.catalogBackstage(), s.catalogLimit(),
		s.catalogAvailability("deprecate", api.AvailabilityDeprecated, "Advise against a version, which can still be ordered by name"),
		s.catalogAvailability("retire", api.AvailabilityRetired, "Take no more orders for a version; its stacks go on"),
		s.catalogAvailability("restore", api.AvailabilityAvailable, "Offer a deprecated or retired version again"))
}

func (s *session) catalogPublish() *cobra.Command {
	var p Publication
	command := s.command("publish DIR|FILE|SOURCE", "Publish a module's folder, archive, repository or registry address as a version of an item", 1, func(ctx context.Context, args []string) error {
		if err := p.load(args[0]); err != nil {
			return err
		}
		version, err := Publish(ctx, s.ClientWithResponses, p)
		if err != nil {
			return err
		}
		version.Warnings = append(p.leftOut.Warnings(), version.Warnings...)
		s.warn(version.Warnings)
		if err := s.result(version, func() {}); err != nil {
			return err
		}
		if version.Status == api.VersionStatusFailed {
			return fmt.Errorf("prepare %s %s: %s", version.Item, version.Version, plain(version.Error))
		}
		s.say(good, "%s %s is %s.", version.Item, version.Version, version.Status)
		s.noteAvailability(ctx, version.Item, version.Version)
		return nil
	})
	flags := command.Flags()
	flags.StringVar(&p.Item, "item", "", "the item (default: the name of the module's folder)")
	flags.StringVar(&p.Version, "version", "", "the version (default: 1.0.0, or if the content has changed, the latest's next patch)")
	p.moduleFlags(command)
	flags.StringVar(&p.Git.Ref, "ref", "", "the repository's tag, branch or commit; a tag such as v1.2.3 also names the version")
	flags.StringVar(&p.Git.TagPrefix, "tag-prefix", "", "what comes before the version in the item's tags, such as modules/app/ (default: that of --ref)")
	flags.StringVar(&p.Registry.Version, "registry-version", "", "the registry's version, or a constraint (default: that of --version, or else the latest)")
	flags.StringVar(&p.Git.Credentials.Username, "git-username", "", "the user name for HTTPS")
	fileFlag(command, &p.Git.Credentials.Password, "git-password-file", "a `file` with the password or token for HTTPS")
	fileFlag(command, &p.Git.Credentials.SSHKey, "ssh-key-file", "a `file` with the private key for SSH")
	fileFlag(command, &p.Git.Credentials.HostKey, "host-key-file", "a `file` with the SSH server's keys, as ssh-keyscan prints them")
	flags.BoolVar(&p.NoWait, "no-wait", false, "return before a worker has prepared the version")
	return command
}

func (s *session) warn(warnings []string) {
	for _, warning := range warnings {
		s.say(notable, "%s", warning)
	}
}

func (p *Publication) moduleFlags(command *cobra.Command) {
	command.Flags().StringVar(&p.Subdir, "subdir", "", "the root module's folder within DIR, for a module that uses ../")
	command.Flags().StringVar((*string)(&p.Engine), "engine", "", "terraform or tofu")
	fileFlag(command, &p.Manifest, "manifest", "a `file` to use as the module's stackyard.hcl")
}

func (s *session) catalogCheck() *cobra.Command {
	var p Publication
	command := s.localCommand("check DIR", "Show a module's inputs, or its faults, with no server", 1, func(_ context.Context, args []string) error {
		if err := p.load(args[0]); err != nil {
			return err
		}
		if p.Archive == nil {
			return errors.New("check reads a folder or an archive on this machine")
		}
		encoded, warnings, err := s.inspect(p)
		if err != nil {
			return err
		}
		s.warn(append(p.leftOut.Warnings(), warnings...))
		var schema inputSchema
		if err := json.Unmarshal(encoded, &schema); err != nil {
			return err
		}
		return s.result(encoded, func() {
			s.say(good, "The root module's files have no fault. Publishing also checks its child modules and providers.")
			s.showSchema(p.Item, schema)
		})
	})
	p.moduleFlags(command)
	return command
}

func (s *session) catalogList() *cobra.Command {
	var search, category string
	command := s.command("list", "List the items that can be ordered", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No items. Publish one with `stackyard catalog publish DIR`.", "ITEM LATEST CATEGORY TITLE", func(cursor *string) ([]api.Item, string, error) {
			page, err := s.ListItemsWithResponse(ctx, &api.ListItemsParams{Search: optional(search), Category: optional(category), Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(item api.Item) []string {
			return []string{item.Name, item.LatestVersion, item.Category, item.Title}
		})
	})
	command.Flags().StringVar(&search, "search", "", "only with these words in their name, title, category or README")
	command.Flags().StringVar(&category, "category", "", "only in this category")
	return command
}

func (s *session) catalogShow() *cobra.Command {
	var version string
	command := s.command("show ITEM", "Show an item's versions and inputs", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetItemWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		item := found.JSON200
		version = cmp.Or(version, item.LatestVersion)
		shown, err := s.version(ctx, item.Name, version)
		if err != nil {
			return err
		}
		var schema inputSchema
		if err := json.Unmarshal(shown.Schema, &schema); err != nil {
			return err
		}
		return s.result(item, func() {
			rows := [][]string{{"VERSION", "STATUS", "AVAILABILITY", "ENGINE", "PUBLISHED"}}
			for _, v := range item.Versions {
				rows = append(rows, []string{v.Version, string(v.Status), string(v.Availability), string(v.Engine), when(v.CreatedAt), cmp.Or(v.Error, v.Notice)})
			}
			s.table(rows...)
			if len(item.Workspaces) > 0 {
				s.say(unstyled, "\nOnly in the workspaces %s.", strings.Join(item.Workspaces, ", "))
			}
			if item.DefaultLifetime != "never" || item.MaxLifetime != "never" {
				s.say(unstyled, "\nIts stacks expire: by default %s, at most %s.", item.DefaultLifetime, item.MaxLifetime)
			}
			s.showDiscovery(item)
			s.showSchema(version, schema)
			s.showOffers(shown)
		})
	})
	command.Flags().StringVar(&version, "version", "", "whose inputs to show (default: the latest's)")
	return command
}

func (s *session) catalogLimit() *cobra.Command {
	var change api.ItemChange
	command := s.command("limit ITEM", "Limit where, and for how long, an item can be ordered", 1, func(ctx context.Context, args []string) error {
		limited, err := s.UpdateItemWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		item := limited.JSON200
		return s.result(item, func() {
			s.say(unstyled, "%s is offered in %s.", args[0], cmp.Or(strings.Join(item.Workspaces, ", "), "all workspaces"))
			s.table(lifetimeRows(item.DefaultLifetime, item.MaxLifetime)...)
		})
	})
	listFlag(command, &change.Workspaces, "workspaces", "all of the item's workspaces, as `A,B`; '' for every workspace")
	lifetimeFlags(command, &change.DefaultLifetime, &change.MaxLifetime)
	command.MarkFlagsOneRequired("workspaces", "default-lifetime", "max-lifetime")
	return command
}

func (s *session) showSchema(version string, schema inputSchema) {
	if len(schema.Order) == 0 {
		return
	}
	fmt.Fprintf(s.out, "\nInputs of %s:\n", version)
	rows := [][]string{{"NAME", "TYPE", "DEFAULT", "DESCRIPTION"}}
	for _, name := range schema.Order {
		input, preset := schema.Properties[name], "(sensitive)"
		switch {
		case slices.Contains(schema.Required, name):
			preset = "(required)"
		case input.ReadOnly:
			preset = "(fixed)"
		case input.Default != nil:
			preset = fmt.Sprintf("%.40s", literal(input.Default))
		}
		kind := cmp.Or(input.Type, "any")
		if choice := cmp.Or(input.Items, &input); choice.Enum != nil {
			kind += choice.hint()
		}
		rows = append(rows, []string{name, kind, preset, strings.Join(strings.Fields(input.Description), " ")})
	}
	s.table(rows...)
}
