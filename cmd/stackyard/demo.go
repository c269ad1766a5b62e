package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/examples"
	"github.com/stackyard/stackyard/internal/cli"
)

// offlineItem needs no provider, so the demo works anywhere.
const offlineItem = "network-plan"

// A demo fills a dev server through its API. At a later start it finds everything there, and changes nothing.
type demo struct {
	url     string
	secrets *devSecrets
	sites   string
	client  *api.ClientWithResponses
}

func (d *demo) setUp(ctx context.Context, operatorToken string, hasWorkers bool) (err error) {
	if err := d.createTenant(ctx, operatorToken); err != nil {
		return err
	}
	if d.client, err = api.Connect(d.url, d.secrets.DemoToken); err != nil {
		return err
	}
	if err := cli.SaveContext("dev", cli.Context{URL: d.url, Token: d.secrets.DemoToken}); err != nil {
		fmt.Printf("The command line needs STACKYARD_URL and STACKYARD_TOKEN, because they could not be saved: %v\n", err)
	}
	if err := d.createWorkspace(ctx); err != nil {
		return err
	}
	if hasWorkers {
		if err := d.publishExamples(ctx); err != nil {
			return err
		}
		for i, env := range []string{"int", "test"} {
			if err := d.order(ctx, env, fmt.Sprintf("10.%d.0.0/16", i+1)); err != nil {
				return err
			}
		}
	}
	link, err := d.client.CreateSignInLinkWithResponse(ctx)
	if err != nil {
		return err
	}
	fmt.Printf(`
Stackyard is running. Ctrl-C stops it; its data stays.

  Portal: %[4]s
  URL:    %[1]s
  Token:  %[2]s

The portal's link signs you in once; "%[3]s portal" prints another. In another terminal, try:

  %[3]s stack list
  %[3]s order postgres-database --workspace demo --set name=shop

`, d.url, d.secrets.DemoToken, os.Args[0], link.JSON201.URL)
	return nil
}

func (d *demo) createTenant(ctx context.Context, operatorToken string) error {
	if d.secrets.DemoToken != "" {
		return nil
	}
	operator, err := api.Connect(d.url, operatorToken)
	if err != nil {
		return err
	}
	// Ctrl-C must not come between the token's making and its saving.
	created, err := operator.CreateTenantWithResponse(context.WithoutCancel(ctx), api.NewTenant{Name: "demo"})
	if err != nil {
		return err
	}
	d.secrets.DemoToken = created.JSON201.Token
	return d.secrets.save()
}

// createWorkspace points the workspace at the demo's Postgres, whose port may have changed since the last start.
func (d *demo) createWorkspace(ctx context.Context) error {
	_, err := d.client.CreateWorkspaceWithResponse(ctx, api.NewWorkspace{Name: "demo"})
	if problem, ok := errors.AsType[*api.Problem](err); err != nil && (!ok || problem.Code != "name_taken") {
		return err
	}
	_, err = d.client.UpdateWorkspaceWithResponse(ctx, "demo", api.WorkspaceChange{
		Variables: api.Values{
			"host":        {Value: text("127.0.0.1")},
			"port":        {Value: text(strconv.Itoa(d.secrets.DemoPort))},
			"sslmode":     {Value: text("disable")},
			"site_folder": {Value: text(d.sites)},
		},
		Env: api.Values{"PGUSER": {Value: text("demo")}, "PGPASSWORD": {Value: text(d.secrets.DemoPassword), Sensitive: true}},
	})
	return err
}

func (d *demo) publishExamples(ctx context.Context) error {
	entries, err := examples.Items.ReadDir(".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		p := cli.Publication{Item: entry.Name()}
		folder, err := fs.Sub(examples.Items, p.Item)
		if err == nil {
			p.Archive, err = api.Pack(folder)
		}
		if err != nil {
			return err
		}
		switch version, err := cli.Publish(ctx, d.client, p); {
		case err != nil:
			return err
		case version.Status == api.VersionStatusReady:
			fmt.Printf("Published %s %s.\n", p.Item, version.Version)
		case p.Item == offlineItem:
			return errors.New(version.Error)
		default:
			fmt.Printf("Left out %s: %s\n", p.Item, version.Error)
		}
	}
	return nil
}

func (d *demo) order(ctx context.Context, env, cidr string) error {
	name := "network-" + env
	ordered, err := d.client.OrderStackWithResponse(ctx, &api.OrderStackParams{IdempotencyKey: new("demo-" + name)},
		api.Order{Workspace: "demo", Item: offlineItem, Name: name, Inputs: api.Inputs{"env": text(env), "cidr": text(cidr)}})
	if err != nil {
		return err
	}
	stack := ordered.JSON202
	if stack.Run.Action == api.ActionCreate {
		for update, err := range d.client.Follow(ctx, stack.Run.ID, 0) {
			if err != nil {
				return err
			}
			if update.Run != nil && update.Run.Status == api.RunStatusAwaitingApproval {
				break
			}
		}
	}
	found, err := d.client.GetStackWithResponse(ctx, stack.ID)
	if err == nil {
		fmt.Printf("The stack %s (%s) in the workspace demo is %s.\n", name, stack.ID, found.JSON200.Status)
	}
	return err
}

func text(s string) json.RawMessage {
	quoted, _ := json.Marshal(s) // a string always encodes
	return quoted
}
