package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) sourceCommand() *cobra.Command {
	sources := s.command("list", "List the sources, without their secrets", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No sources.", "NAME PREFIX HAS HOOK", func(*string) ([]api.Source, string, error) {
			found, err := s.ListSourcesWithResponse(ctx)
			if err != nil {
				return nil, "", err
			}
			return found.JSON200.Items, "", nil
		}, func(source api.Source) []string {
			return []string{source.Name, source.URLPrefix, strings.Join(source.Has, ","), source.HookURL}
		})
	})
	remove := s.command("delete NAME", "Delete a source; versions that were published with it stay", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteSourceWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the source %s.", args[0]) })
	})
	return Group("source", "Store credentials and CAs for private repositories and registries", s.sourceSet(), sources, remove)
}

func (s *session) sourceSet() *cobra.Command {
	var change api.SourceChange
	command := s.command("set NAME URL_PREFIX", "Add a source, or replace all of one", 2, func(ctx context.Context, args []string) error {
		change.URLPrefix = args[1]
		saved, err := s.PutSourceWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		source := saved.JSON200
		return s.result(source, func() {
			s.say(good, "The source %s serves %s, with %s.", source.Name, source.URLPrefix, cmp.Or(strings.Join(source.Has, ", "), "no credentials"))
			if source.HookURL != "" {
				s.say(unstyled, "Have the git host send its pushes to %s", source.HookURL)
			}
		})
	})
	command.Flags().StringVar(&change.Username, "username", "", "the user name for git over HTTPS")
	fileFlag(command, &change.Password, "password-file", "a `file` with that user's password")
	fileFlag(command, &change.Token, "token-file", "a `file` with an access token, for git or a registry")
	fileFlag(command, &change.SSHKey, "ssh-key-file", "a `file` with the private key for SSH")
	fileFlag(command, &change.HostKey, "host-key-file", "a `file` with the SSH server's keys, as ssh-keyscan prints them")
	fileFlag(command, &change.CaCertificate, "ca-file", "a PEM `file` with the CA of the server's certificate")
	fileFlag(command, &change.HookSecret, "hook-secret-file", "a `file` with the secret that the git host signs its pushes with")
	return command
}

func (s *session) catalogWatch() *cobra.Command {
	var every string
	command := s.command("watch ITEM", "Publish an item's new tags on a schedule", 1, func(ctx context.Context, args []string) error {
		changed, err := s.UpdateItemWithResponse(ctx, args[0], api.ItemChange{DiscoverInterval: every})
		if err != nil {
			return err
		}
		return s.result(changed.JSON200, func() { s.showDiscovery(changed.JSON200) })
	})
	command.Flags().StringVar(&every, "every", "1h", "how often, such as 15m or 1d; or never")
	return command
}

func (s *session) showDiscovery(item *api.Item) {
	if item.DiscoverInterval == "never" {
		s.say(unstyled, "No schedule looks for new versions of %s.", item.Name)
	} else if item.DiscoverInterval != "" {
		s.say(unstyled, "New versions of %s are looked for every %s.", item.Name, item.DiscoverInterval)
	}
	if item.DiscoverError != "" {
		s.say(notable, "The last search met this: %s", item.DiscoverError)
	}
}
