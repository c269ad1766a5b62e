package portal

import (
	"strings"

	"github.com/stackyard/stackyard/internal/stack"
)

func (s *Server) approvalsPage(v *visit) (view, error) {
	waiting, err := s.Stacks.List(v.Context(), v.actor, stack.Filter{AwaitingApproval: true}, v.page())
	return approvalsView(v, waiting), err
}

// batchPath returns the page of a rollout or of a bulk order.
func batchPath(id string) string {
	if strings.HasPrefix(id, "blk_") {
		return "/bulk-orders/" + id
	}
	return rolloutPath(id)
}

// batchPage is not live: what the person approves is what they have read.
func (s *Server) batchPage(v *visit) (view, error) {
	groups, err := s.Stacks.WaitingPlans(v.Context(), v.actor, v.param("id"))
	return batchView(v, groups), err
}

func (s *Server) approveBatch(v *visit) (string, error) {
	var plans []stack.ShownPlan
	for _, group := range v.PostForm["plans"] {
		for shown := range strings.FieldsSeq(group) {
			runID, digest, _ := strings.Cut(shown, ":")
			plans = append(plans, stack.ShownPlan{RunID: runID, Digest: digest})
		}
	}
	results, err := s.Stacks.ApproveAll(v.Context(), v.actor, plans, v.text("comment"))
	if err == nil && len(results.Refused) == 0 && len(plans) > 0 {
		return batchPath(v.param("id")), nil
	}
	v.results = &results
	return "", err
}

// shownPlans names exactly the plans of a group, as approveBatch reads them.
func shownPlans(group stack.PlanGroup) string {
	var plans []string
	for _, run := range group.Runs {
		plans = append(plans, run.ID+":"+run.PlanDigest)
	}
	return strings.Join(plans, " ")
}
