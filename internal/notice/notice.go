// Package notice words events for people, and lays those words out for Slack, Teams and mail.
package notice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Notice is what people are told of one event. All of it is plain text.
type Notice struct {
	Title   string
	Message string
	Details []string // one a line
	Link    string
	To      []string // the subjects who get it by mail
}

// A Writer writes notices.
type Writer struct {
	DB        *store.Store
	Stacks    *stack.Service
	PublicURL string
}

// titles has the events that people are told of unasked. Each title takes what the event is about.
var titles = map[string]string{
	event.RunAwaitingApproval:     "A plan for %s awaits approval",
	event.RunApproved:             "A plan for %s is approved",
	event.RunRejected:             "A plan for %s is rejected",
	event.RunFailed:               "A run of %s has failed",
	event.RunInterrupted:          "A run of %s was interrupted",
	event.StackDrifted:            "%s has drifted",
	event.StackExpiring:           "%s will expire",
	event.StackExpired:            "%s has expired",
	event.StackExpiryHeld:         "%s has expired, but could not be destroyed yet",
	event.StackScheduleMissed:     "%s has missed a scheduled operation",
	event.RolloutAwaitingApproval: "The rollout of %s awaits approval",
	event.RolloutStopped:          "The rollout of %s has stopped",
	event.RolloutDone:             "The rollout of %s is done",
	event.BulkAwaitingApproval:    "The bulk order of %s awaits approval",
	event.BulkDone:                "The bulk order of %s is done",
}

// IsPart reports whether an event is a part of what another speaks for: a blueprint's run, a rollout or a bulk order.
func IsPart(e event.Event) bool {
	return e.Data["root_run_id"] != "" || e.Data["batch_id"] != "" || e.Data["parent_id"] != "" && e.Type == event.StackDrifted
}

// IsNews reports whether people are told of an event unasked.
func IsNews(e event.Event) bool {
	isScheduledCheck := e.Data["scheduled"] != "" && e.Data["action"] == string(lifecycle.Drift)
	isBareApproval := e.Type == event.RunApproved && e.Data["comment"] == ""
	return titles[e.Type] != "" && !IsPart(e) && e.Data["preview"] == "" && !isScheduledCheck && !isBareApproval
}

// Write words any event.
func (w *Writer) Write(ctx context.Context, tenantID string, e event.Event) (Notice, error) {
	n := Notice{Title: e.Type + ": " + subjectOf(e), Message: e.Data["message"], Link: w.PublicURL + pathOf(e)}
	if title := titles[e.Type]; title != "" {
		n.Title = fmt.Sprintf(title, subjectOf(e))
	}
	if comment := e.Data["comment"]; comment != "" {
		n.Details = append(n.Details, cmp.Or(e.OnBehalfOf, e.Actor)+" says: "+comment)
	}
	service := access.Service(tenantID)
	var err error
	switch e.Type {
	case event.RunAwaitingApproval:
		err = w.addPlan(ctx, service, e, &n)
	case event.RolloutAwaitingApproval, event.BulkAwaitingApproval:
		err = w.addPlans(ctx, service, cmp.Or(e.Data["rollout_id"], e.Data["bulk_order_id"]), &n)
	case event.RunApproved, event.RunRejected, event.RunFailed, event.RunInterrupted:
		err = w.addRun(ctx, service, e, &n)
	case event.AuditEntry:
		n.Message = fmt.Sprintf("%s: %s", cmp.Or(e.OnBehalfOf, e.Actor), e.Data["action"])
	default:
		n.To = []string{cmp.Or(e.Data["owner"], e.Data["requester"])}
	}
	if fault.Is(err, fault.NotFound) { // the run has been planned again or pruned, and the event's own words must do
		return n, nil
	}
	return n, err
}

func subjectOf(e event.Event) string {
	subject := cmp.Or(e.Data["stack_name"], e.Data["object_name"], e.Data["object"], e.Data["item"], e.Data["policy"], e.Data["webhook"])
	if subject == "" && e.Data["rollout_id"] != "" {
		subject = "outdated stacks"
	}
	if workspace := e.Data["workspace"]; workspace != "" && subject != "" {
		return subject + " in " + workspace
	}
	return cmp.Or(subject, e.Data["workspace"])
}

func pathOf(e event.Event) string {
	switch {
	case e.RunID != "":
		return "/runs/" + e.RunID
	case e.StackID != "":
		return "/stacks/" + e.StackID
	case e.Data["rollout_id"] != "":
		return "/admin/rollouts/" + e.Data["rollout_id"]
	case e.Data["bulk_order_id"] != "":
		return "/bulk-orders/" + e.Data["bulk_order_id"]
	default:
		return "/"
	}
}

// addRun addresses a notice to the stack's owner, and to whoever has asked for the run.
func (w *Writer) addRun(ctx context.Context, service access.Actor, e event.Event, n *Notice) error {
	n.To = []string{e.Data["owner"]}
	run, err := w.Stacks.GetRun(ctx, service, e.RunID)
	if err != nil {
		return err
	}
	n.To = append(n.To, cmp.Or(run.RequestedFor, run.RequestedBy))
	return nil
}

// maxLines bounds the resources that a notice lists.
const maxLines = 10

func (w *Writer) addPlan(ctx context.Context, service access.Actor, e event.Event, n *Notice) error {
	run, err := w.Stacks.GetRun(ctx, service, e.RunID)
	if err != nil {
		return err
	}
	review, digest, err := w.Stacks.Plan(ctx, service, e.RunID)
	if err != nil || digest != e.Data["plan_digest"] {
		return err
	}
	n.Details = append(n.Details, "Asked for by "+cmp.Or(run.RequestedFor, run.RequestedBy)+".", "Plan: "+review.Changes.String()+".")
	var losses []string
	for _, r := range review.Resources {
		if r.IsLost() {
			losses = append(losses, "It would "+plan.Summary([]plan.Resource{r})+".")
		}
	}
	n.Details = append(n.Details, shortened(losses)...)
	n.To = review.Groups()
	if n.To != nil {
		return nil
	}
	if run.MovesTo != "" {
		n.To, err = w.approversOfMove(ctx, service, run)
	} else {
		n.To, err = w.approvers(ctx, service, run.Workspace)
	}
	return err
}

// approversOfMove returns those who may approve in both workspaces.
func (w *Writer) approversOfMove(ctx context.Context, service access.Actor, run stack.Run) ([]string, error) {
	st, err := w.Stacks.Get(ctx, service, run.StackID)
	if err != nil {
		return nil, err
	}
	here, hereErr := w.deciders(ctx, service, st.Workspace)
	there, err := w.deciders(ctx, service, run.MovesTo)
	isNotThere := func(subject string) bool {
		return !slices.Contains(there[access.Approver], subject) && !slices.Contains(there[access.Admin], subject)
	}
	return slices.DeleteFunc(slices.Concat(here[access.Approver], here[access.Admin]), isNotThere), cmp.Or(hereErr, err)
}

func (w *Writer) addPlans(ctx context.Context, service access.Actor, batchID string, n *Notice) error {
	groups, err := w.Stacks.WaitingPlans(ctx, service, batchID)
	if err != nil {
		return err
	}
	var lines []string
	workspaces := map[string]bool{}
	for _, group := range groups {
		lines = append(lines, fmt.Sprintf("%d × %s: %s", len(group.Runs), group.Changes, strings.Join(group.Lines[:min(len(group.Lines), 3)], "; ")))
		for _, run := range group.Runs {
			workspaces[run.Workspace] = true
		}
		n.To = append(n.To, group.Approvers...)
	}
	n.Details = shortened(lines)
	for name := range workspaces {
		approvers, err := w.approvers(ctx, service, name)
		if err != nil {
			return err
		}
		n.To = append(n.To, approvers...)
	}
	return nil
}

// deciders returns a workspace's approvers and admins.
func (w *Writer) deciders(ctx context.Context, service access.Actor, workspaceName string) (map[access.Role][]string, error) {
	workspace, err := tenant.FindWorkspace(ctx, w.DB.Queries, service, access.View, workspaceName)
	if err != nil {
		return nil, err
	}
	grants, err := w.DB.ListApprovers(ctx, service.TenantID, workspace.ID)
	if err != nil {
		return nil, fmt.Errorf("list approvers: %w", err)
	}
	byRole := map[access.Role][]string{}
	for _, grant := range grants {
		byRole[access.Role(grant.Role)] = append(byRole[access.Role(grant.Role)], grant.Subject)
	}
	return byRole, nil
}

// approvers returns those who have that role in a workspace, or if mail reaches none of them, its admins.
func (w *Writer) approvers(ctx context.Context, service access.Actor, workspaceName string) ([]string, error) {
	byRole, err := w.deciders(ctx, service, workspaceName)
	if err != nil {
		return nil, err
	}
	reachable, err := tenant.Addresses(ctx, w.DB.Queries, service.TenantID, byRole[access.Approver])
	if len(reachable) == 0 {
		return byRole[access.Admin], err
	}
	return byRole[access.Approver], nil
}

func shortened(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines:maxLines], fmt.Sprintf("And %d more.", len(lines)-maxLines))
}
