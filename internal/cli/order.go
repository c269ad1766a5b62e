package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

// runFlags are common to the commands that start a run.
type runFlags struct {
	sets         []string
	varFiles     []string
	version      string
	key          string
	noWait       bool
	preview      bool
	imports      []api.Import
	unset        []string
	debug        bool
	dependencies map[string]string
}

func (f *runFlags) register(command *cobra.Command, versionHelp string) {
	flags := command.Flags()
	flags.StringArrayVar(&f.sets, "set", nil, setHelp)
	flags.StringArrayVar(&f.varFiles, "var-file", nil, "a .tfvars, .json or .yaml file of inputs; later files and --set beat it")
	if versionHelp != "" {
		flags.StringVar(&f.version, "version", "", versionHelp)
	}
	f.registerDebug(command)
	flags.StringVar(&f.key, "idempotency-key", "", "makes it safe to send this request again")
	flags.BoolVar(&f.noWait, "no-wait", false, "return once the request is accepted")
	flags.BoolVar(&f.preview, "preview", false, "only show the plan, which cannot be applied")
}

func (f *runFlags) registerDebug(command *cobra.Command) {
	command.Flags().BoolVar(&f.debug, "debug", false, "keep the engine's debug log, for \"run log --debug\"; for admins")
}

func (f *runFlags) registerDependencies(command *cobra.Command) {
	pairFlag(command, &f.dependencies, "dependency", "the stack for one of the item's dependencies, as `NAME=WORKSPACE/STACK`")
}

func (f *runFlags) registerUnset(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.unset, "unset", nil, "take this `input` away from the stack; an upgrade needs that for each one that it drops")
}

// importFlag is ADDRESS=ID. Either may hold a "=", the address only within a key.
var importFlag = regexp.MustCompile(`(?s)^((?:[^="]|"(?:[^"\\]|\\.)*")+)=(.*)$`)

func (f *runFlags) registerImports(command *cobra.Command) {
	command.Flags().Func("import", "bring an object that exists under a resource, as `ADDRESS=ID`; '' for none", func(text string) error {
		parts := importFlag.FindStringSubmatch(text)
		switch {
		case text == "":
			f.imports = []api.Import{}
		case parts == nil:
			return errors.New("write it as ADDRESS=ID")
		default:
			f.imports = append(f.imports, api.Import{Address: parts[1], ID: parts[2]})
		}
		return nil
	})
}

func (s *session) orderCommand() *cobra.Command {
	var (
		flags        runFlags
		order        api.Order
		validateOnly bool
		stateFile    string
	)
	command := s.command("order ITEM --workspace W", "Order an item as a new stack, and follow its run", 1, func(ctx context.Context, args []string) (err error) {
		order.Item, order.Version, order.Imports = args[0], flags.version, flags.imports
		order.Dependencies = flags.dependencies
		order.Debug = flags.debug
		if order.Inputs, err = s.inputs(ctx, order.Item, order.Version, flags); err != nil {
			return err
		}
		if err := s.askForDependencies(ctx, &order); err != nil {
			return err
		}
		if err := s.askForInputs(ctx, &order); err != nil {
			return err
		}
		if validateOnly {
			return s.validate(ctx, order)
		}
		if flags.preview {
			previewed, err := s.PreviewOrderWithResponse(ctx, nil, order)
			if err != nil {
				return err
			}
			return s.await(ctx, *previewed.JSON202, flags.noWait)
		}
		stack, err := s.place(ctx, order, stateFile, optional(flags.key))
		if err != nil {
			return err
		}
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
	flags.register(command, "the item's version (default: the latest)")
	command.Flags().StringVarP(&order.Workspace, "workspace", "w", "", "the workspace to order into")
	command.Flags().StringVar(&order.Name, "name", "", "the stack's name (default: made up)")
	command.Flags().StringVar(&order.ExternalRef, "external-ref", "", "the order's name elsewhere, such as a ticket number")
	command.Flags().StringVar(&order.TerraformWorkspace, "terraform-workspace", "", "what the module sees as terraform.workspace (default: unique to the stack)")
	command.Flags().BoolVar(&validateOnly, "validate-only", false, "order nothing, and show each input with where it comes from")
	command.Flags().StringVar(&order.Lifetime, "lifetime", "", "destroy it after this time, such as 36h or 30d, or never (default: as the item and workspace say)")
	command.Flags().StringVar(&stateFile, "adopt-state", "", "start from this Terraform state `file`; for admins")
	command.Flags().BoolVar(&order.Shared, "shared", false, "make it the retained shared component for this item and these inputs; for admins")
	flags.registerImports(command)
	flags.registerDependencies(command)
	command.MarkFlagsMutuallyExclusive("validate-only", "preview", "adopt-state")
	_ = command.MarkFlagRequired("workspace") // it was just defined
	return command
}

func (s *session) place(ctx context.Context, order api.Order, stateFile string, key *string) (*api.Stack, error) {
	if stateFile == "" {
		ordered, err := s.OrderStackWithResponse(ctx, &api.OrderStackParams{IdempotencyKey: key}, order)
		if err != nil {
			return nil, err
		}
		return ordered.JSON202, nil
	}
	state, err := ReadText(stateFile)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(state, &struct{}{}); err != nil {
		return nil, fmt.Errorf("%s is no state file, since it is not one JSON object: save the output of `terraform state pull`", stateFile)
	}
	adopted, err := s.AdoptStateWithResponse(ctx, &api.AdoptStateParams{IdempotencyKey: key}, api.Adoption{Order: order, State: state})
	if err != nil {
		return nil, err
	}
	return adopted.JSON202, nil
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
