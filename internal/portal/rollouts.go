package portal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/rollout"
)

func (s *Server) rolloutsPage(v *visit) (view, error) {
	list, listErr := s.Rollouts.List(v.Context(), v.actor, v.page())
	items, itemsErr := s.Catalog.List(v.Context(), v.actor, "", "", everything)
	scopes, err := s.scopes(v)
	var names []string
	for _, item := range items.Items {
		names = append(names, item.Name)
	}
	return rolloutsView(v, list, names, scopes), cmp.Or(listErr, itemsErr, err)
}

func (s *Server) createRollout(v *visit) (string, error) {
	request := rollout.Request{Item: v.text("item"), Version: v.text("version"), Outdated: v.checked("outdated"), Wait: v.text("wait")}
	request.Workspaces = slices.Concat(v.names("workspace"), v.names("workspaces"))
	request.Change.Unset = v.names("unset")
	if v.text("inputs") != "" && json.Unmarshal([]byte(v.text("inputs")), &request.Change.Inputs) != nil {
		wrong := fault.Fields{{Path: "inputs", Message: `must be a JSON object, such as {"size": "large"}`}}
		return "", wrong.Err()
	}
	r, err := s.Rollouts.Create(v.Context(), v.actor, request)
	return rolloutPath(r.ID), err
}

func rolloutTitle(r rollout.Rollout) string {
	if r.Outdated {
		return strings.TrimSuffix("Outdated stacks of "+r.Item, " of ")
	}
	return "Upgrade to " + r.Item + " " + r.Version
}

func rolloutStatus(r rollout.Rollout) string {
	switch {
	case r.Status == rollout.Done && r.Outcomes["failed"] > 0:
		return "done_with_failures"
	case r.Status == rollout.Running && r.Runs[string(lifecycle.AwaitingApproval)] > 0:
		return string(lifecycle.AwaitingApproval)
	default:
		return string(r.Status)
	}
}

func rolloutPath(id string) string { return "/admin/rollouts/" + id }

func (s *Server) rolloutPage(v *visit) (view, error) {
	r, getErr := s.Rollouts.Get(v.Context(), v.actor, v.param("id"))
	members, err := s.Rollouts.Members(v.Context(), v.actor, v.param("id"), v.page())
	return rolloutView(v, r, members), cmp.Or(getErr, err)
}

func (s *Server) startRollout(v *visit) (string, error) {
	var faults fault.Fields
	size := cmp.Or(v.number("batch_size", 1000, &faults), new(int32(0)))
	if faults != nil {
		return "", faults.Err()
	}
	r, err := s.Rollouts.Start(v.Context(), v.actor, v.param("id"), rollout.Pace{BatchSize: *size, IncludeDestructive: v.checked("include_destructive"), RetryFailed: v.checked("retry_failed")})
	return rolloutPath(r.ID), err
}

func (s *Server) stopRollout(v *visit) (string, error) {
	r, err := s.Rollouts.Stop(v.Context(), v.actor, v.param("id"))
	return rolloutPath(r.ID), err
}
