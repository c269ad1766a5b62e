package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) policyCommand() *cobra.Command {
	var workspace string
	set := s.command("set NAME FILE|DIR", "Upload a .rego file, or a folder of them, as a policy", 2, func(ctx context.Context, args []string) error {
		files, err := readPolicy(args[1])
		if err != nil {
			return err
		}
		saved, err := s.PutPolicyWithResponse(ctx, args[0], &api.PutPolicyParams{Workspace: optional(workspace)}, api.PolicyChange{Files: files})
		if err != nil {
			return err
		}
		return s.result(saved.JSON200, func() { s.say(good, "The policy %s judges the plans of %s.", args[0], reachOf(*saved.JSON200)) })
	})
	policies := s.command("list", "List the tenant's policies, and a workspace's; with --json, their source too", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No policies.", "NAME FOR UPDATED FILES", func(*string) ([]api.Policy, string, error) {
			found, err := s.ListPoliciesWithResponse(ctx, &api.ListPoliciesParams{Workspace: optional(workspace)})
			if err != nil {
				return nil, "", err
			}
			return found.JSON200.Items, "", nil
		}, func(p api.Policy) []string {
			return []string{p.Name, reachOf(p), when(p.UpdatedAt), strings.Join(slices.Sorted(maps.Keys(p.Files)), " ")}
		})
	})
	remove := s.command("delete NAME", "Delete a policy", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeletePolicyWithResponse(ctx, args[0], &api.DeletePolicyParams{Workspace: optional(workspace)})
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the policy %s of %s.", args[0], reachOf(*deleted.JSON200)) })
	})
	group := Group("policy", "Have Rego policies judge plans", set, s.policyTry(&workspace), policies, remove)
	scopeFlag(group.PersistentFlags(), &workspace)
	return group
}

func (s *session) policyTry(workspace *string) *cobra.Command {
	var plans int32
	command := s.command("try FILE|DIR", "Show what a policy would have said of recent plans; it stores nothing", 1, func(ctx context.Context, args []string) error {
		files, err := readPolicy(args[0])
		if err != nil {
			return err
		}
		tried, err := s.TryPolicyWithResponse(ctx, api.PolicyTrial{Files: files, Workspace: *workspace, Plans: plans})
		if err != nil {
			return err
		}
		return list(s, "There are no recent plans to try it on.", "RUN STACK ACTION RULINGS", whole(tried.JSON200.Items), func(p api.TriedPlan) []string {
			var rulings []string
			for _, ruling := range p.Rulings {
				rulings = append(rulings, string(ruling.Level)+": "+ruling.Message)
			}
			return []string{p.Run.ID, p.Run.Workspace + "/" + p.Run.StackName, actionOf(p.Run), cmp.Or(strings.Join(rulings, "; "), "passes")}
		})
	})
	command.Flags().Int32Var(&plans, "plans", 20, "how many of the latest plans, up to 100")
	return command
}

func reachOf(p api.Policy) string { return cmp.Or(p.Workspace, "the whole tenant") }

// readPolicy reads one file, or a folder's .rego files but for their tests.
func readPolicy(source string) (map[string]string, error) {
	files, source := map[string]string{}, filepath.Clean(source)
	err := filepath.WalkDir(source, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name != source && (!strings.EqualFold(filepath.Ext(name), ".rego") || strings.HasSuffix(name, "_test.rego") || entry.Name()[0] == '.') {
			return err
		}
		text, err := ReadText(name)
		within, _ := filepath.Rel(filepath.Dir(source), name) // it lies there
		files[filepath.ToSlash(within)] = string(text)
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .rego files", source)
	}
	return files, err
}
