package tfprovider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

const pollInterval = 500 * time.Millisecond

// A runFailed is a run that has ended, and not as a success.
type runFailed struct{ error }

// await follows a run to its end. The provider never approves one: it says where a person can.
func (c client) await(ctx context.Context, st api.Stack, run api.Run) error {
	link := strings.TrimSuffix(st.URL, "/stacks/"+st.ID) + "/runs/" + run.ID
	for !run.Done {
		if run.Status == api.RunStatusAwaitingApproval {
			return fmt.Errorf("the %s of %s awaits approval at %s\n\n%s Have it approved, or if it is no longer wanted, cancel it. Then apply again", run.Action, st.Name, link, run.Message)
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
		found, err := c.GetRunWithResponse(ctx, run.ID)
		if err != nil {
			return err
		}
		run = *found.JSON200
	}
	if run.Status != api.RunStatusSucceeded {
		return runFailed{fmt.Errorf("the %s of %s has ended as %s: %s\n\n%s", run.Action, st.Name, run.Status, link, run.Message)}
	}
	return nil
}

// settle returns a stack once its current run has ended, so that a new run discards none that awaits approval.
func (c client) settle(ctx context.Context, id string) (api.Stack, error) {
	for {
		st, err := c.findStack(ctx, types.StringValue(id), types.StringNull(), types.StringNull())
		if err != nil || st.Run.Done {
			return st, err
		}
		err = c.await(ctx, st, st.Run)
		if _, hasEnded := errors.AsType[runFailed](err); err != nil && !hasEnded {
			return st, err
		}
	}
}

func (c client) run(ctx context.Context, st api.Stack, request api.NewRun) error {
	started, err := c.StartRunWithResponse(ctx, st.ID, nil, request)
	if err != nil {
		return err
	}
	return c.await(ctx, st, *started.JSON202)
}

// converge gives a stack exactly the configured inputs.
func (c client) converge(ctx context.Context, id string, config stack) error {
	st, err := c.settle(ctx, id)
	if err != nil {
		return err
	}
	inputs, err := c.allInputs(ctx, config, cmp.Or(config.Version.ValueString(), st.Version))
	if err != nil {
		return err
	}
	return c.run(ctx, st, api.NewRun{
		Action:       api.ActionUpdate,
		Version:      config.Version.ValueString(),
		Inputs:       inputs,
		Unset:        missingFrom(inputs, st.Inputs),
		Dependencies: textsOf(config.Dependencies),
	})
}

func (c client) move(ctx context.Context, id, workspace string) error {
	st, err := c.settle(ctx, id)
	if err != nil || st.Workspace == workspace {
		return err
	}
	moving, err := c.EditStackWithResponse(ctx, id, nil, api.StackChange{Workspace: workspace})
	if err != nil {
		return err
	}
	return c.await(ctx, st, moving.JSON200.Run)
}

func destroyStack(ctx context.Context, c client, state stack) error {
	st, err := c.settle(ctx, state.ID.ValueString())
	if err != nil {
		return err
	}
	return c.run(ctx, st, api.NewRun{Action: api.ActionDestroy})
}
