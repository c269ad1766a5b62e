package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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
	passFreeze   string
	dependencies map[string]string
}

func (f *runFlags) register(command *cobra.Command, versionHelp string) {
	f.registerInputs(command)
	flags := command.Flags()
	if versionHelp != "" {
		flags.StringVar(&f.version, "version", "", versionHelp)
	}
	f.registerDebug(command)
	flags.StringVar(&f.key, "idempotency-key", "", "makes it safe to send this request again")
	flags.BoolVar(&f.noWait, "no-wait", false, "return once the request is accepted")
	if !strings.HasPrefix(command.Use, "order") {
		flags.StringVar(&f.passFreeze, "pass-freeze", "", "run though the workspace is frozen, for this `reason`; for admins")
	}
	flags.BoolVar(&f.preview, "preview", false, "only show the plan, which cannot be applied")
}

func (f *runFlags) registerInputs(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.sets, "set", nil, setHelp)
	command.Flags().StringArrayVar(&f.varFiles, "var-file", nil, "a .tfvars, .json or .yaml file of inputs; later files and --set beat it")
}

func (f *runFlags) registerDebug(command *cobra.Command) {
	command.Flags().BoolVar(&f.debug, "debug", false, "keep the engine's debug log, for \"run log --debug\"; for admins")
}

func (f *runFlags) registerDependencies(command *cobra.Command) {
	pairFlag(command, &f.dependencies, "dependency", "the stack for one of the item's dependencies, as `NAME=WORKSPACE/STACK`")
}

func (f *runFlags) registerUnset(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.unset, "unset", nil, "take this `input` away from the stack, so that it has its default again; an upgrade needs that for each one that it drops")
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
		orUpdate     bool
		stateFile    string
	)
	command := s.command("order ITEM --workspace W", "Order an item as a new stack, and follow its run", 1, func(ctx context.Context, args []string) (err error) {
		order.Item, order.Version, order.Imports = args[0], flags.version, flags.imports
		order.Dependencies = flags.dependencies
		order.Debug = flags.debug
		if orUpdate {
			if isUpdated, err := s.updateIfOrdered(ctx, order, flags); isUpdated || err != nil {
				return err
			}
		}
		version := order.Version
		if version == "" && len(flags.sets)+len(flags.varFiles) > 0 {
			version = s.pinnedVersion(ctx, order.Workspace, order.Item)
		}
		if order.Inputs, err = s.inputs(ctx, order.Item, version, flags); err != nil {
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
		if flags.preview && stateFile == "" {
			previewed, err := s.PreviewOrderWithResponse(ctx, nil, order)
			if err != nil {
				return err
			}
			return s.await(ctx, *previewed.JSON202, flags.noWait)
		}
		stack, err := s.place(ctx, order, stateFile, flags)
		if err != nil {
			return err
		}
		if flags.preview {
			return s.await(ctx, stack.Run, flags.noWait)
		}
		s.say(unstyled, "Ordered %s (%s) into %s, as run %s.", stack.Name, stack.ID, stack.Workspace, stack.Run.ID)
		s.noteAvailability(ctx, stack.Item, stack.Version)
		s.noteOutranked(stack.Run)
		if stack.ExpiresAt != nil {
			s.say(notable, "It expires at %s, and is then destroyed.", when(*stack.ExpiresAt))
		}
		return s.awaitStack(ctx, stack, flags.noWait)
	})
	flags.register(command, "the item's version (default: the workspace's pinned one, or the latest)")
	command.Flags().StringVarP(&order.Workspace, "workspace", "w", "", "the workspace to order into")
	command.Flags().StringVar(&order.Name, "name", "", "the stack's name (default: as the manifest says, or made up)")
	command.Flags().StringVar(&order.Owner, "owner", "", "user:NAME, group:NAME or token:NAME (default: you)")
	pairFlag(command, (*map[string]string)(&order.Labels), "label", "a label, as `KEY=VALUE`")
	command.Flags().StringVar(&order.InputsFrom, "inputs-from", "", "start from the inputs of this earlier `run`")
	command.Flags().BoolVar(&orUpdate, "or-update", false, "if the workspace has a stack of this --name, update that instead")
	command.Flags().StringVar(&order.ExternalRef, "external-ref", "", "the order's name elsewhere, such as a ticket number")
	command.Flags().StringVar(&order.TerraformWorkspace, "terraform-workspace", "", "what the module sees as terraform.workspace (default: unique to the stack)")
	command.Flags().BoolVar(&validateOnly, "validate-only", false, "order nothing, and show each input with where it comes from")
	command.Flags().StringVar(&order.Lifetime, "lifetime", "", "destroy it after this time, such as 36h or 30d, or never (default: as the item and workspace say)")
	command.Flags().StringVar(&stateFile, "adopt-state", "", "start from this Terraform state `file`; for admins")
	command.Flags().BoolVar(&order.Shared, "shared", false, "make it the retained shared component for this item and these inputs; for admins")
	flags.registerImports(command)
	flags.registerDependencies(command)
	command.MarkFlagsMutuallyExclusive("validate-only", "preview")
	command.MarkFlagsMutuallyExclusive("validate-only", "adopt-state", "or-update")
	command.MarkFlagsMutuallyExclusive("inputs-from", "or-update")
	_ = command.MarkFlagRequired("workspace") // it was just defined
	return command
}

// updateIfOrdered gives an order's inputs, version and labels to the live stack that has its name, and reports whether there is one.
func (s *session) updateIfOrdered(ctx context.Context, order api.Order, flags runFlags) (bool, error) {
	if order.Name == "" {
		return false, errors.New("--or-update needs --name, by which it finds the stack")
	}
	found, err := s.ListStacksWithResponse(ctx, &api.ListStacksParams{Workspace: &order.Workspace, Name: &order.Name, Live: new(true)})
	if err != nil || len(found.JSON200.Items) == 0 {
		return false, err
	}
	stack := found.JSON200.Items[0]
	if stack.Item != order.Item {
		return false, fmt.Errorf("%s is a stack of %s, and not of %s", plain(stack.Name), stack.Item, order.Item)
	}
	if len(order.Labels) > 0 && !flags.preview {
		if _, err := s.EditStackWithResponse(ctx, stack.ID, nil, api.StackChange{Labels: order.Labels}); err != nil {
			return true, err
		}
	}
	run, err := s.sendRun(ctx, &stack, flags, api.NewRun{Action: api.ActionUpdate, Version: order.Version, Imports: order.Imports})
	if err != nil {
		return true, err
	}
	if flags.preview {
		return true, s.await(ctx, *run, flags.noWait)
	}
	stack.Run = *run
	return true, s.awaitStack(ctx, &stack, flags.noWait)
}

func (s *session) noteOutranked(run api.Run) {
	for _, override := range run.Overrides {
		if override.Enforced {
			s.say(notable, "The workspace enforces %s = %s, so your value is not used.", override.Name, literal(override.WorkspaceValue))
		}
	}
}

func (s *session) place(ctx context.Context, order api.Order, stateFile string, flags runFlags) (*api.Stack, error) {
	key := optional(flags.key)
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
	adopted, err := s.AdoptStateWithResponse(ctx, &api.AdoptStateParams{IdempotencyKey: key}, api.Adoption{Order: order, State: state, Preview: flags.preview})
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
