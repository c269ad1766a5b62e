package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) webhookCommand() *cobra.Command {
	var (
		change api.WebhookChange
		grace  string
	)
	filters := func(command *cobra.Command) {
		command.Flags().StringVar((*string)(&change.Format), "format", "", "standard for programs (the default), or slack or teams for notices that people read")
		listFlag(command, &change.Events, "events", "only these, as `TYPE,FAMILY.*`; '' for all")
		command.Flags().FuncP("workspace", "w", "only events in the workspace of this `name`; '' for all", func(name string) error {
			change.Workspace = &name
			return nil
		})
	}
	create := s.command("create NAME URL", "Have events posted to a URL, and print the secret that signs them", 2, func(ctx context.Context, args []string) error {
		created, err := s.CreateWebhookWithResponse(ctx, api.NewWebhook{Name: args[0], URL: args[1], Events: change.Events, Workspace: change.Workspace, Format: change.Format})
		if err != nil {
			return err
		}
		return s.secretResult(created.JSON201, "Created the webhook "+args[0]+". Its secret", created.JSON201.Secret)
	})
	filters(create)
	update := s.command("update NAME", "Change, pause or resume a webhook", 1, func(ctx context.Context, args []string) error {
		updated, err := s.UpdateWebhookWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		return s.showWebhook(updated.JSON200)
	})
	filters(update)
	update.Flags().StringVar(&change.URL, "to", "", "the `URL` to post to")
	switchFlag(update, &change.Paused, "paused", "keep its deliveries waiting")
	rotate := s.command("rotate NAME", "Give a webhook a new secret, and print it", 1, func(ctx context.Context, args []string) error {
		rotated, err := s.RotateWebhookSecretWithResponse(ctx, args[0], &api.RotateWebhookSecretParams{Grace: optional(grace)})
		if err != nil {
			return err
		}
		return s.secretResult(rotated.JSON200, "The new secret of "+args[0], rotated.JSON200.Secret)
	})
	rotate.Flags().StringVar(&grace, "grace", "", "how long the old secret signs too (default 1d); 0 for not at all")
	remove := s.command("delete NAME", "Delete a webhook with its deliveries", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteWebhookWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the webhook %s.", args[0]) })
	})
	return Group("webhook", "Have events posted to other systems", create, s.webhookList(), update, s.webhookTest(), rotate, remove)
}

func (s *session) webhookList() *cobra.Command {
	return s.command("list", "List webhooks", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No webhooks.", "NAME URL FORMAT EVENTS WORKSPACE PAUSED", func(*string) ([]api.Webhook, string, error) {
			found, err := s.ListWebhooksWithResponse(ctx)
			if err != nil {
				return nil, "", err
			}
			return found.JSON200.Items, "", nil
		}, func(w api.Webhook) []string {
			return []string{w.Name, w.URL, string(w.Format), cmp.Or(strings.Join(w.Events, ","), "all"), cmp.Or(w.Workspace, "all"), yesOrNo(w.Paused)}
		})
	})
}

func (s *session) webhookTest() *cobra.Command {
	return s.command("test NAME", "Post a test event, and say how that went", 1, func(ctx context.Context, args []string) error {
		tested, err := s.TestWebhookWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		d := tested.JSON200
		if err := s.result(d, func() {}); err != nil || d.Status != api.DeliveryStatusDelivered {
			return cmp.Or(err, fmt.Errorf("the test was not delivered: %s", plain(lastError(*d))))
		}
		s.say(good, "Delivered %s.", d.ID)
		return nil
	})
}

func (s *session) showWebhook(w *api.Webhook) error {
	return s.result(w, func() {
		s.table([]string{"Webhook:", w.Name}, []string{"URL:", w.URL}, []string{"Format:", string(w.Format)}, []string{"Events:", cmp.Or(strings.Join(w.Events, ", "), "all")},
			[]string{"Workspace:", cmp.Or(w.Workspace, "all")}, []string{"Paused:", yesOrNo(w.Paused)})
	})
}

func (s *session) deliveryCommand() *cobra.Command {
	var receiver, status string
	deliveries := s.command("list", "List deliveries, newest first; with --json, each one's tries", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No deliveries.", "ID CREATED RECEIVER EVENT STATUS ERROR", func(cursor *string) ([]api.Delivery, string, error) {
			page, err := s.ListDeliveriesWithResponse(ctx, &api.ListDeliveriesParams{Receiver: optional(receiver), Status: optional(api.DeliveryStatus(status)), Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(d api.Delivery) []string {
			return []string{d.ID, when(d.CreatedAt), d.Receiver, d.EventType, string(d.Status), lastError(d)}
		})
	})
	deliveries.Flags().StringVar(&receiver, "receiver", "", "only to this webhook, or to servicenow or mail")
	deliveries.Flags().StringVar(&status, "status", "", "only pending, delivered or failed")
	redeliver := s.command("redeliver DELIVERY_ID", "Have a delivery tried again, with the same id", 1, func(ctx context.Context, args []string) error {
		queued, err := s.RedeliverWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(queued.JSON200, func() { s.say(unstyled, "%s will be tried again.", args[0]) })
	})
	return Group("delivery", "See and repeat what was sent to webhooks, to ServiceNow and by mail", deliveries, redeliver)
}

func lastError(d api.Delivery) string {
	if len(d.Attempts) == 0 {
		return ""
	}
	return d.Attempts[len(d.Attempts)-1].Error
}
