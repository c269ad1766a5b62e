package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) serviceNowCommand() *cobra.Command {
	show := s.command("show", "Show the instance", 0, func(ctx context.Context, _ []string) error {
		found, err := s.GetServiceNowWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.showInstance(found.JSON200)
	})
	disconnect := s.command("disconnect", "Stop writing to the instance", 0, func(ctx context.Context, _ []string) error {
		deleted, err := s.DisconnectServiceNowWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Nothing more is written to %s.", deleted.JSON200.URL) })
	})
	return Group("servicenow", "Take orders from ServiceNow, and write back to its tickets", s.serviceNowConnect(), s.serviceNowInstall(), s.serviceNowOffer(), s.serviceNowForms(), s.serviceNowCheck(), show, disconnect)
}

func (s *session) serviceNowConnect() *cobra.Command {
	var in api.ServiceNowInstance
	command := s.command("connect INSTANCE_URL", "Set the instance that tickets' progress is written to", 1, func(ctx context.Context, args []string) error {
		in.URL = args[0]
		connected, err := s.ConnectServiceNowWithResponse(ctx, in)
		if err != nil {
			return err
		}
		return s.showInstance(connected.JSON200)
	})
	command.Flags().StringVar(&in.Credentials.Username, "username", "", "the user that writes to tickets")
	fileFlag(command, &in.Credentials.Password, "password-file", "a `file` with that user's password")
	command.Flags().StringVar(&in.Credentials.ClientID, "client-id", "", "an OAuth client, in place of Basic")
	fileFlag(command, &in.Credentials.ClientSecret, "client-secret-file", "a `file` with that client's secret")
	command.Flags().StringToStringVar(&in.States, "state", nil, "a ticket's state at a stage, as `STAGE=NUMBER`; with no number it is left alone")
	return command
}

func adminFlags(command *cobra.Command, admin *api.ServiceNowCredentials) {
	command.Flags().StringVar(&admin.Username, "admin", "", "a `user` who may configure the instance; used once, and not stored")
	fileFlag(command, &admin.Password, "admin-password-file", "a `file` with that user's password")
}

func updateSetFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "update-set", "", "write an update set to this `file`, and nothing to the instance; needs no admin")
	command.MarkFlagsMutuallyExclusive("update-set", "admin")
}

// showRecords saves an update set, if one was asked for, and says what is left to do.
func (s *session) showRecords(result any, file, updateSet string, notes []string, show func()) error {
	if file != "" {
		if err := os.WriteFile(file, []byte(updateSet), 0o600); err != nil {
			return err
		}
		notes = append([]string{"Import " + file + " under Retrieved Update Sets, then preview and commit it."}, notes...)
	}
	return s.result(result, func() {
		show()
		for _, note := range notes {
			s.say(unstyled, "%s", note)
		}
	})
}

func (s *session) serviceNowInstall() *cobra.Command {
	var request api.ServiceNowInstallation
	var file string
	command := s.command("install", "Put Stackyard's scripts on the instance, and mend its forms", 0, func(ctx context.Context, _ []string) error {
		request.UpdateSet = file != ""
		installed, err := s.InstallServiceNowScriptsWithResponse(ctx, request)
		if err != nil {
			return err
		}
		done := installed.JSON200
		return s.showRecords(done, file, done.UpdateSet, done.Notes, func() { s.say(good, "Written:\n  %s", strings.Join(done.Items, "\n  ")) })
	})
	fileFlag(command, &request.Token, "token-file", "a `file` with the Stackyard token for the scripts (default: the one that they have)")
	command.Flags().StringVar(&request.ServerURL, "server-url", "", "where the instance reaches Stackyard (default: its public URL)")
	adminFlags(command, &request.Admin)
	updateSetFlag(command, &file)
	return command
}

func (s *session) serviceNowForms() *cobra.Command {
	return s.command("forms", "List the offered catalog items, and say which are behind", 0, func(ctx context.Context, _ []string) error {
		listed, err := s.ListServiceNowFormsWithResponse(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"NAME", "VERSION", "URL"}}
		for _, f := range listed.JSON200.Items {
			if f.Behind {
				f.Version += " (behind: today's is " + cmp.Or(f.Latest, "none") + ")"
			}
			rows = append(rows, []string{f.Name, f.Version, f.URL})
		}
		return s.result(listed.JSON200, func() { s.table(rows...) })
	})
}

func (s *session) serviceNowCheck() *cobra.Command {
	var check api.ServiceNowCheck
	command := s.command("check", "Test the instance step by step, and name the remedy for each failure", 0, func(ctx context.Context, _ []string) error {
		checked, err := s.CheckServiceNowWithResponse(ctx, check)
		if err != nil {
			return err
		}
		steps := checked.JSON200.Items
		if err := s.result(checked.JSON200, func() { s.showSteps(steps) }); err != nil {
			return err
		}
		if slices.ContainsFunc(steps, func(step api.ServiceNowStep) bool { return step.Outcome == "failed" }) {
			return Exit(ExitFailed)
		}
		return nil
	})
	command.Flags().StringVar(&check.Ticket, "ticket", "", "the `number` of a ticket that may get a work note")
	adminFlags(command, &check.Admin)
	return command
}

func (s *session) showSteps(steps []api.ServiceNowStep) {
	for _, step := range steps {
		if step.Problem == "" {
			s.say(good, "%-8s%s", step.Outcome, step.Name)
			continue
		}
		s.say(unstyled, "%-8s%s: %s.\n        %s", step.Outcome, step.Name, step.Problem, step.Remedy)
	}
}

func (s *session) serviceNowOffer() *cobra.Command {
	var offer api.ServiceNowOffer
	var file string
	command := s.command("offer ITEM --workspace W", "Create or update a catalog item on the instance, from an item's inputs", 1, func(ctx context.Context, args []string) error {
		offer.Item = args[0]
		offer.UpdateSet = file != ""
		offered, err := s.OfferInServiceNowWithResponse(ctx, offer)
		if err != nil {
			return err
		}
		item := offered.JSON200
		return s.showRecords(item, file, item.UpdateSet, item.Notes, func() {
			s.table([]string{"Catalog item:", item.Name}, []string{"Variables:", strings.Join(item.Variables, ", ")}, []string{"Open it at:", item.URL})
		})
	})
	flags := command.Flags()
	flags.StringVarP(&offer.Workspace, "workspace", "w", "", "the workspace that it orders into")
	flags.StringVar((*string)(&offer.Action), "action", "", "what its tickets do: order (the default), update, extend or destroy")
	flags.StringVar(&offer.Operation, "operation", "", "make it the form of the item's operation with this `name`")
	flags.BoolVar(&offer.AfterApproval, "after-approval", false, "send a ticket only once a person has approved it or its request, with the approver's name")
	flags.BoolVar(&offer.WithoutApproval, "without-approval", false, "take --after-approval off a form that has it")
	command.MarkFlagsMutuallyExclusive("after-approval", "without-approval")
	flags.StringVar(&offer.Catalog, "catalog", "", "the `sys_id` of the catalog to list it in")
	flags.StringVar(&offer.Category, "category", "", "the `sys_id` of the category to list it in")
	adminFlags(command, &offer.Admin)
	updateSetFlag(command, &file)
	_ = command.MarkFlagRequired("workspace") // it was just defined
	return command
}

func (s *session) showInstance(in *api.ServiceNowInstance) error {
	return s.result(in, func() {
		rows := [][]string{{"Instance:", in.URL}, {"User:", cmp.Or(in.Credentials.Username, "none")}, {"OAuth client:", cmp.Or(in.Credentials.ClientID, "none")}}
		for _, stage := range slices.Sorted(maps.Keys(in.States)) {
			rows = append(rows, []string{"State when " + stage + ":", cmp.Or(in.States[stage], "left alone")})
		}
		s.table(rows...)
	})
}
