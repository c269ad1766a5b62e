package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

// runFlags are common to the commands that start a run.
type runFlags struct {
	sets     []string
	varFiles []string
	version  string
	key      string
	noWait   bool
}

func (f *runFlags) register(command *cobra.Command, versionHelp string) {
	flags := command.Flags()
	flags.StringArrayVar(&f.sets, "set", nil, setHelp)
	flags.StringArrayVar(&f.varFiles, "var-file", nil, "a .tfvars, .json or .yaml file of inputs; later files and --set beat it")
	flags.StringVar(&f.version, "version", "", versionHelp)
	flags.StringVar(&f.key, "idempotency-key", "", "makes it safe to send this request again")
	flags.BoolVar(&f.noWait, "no-wait", false, "return once the request is accepted")
}

func (s *session) orderCommand() *cobra.Command {
	var (
		flags        runFlags
		order        api.Order
		validateOnly bool
	)
	command := s.command("order ITEM --workspace W", "Order an item as a new stack, and follow its run", 1, func(ctx context.Context, args []string) (err error) {
		order.Item, order.Version = args[0], flags.version
		if order.Inputs, err = s.inputs(ctx, order.Item, order.Version, flags); err != nil {
			return err
		}
		if validateOnly {
			return s.validate(ctx, order)
		}
		ordered, err := s.OrderStackWithResponse(ctx, &api.OrderStackParams{IdempotencyKey: optional(flags.key)}, order)
		if err != nil {
			return err
		}
		stack := ordered.JSON202
		s.say(unstyled, "Ordered %s (%s) into %s, as run %s.", stack.Name, stack.ID, stack.Workspace, stack.Run.ID)
		s.noteAvailability(ctx, stack.Item, stack.Version)
		var outcome error
		if !flags.noWait {
			run, err := s.follow(ctx, stack.Run.ID)
			if err != nil {
				return err
			}
			outcome = s.conclude(ctx, run)
			latest, err := s.GetStackWithResponse(ctx, stack.ID)
			if err != nil {
				return err
			}
			stack = latest.JSON200
		}
		if err := s.result(stack, func() {}); err != nil {
			return err
		}
		return outcome
	})
	command.Example = "  stackyard order network-plan --workspace demo --set env=prod --set 'subnets=[\"web\",\"db\"]'"
	flags.register(command, "the item's version (default: the latest)")
	command.Flags().StringVarP(&order.Workspace, "workspace", "w", "", "the workspace to order into")
	command.Flags().StringVar(&order.Name, "name", "", "the stack's name (default: made up)")
	command.Flags().StringVar(&order.ExternalRef, "ref", "", "the order's name elsewhere, such as a ticket number")
	command.Flags().StringVar(&order.TerraformWorkspace, "terraform-workspace", "", "what the module sees as terraform.workspace (default: unique to the stack)")
	command.Flags().BoolVar(&validateOnly, "validate-only", false, "order nothing, and show each input with where it comes from")
	_ = command.MarkFlagRequired("workspace") // it was just defined
	return command
}

func (s *session) validate(ctx context.Context, order api.Order) error {
	validated, err := s.ValidateOrderWithResponse(ctx, order)
	if err != nil {
		return err
	}
	v := validated.JSON200
	s.noteAvailability(ctx, order.Item, v.Version)
	return s.result(v, func() {
		s.say(good, "The inputs are valid for %s %s. Nothing was ordered.", order.Item, v.Version)
		rows := [][]string{{"INPUT", "FROM", "VALUE"}}
		for _, name := range slices.Sorted(maps.Keys(v.Inputs)) {
			in, text := v.Inputs[name], "(sensitive)"
			if !in.Sensitive {
				text = literal(in.Value)
			}
			rows = append(rows, []string{name, string(in.Source), text})
		}
		s.table(rows...)
	})
}
