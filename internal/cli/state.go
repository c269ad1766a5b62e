package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackState() *cobra.Command {
	var number int32
	command := s.command("state STACK", "Print a stack's Terraform state, secrets included", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetStateWithResponse(ctx, args[0], &api.GetStateParams{Number: optional(number)})
		if err == nil {
			_, err = s.out.Write(found.Body)
		}
		return err
	})
	command.Flags().Int32Var(&number, "number", 0, "a state version (default: the current one)")
	return command
}

func (s *session) stackStates() *cobra.Command {
	return s.command("states STACK", "List a stack's state versions, newest first", 1, func(ctx context.Context, args []string) error {
		return list(s, "No state yet.", "NUMBER STORED RUN CURRENT LATE", func(cursor *string) ([]api.StateVersion, string, error) {
			page, err := s.ListStatesWithResponse(ctx, args[0], &api.ListStatesParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(v api.StateVersion) []string {
			return []string{strconv.Itoa(int(v.Number)), when(v.CreatedAt), v.RunID, strconv.FormatBool(v.Current), strconv.FormatBool(v.Late)}
		})
	})
}

func (s *session) stackExport() *cobra.Command {
	return s.command("export STACK FILE", "Save a stack as a tar.gz that plain Terraform runs, secrets included", 2, func(ctx context.Context, args []string) error {
		exported, err := s.ExportStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		if err := writeNew(args[1], exported.Body); err != nil {
			return err
		}
		s.say(unstyled, "Saved %s. Apply it only once the stack is abandoned, or two states will manage one set of resources.", args[1])
		return nil
	})
}

func (s *session) stackRollback() *cobra.Command {
	return s.command("rollback STACK NUMBER", "Make an earlier state version the current one; it touches no resource", 2, func(ctx context.Context, args []string) error {
		number, err := strconv.ParseInt(args[1], 10, 32)
		if err != nil {
			return fmt.Errorf("%q is not a state version number: `stackyard stack states` lists them", args[1])
		}
		if err := s.confirm("Roll the state back? The stack loses track of what it has made since."); err != nil {
			return err
		}
		done, err := s.RollBackStateWithResponse(ctx, args[0], api.Rollback{Number: int32(number)})
		if err != nil {
			return err
		}
		return s.showRepair(done.JSON200)
	})
}

func (s *session) stackAbandon() *cobra.Command {
	return s.command("abandon STACK", "End a stack that cannot be destroyed, and list what it leaves behind", 1, func(ctx context.Context, args []string) error {
		if err := s.confirm("Abandon the stack? Its resources go on existing, and nothing manages them."); err != nil {
			return err
		}
		done, err := s.AbandonStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.showRepair(done.JSON200)
	})
}

func (s *session) showRepair(run *api.Run) error {
	return s.result(run, func() {
		s.say(good, "%s", run.Message)
		s.showLeftovers(*run)
	})
}

func (s *session) workspaceExport() *cobra.Command {
	return s.command("export W DIR", "Save each live stack of a workspace as `stack export` would, into a new folder", 2, func(ctx context.Context, args []string) error {
		w, err := s.GetWorkspaceWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		if err := os.Mkdir(args[1], 0o700); err != nil {
			return err
		}
		settings, _ := json.MarshalIndent(w.JSON200, "", "  ") // it came from JSON
		if err := writeNew(filepath.Join(args[1], "workspace.json"), settings); err != nil {
			return err
		}
		results := api.Results{Done: []string{}, Refused: []api.Refusal{}}
		for query := (api.ListStacksParams{Workspace: &args[0], Live: new(true)}); ; {
			page, err := s.ListStacksWithResponse(ctx, &query)
			if err != nil {
				return err
			}
			for _, stack := range page.JSON200.Items {
				if err := s.exportInto(ctx, args[1], stack, &results); err != nil {
					return err
				}
			}
			if query.Cursor = optional(page.JSON200.NextCursor); query.Cursor == nil {
				return s.showResults(&results, "Stacks saved in "+args[1])
			}
		}
	})
}

var notInFileNames = regexp.MustCompile(`[^\w.-]+|^\.`)

// exportInto passes over an owned component, which is in its parent's export.
func (s *session) exportInto(ctx context.Context, dir string, stack api.Stack, results *api.Results) error {
	if stack.ParentID != "" {
		return nil
	}
	exported, err := s.ExportStackWithResponse(ctx, stack.ID)
	if problem, isRefused := errors.AsType[*api.Problem](err); isRefused {
		results.Refused = append(results.Refused, api.Refusal{ID: stack.ID, Message: problem.Detail})
		return nil
	}
	if err != nil {
		return err
	}
	results.Done = append(results.Done, stack.ID)
	return writeNew(filepath.Join(dir, notInFileNames.ReplaceAllString(stack.Name+"-"+stack.ID, "_")+".tar.gz"), exported.Body)
}
