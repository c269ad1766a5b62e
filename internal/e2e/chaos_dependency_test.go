//go:build chaos

package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// driveNetworks is drive for a lane that orders, changes and destroys networks, and the apps that depend on them.
// All such lanes work on the same few stacks, so their requests race, and many are rightly refused.
func (c *storm) driveNetworks(run api.Run, r *rand.Rand, more bool) api.Run {
	if run = c.approveIfItWaits(run); run.ID != "" && (!run.Done || !more) {
		return run
	}
	live := func(item string) []api.Stack {
		return get[api.StackList](c.user, "/v1/stacks?live=true&item="+item).Items
	}
	networks := live("network")
	apps := live("app")
	anyOf := func(stacks []api.Stack) string { return stacks[r.IntN(len(stacks))].ID }
	update := api.NewRun{Action: api.ActionUpdate}
	destroy := api.NewRun{Action: api.ActionDestroy}

	var ordered api.Stack
	var next api.Run
	var err error
	switch choice := r.IntN(5); {
	case len(networks) < 2:
		ordered, err = c.tryOrder(api.Order{Item: "network"}, "")
		next = ordered.Run
	case len(apps) < 2:
		ordered, err = c.tryOrder(api.Order{Item: "app", Dependencies: on(anyOf(networks))}, "")
		next = ordered.Run
	case choice == 0:
		next, err = c.tryStart(anyOf(networks), destroy)
	case choice == 1:
		next, err = c.tryStart(anyOf(apps), destroy)
	case choice == 2:
		update.Dependencies = on(anyOf(networks))
		next, err = c.tryStart(anyOf(apps), update)
	default:
		update.Inputs = inputs{"vpc": fmt.Sprint("vpc-", r.IntN(3))}.encode()
		next, err = c.tryStart(anyOf(networks), update)
	}
	if problem, isRefused := errors.AsType[*api.Problem](err); isRefused && problem.Status != http.StatusInternalServerError {
		c.counts["dependency's request: "+problem.Code]++
		return run
	}
	must(c.t, err)
	c.counts["dependency's request: taken"]++
	return next
}

// checkNetworks comes when every run has ended.
func (c *storm) checkNetworks() {
	const orphans = `
		SELECT count(*) FROM dependencies d
		JOIN runs gone ON gone.stack_id = d.dependency_id AND gone.action = 'destroy'
		JOIN stacks app ON app.id = d.stack_id JOIN runs last ON last.id = app.run_id
		WHERE gone.created_at > app.created_at AND gone.status = 'succeeded' AND (app.status <> 'destroyed' OR last.finished_at > gone.finished_at)`
	equal(c.t, "apps that have outlived their networks", testenv.Query[int](c.t, c.database, orphans), 0)
	for _, app := range get[api.StackList](c.user, "/v1/stacks?live=true&item=app").Items {
		network := c.stack(app.Dependencies["network"])
		equal(c.t, "the network of "+app.ID+" is destroyed", network.Status == api.StackStatusDestroyed, false)
		if app.Status == api.StackStatusReady {
			isBehind := c.output(app.ID, "place") != c.output(network.ID, "vpc_id")+"/web"
			equal(c.t, app.ID+" is outdated", app.Outdated, isBehind)
		}
	}
}
