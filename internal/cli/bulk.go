package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) bulkCommand() *cobra.Command {
	var (
		workspace, version, key, sheet string
		ignore                         []string
		dryRun, noWait, update         bool
	)
	order := s.command("order ITEM FILE --workspace W", "Order a stack for each new row of a CSV or .xlsx file", 2, func(ctx context.Context, args []string) error {
		file, err := os.ReadFile(args[1])
		if err != nil {
			return err
		}
		params := api.OrderInBulkParams{Workspace: workspace, Item: args[0], Version: optional(version), Key: optional(key), Sheet: optional(sheet), DryRun: optional(dryRun)}
		params.Ignore = optionalList(ignore)
		params.Update = optional(update)
		if (key == "" || update) && !dryRun {
			params.Key, err = s.previewSheet(ctx, params, file)
			if err != nil {
				return err
			}
		}
		ordered, err := s.OrderInBulkWithBodyWithResponse(ctx, &params, fileType, bytes.NewReader(file))
		if err != nil {
			return err
		}
		return s.followBulk(ctx, ordered.JSON202, !noWait)
	})
	flags := order.Flags()
	flags.StringVarP(&workspace, "workspace", "w", "", "the workspace to order into")
	flags.StringVar(&version, "version", "", "the item's version (default: the workspace's pinned one, or the latest)")
	flags.StringVar(&key, "key", "", "the `heading` of the column that tells rows apart (default: as last time, or else the first)")
	flags.StringVar(&sheet, "sheet", "", "the workbook's sheet (default: the one with the names of inputs)")
	flags.StringSliceVar(&ignore, "ignore", nil, "headings of columns that are no inputs")
	flags.BoolVar(&update, "update", false, "also update the stacks whose rows have changed, and try failed ones again, after a preview")
	flags.BoolVar(&dryRun, "dry-run", false, "check and report, and order nothing")
	flags.BoolVar(&noWait, "no-wait", false, "return once the rows are accepted")
	_ = order.MarkFlagRequired("workspace") // it was just defined

	show := s.command("show BULK_ID", "Show how far a bulk order has come", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetBulkOrderWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.followBulk(ctx, found.JSON200, false)
	})
	return Group("bulk", "Order many stacks from a spreadsheet", s.confirming(order), s.batchApprove("BULK_ID"), s.bulkSheet(), show)
}

const fileType = "application/octet-stream"

// previewSheet has the server choose the key in a dry run, and says which it is before anything is ordered. It has updates confirmed.
func (s *session) previewSheet(ctx context.Context, params api.OrderInBulkParams, file []byte) (*string, error) {
	params.DryRun = new(true)
	checked, err := s.OrderInBulkWithBodyWithResponse(ctx, &params, fileType, bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	b := checked.JSON202
	s.say(unstyled, "The key is the column %s, so the first stack is named %s-%s. For another, give --key.", b.Key, b.Item, b.Rows[0].Key)
	if params.Update == nil {
		return &b.Key, nil
	}
	updates := slices.DeleteFunc(b.Rows, func(row api.BulkRow) bool {
		return row.Outcome != api.RowOutcomeChanged && row.StackStatus != api.StackStatusFailed
	})
	for _, row := range updates {
		s.say(notable, "Row %d, %s: %s", row.Row, row.Key, cmp.Or(valuesOf(row), strings.Join(row.Changed, ", "), "is tried again"))
	}
	if len(updates) == 0 {
		return &b.Key, nil
	}
	return &b.Key, s.confirm("Update these %d stacks?", len(updates))
}

func valuesOf(row api.BulkRow) string {
	var values []string
	for _, change := range row.Values {
		values = append(values, describeChange(change))
	}
	return strings.Join(values, "; ")
}

// atWork are the statuses of a run that goes on without a person.
var atWork = []api.RunStatus{api.RunStatusQueued, api.RunStatusPlanning, api.RunStatusApplying, api.RunStatusWaiting}

func (s *session) bulkSheet() *cobra.Command {
	var version string
	command := s.command("sheet ITEM FILE", "Save an empty .xlsx sheet with the item's inputs, to fill in", 2, func(ctx context.Context, args []string) error {
		item, err := s.GetItemWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		found, err := s.GetEmptySheetWithResponse(ctx, args[0], cmp.Or(version, item.JSON200.LatestVersion, item.JSON200.Versions[0].Version))
		if err != nil {
			return err
		}
		if err := writeNew(args[1], found.Body); err != nil {
			return err
		}
		s.say(unstyled, "Saved %s.", args[1])
		return nil
	})
	command.Flags().StringVar(&version, "version", "", "the item's version (default: the workspace's pinned one, or the latest)")
	return command
}

// followBulk prints the rows; with wait, once each new one's run is done or awaits approval.
func (s *session) followBulk(ctx context.Context, b *api.BulkOrder, wait bool) error {
	outcomes := map[string]int{}
	for _, row := range b.Rows {
		outcomes[string(row.Outcome)]++
	}
	s.say(unstyled, "%s of %s %s, by the column %s: %s.", cmp.Or(b.ID, "A dry run"), b.Item, b.Version, b.Key, counted(outcomes))
	s.warn(b.Notes)
	awaiting := func() int { return b.Progress[string(api.RunStatusAwaitingApproval)] }
	isAtWork := func(row api.BulkRow) bool { return slices.Contains(atWork, row.Status) }
	for said := ""; wait && slices.ContainsFunc(b.Rows, isAtWork); {
		if progress := counted(b.Progress); progress != said {
			s.say(faint, "%s", progress)
			said = progress
		}
		time.Sleep(max(250*time.Millisecond, time.Duration(len(b.Rows))*time.Millisecond))
		found, err := s.GetBulkOrderWithResponse(ctx, b.ID)
		if err != nil {
			return s.lose(b.ID, err)
		}
		b = found.JSON200
	}
	err := s.result(b, func() {
		rows := [][]string{{"ROW", "KEY", "OUTCOME", "STACK", "RUN", "NOTE"}}
		for _, row := range b.Rows {
			if row.Changed != nil && row.RunID == "" {
				row.Message = "Not applied; it differs in " + strings.Join(row.Changed, ", ") + ". To apply that, give --update."
			}
			if row.Values != nil {
				row.Message = strings.TrimSpace(row.Message + " " + valuesOf(row))
			}
			if isBroken(row) {
				row.Message = strings.TrimSpace(fmt.Sprintf("%s Its stack is %s; retry it with: stackyard stack update %s", row.Message, row.StackStatus, row.StackID))
			}
			rows = append(rows, []string{strconv.Itoa(row.Row), row.Key, string(row.Outcome), row.StackID, string(row.Status), row.Message})
		}
		s.table(rows...)
	})
	unfinished := -b.Progress[string(api.RunStatusSucceeded)]
	for _, count := range b.Progress {
		unfinished += count
	}
	if awaiting() > 0 {
		s.say(unstyled, "  stackyard bulk approve %s", b.ID)
	}
	switch {
	case err != nil || !wait || b.ID == "":
		return err
	case slices.ContainsFunc(b.Rows, isBroken):
		return Exit(ExitFailed)
	case unfinished == 0:
		return nil
	case unfinished == awaiting():
		return Exit(ExitAwaitingApproval)
	default:
		return Exit(ExitFailed)
	}
}

func isBroken(row api.BulkRow) bool {
	return row.RunID == "" && (row.StackStatus == api.StackStatusFailed || row.StackStatus == api.StackStatusInterrupted)
}

// counted reads as "2 new, 1 unchanged".
func counted(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], strings.ReplaceAll(name, "_", " ")))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing yet")
}
