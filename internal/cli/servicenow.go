package cli

import (
	"cmp"
	"context"
	"maps"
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
	return Group("servicenow", "Take orders from ServiceNow, and write back to its tickets", s.serviceNowConnect(), s.serviceNowInstall(), s.serviceNowOffer(), show, disconnect)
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

func (s *session) serviceNowInstall() *cobra.Command {
	var request api.ServiceNowInstallation
	command := s.command("install --token-file FILE", "Put Stackyard's scripts and properties on the instance", 0, func(ctx context.Context, _ []string) error {
		installed, err := s.InstallServiceNowScriptsWithResponse(ctx, request)
		if err != nil {
			return err
		}
		return s.result(installed.JSON200, func() { s.say(good, "Written to the instance:\n  %s", strings.Join(installed.JSON200.Items, "\n  ")) })
	})
	fileFlag(command, &request.Token, "token-file", "a `file` with the Stackyard token for the scripts")
	command.Flags().StringVar(&request.ServerURL, "server-url", "", "where the instance reaches Stackyard (default: its public URL)")
	adminFlags(command, &request.Admin)
	_ = command.MarkFlagRequired("token-file") // it was just defined
	return command
}

func (s *session) serviceNowOffer() *cobra.Command {
	var offer api.ServiceNowOffer
	command := s.command("offer ITEM --workspace W", "Create or update a catalog item on the instance, from an item's inputs", 1, func(ctx context.Context, args []string) error {
		offer.Item = args[0]
		offered, err := s.OfferInServiceNowWithResponse(ctx, offer)
		if err != nil {
			return err
		}
		item := offered.JSON200
		return s.result(item, func() {
			s.table([]string{"Catalog item:", item.Name}, []string{"Variables:", strings.Join(item.Variables, ", ")}, []string{"Open it at:", item.URL})
		})
	})
	flags := command.Flags()
	flags.StringVarP(&offer.Workspace, "workspace", "w", "", "the workspace that it orders into")
	flags.StringVar((*string)(&offer.Action), "action", "", "what its tickets do: order (the default), update, extend or destroy")
	flags.StringVar(&offer.Operation, "operation", "", "make it the form of the item's operation with this `name`")
	flags.BoolVar(&offer.AfterApproval, "after-approval", false, "send a ticket only once ServiceNow has approved it, with the approver's name")
	flags.StringVar(&offer.Catalog, "catalog", "", "the `sys_id` of the catalog to list it in")
	flags.StringVar(&offer.Category, "category", "", "the `sys_id` of the category to list it in")
	adminFlags(command, &offer.Admin)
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
