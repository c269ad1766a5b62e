//go:build chaos

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// pair has a file that it shares with other stacks, and one that it competes with them for.
var pair = files{"stackyard.hcl": `
input "shared" { type = string }
input "contested" { type = string }
component "shared" {
  item    = "file"
  version = "1.0.0"
  shared  = true
  inputs  = { name = input.shared }
}
component "contested" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = input.contested, text = stack.id, note = component.shared.path }
}`}

// drivePair is drive for a lane of pairs. Their names come from a few that move on, since a claim in doubt blocks its name.
func (c *storm) drivePair(run api.Run, r *rand.Rand, more bool) api.Run {
	if run = c.approveIfItWaits(run); run.ID != "" && (!run.Done || !more) {
		return run
	}
	key, round := fmt.Sprint("pair", len(c.pairs)), len(c.pairs)/12
	in := inputs{"shared": fmt.Sprint("shared", round, r.IntN(2)), "contested": fmt.Sprint("contested", round, r.IntN(4))}.encode()
	request := api.NewRun{Action: api.ActionUpdate, Inputs: in}
	if r.IntN(2) == 0 {
		request = api.NewRun{Action: api.ActionDestroy}
	}
	eventually(c.t, "the request is accepted", func() bool {
		if run.ID == "" || run.Action == api.ActionDestroy && run.Status == api.RunStatusSucceeded {
			stack, err := c.tryOrder(api.Order{Item: "pair", Inputs: in}, key)
			run = stack.Run
			return c.isAccepted(err)
		}
		started, err := c.api.StartRunWithResponse(c.t.Context(), run.StackID, &api.StartRunParams{IdempotencyKey: &key}, request)
		if err == nil {
			run = *started.JSON202
		}
		return c.isAccepted(err)
	})
	c.pairs = append(c.pairs, run)
	return run
}

func (c *storm) checkPairs() {
	for _, run := range c.pairs {
		run = c.run(run.ID)
		outcome := string(run.Status)
		switch {
		case run.Status == api.RunStatusFailed && strings.Contains(run.Message, "belongs to the stack"):
			outcome = "refused by a claim"
		case run.Status == api.RunStatusFailed && strings.Contains(run.Message, "Could not use the shared component"):
			outcome = "stopped by an interrupted shared component"
		case !isAccountedFor(run):
			c.t.Errorf("run %s is %s: %s", run.ID, run.Status, run.Message)
		}
		c.counts["pair's run: "+outcome]++
	}
	eventually(c.t, "every run has ended", func() bool {
		return testenv.Query[int](c.t, c.database, "SELECT count(*) FROM runs WHERE finished_at IS NULL") == 0
	})

	owners := map[string]string{}
	for _, resource := range get[api.ResourceList](c.user, "/v1/resources?type=local_file&limit=1000").Items {
		equal(c.t, "the other stack with "+resource.Name, owners[resource.Name], "")
		owners[resource.Name] = resource.StackID
		if !slices.ContainsFunc(c.claims(resource.StackID), func(claim api.Claim) bool { return strings.Contains(claim.Object, resource.Name) }) {
			c.t.Errorf("%s has %s, and no claim on it", resource.StackID, resource.Name)
		}
	}
	for _, stack := range c.stacks() {
		switch {
		case stack.Item == "pair" && stack.Status == api.StackStatusReady:
			name := func(input string) string { return strings.Trim(string(stack.Inputs[input]), `"`) + ".txt" }
			equal(c.t, "the files of "+stack.ID, read(c.out, name("shared"))+read(c.out, name("contested")), "hello"+stack.ID)
		case stack.Item == "file" && stack.Status != api.StackStatusDestroyed:
			users := get[api.ComponentList](c.user, "/v1/components?component_id="+stack.ID).Items
			equal(c.t, "the component "+stack.ID+" has a user", len(users) > 0, true)
		case stack.Shared:
			c.counts["shared component: destroyed"]++
		}
	}
}
