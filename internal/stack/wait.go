package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A gate has all that decides whether a plan needs approval.
type gate struct {
	workspace db.Workspace
	run       db.Run
	options   options
	adopting  bool
	protected bool // the stack is, or one that has it as a component
}

// whyWait says why the run's plan needs approval as things stand now, or returns "".
func (s *Service) whyWait(ctx context.Context, l *locked, review plan.Review, mask seal.Mask) (string, error) {
	w, err := l.workspace(ctx)
	if err != nil {
		return "", err
	}
	g := gate{workspace: *w, run: l.run, adopting: l.stack.Adopting}
	if g.options, err = s.options(l.run); err != nil {
		return "", err
	}
	if g.protected, err = l.isProtected(ctx); err != nil {
		return "", err
	}
	var fromRoot plan.Review
	fromRoot.Include(l.run.Path, review.Masked(mask))
	return g.whyWait(fromRoot), nil
}

// isProtected reports whether the stack is protected, or any stack that has it as a component.
func (l *locked) isProtected(ctx context.Context) (bool, error) {
	if l.stack.ProtectedBy != "" {
		return true, nil
	}
	if !l.stack.Component {
		return false, nil
	}
	protected, err := l.HasProtectedUser(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return false, fmt.Errorf("look for protected users: %w", err)
	}
	return protected, nil
}

// whyWait takes a review whose addresses are masked.
func (g gate) whyWait(review plan.Review) string {
	rule := g.workspace.Approval
	upset := slices.IndexFunc(review.Resources, upsetsImport)
	unknown := slices.IndexFunc(review.Resources, func(r plan.Resource) bool { return !r.Action.IsKnown() })
	switch {
	case g.run.Action == Drift:
		return ""
	case len(review.Redirects) > 0:
		return "The plan waits for approval, because " + review.Redirects[0] +
			". Unless that is the same place under another name, the stack loses track of what it has made."
	case unknown >= 0:
		return "The plan would " + plan.Summary(review.Resources[unknown:unknown+1]) + ", so it waits for approval."
	case upset >= 0:
		what := plan.Summary(review.Resources[upset : upset+1])
		if !review.Resources[upset].IsLost() {
			what = "rename " + review.Resources[upset].Address
		}
		return "This import would " + what + ", so it waits for approval; to keep the object as it is, import it with inputs that match it."
	case g.adopting && review.Acts():
		what := cmp.Or(review.Losses(), plan.Summary(review.Resources))
		return "No plan of this adopted state has been applied yet, and this one would " + what + ", so it waits for approval."
	case g.isDestructive(review.Changes) && (rule != workspace.Never || g.protected):
		if !review.Changes.Loses() {
			return "This update would " + review.Losses() + ", so it waits for approval."
		}
		return "This update would " + review.Losses() + ", so it waits for approval; to keep what exists, order a new stack instead."
	case review.Ruled(plan.Approve) != "":
		return "The plan waits for approval, because of the policy " + review.Ruled(plan.Approve) + "."
	case len(g.options.Imports) > 0 && review.Changes.Import > 0 && !g.options.ByApprover && rule != workspace.Never:
		return "The plan takes over an object that exists, and its requester is no approver, so it waits for approval."
	case rule == workspace.Always && !g.isPreapproved() && (g.run.RootID == "" || review.Acts()):
		return "The plan waits for approval, as every plan in this workspace does."
	default:
		return ""
	}
}

func upsetsImport(r plan.Resource) bool {
	renames := func(a plan.Attribute) bool { return a.Name == "name" && a.Changed }
	return r.Imported && (r.IsLost() || slices.ContainsFunc(r.Attributes, renames))
}

// isDestructive leaves out what was asked for: the losses of a destroy, and the invocations of an order.
func (g gate) isDestructive(changes plan.Changes) bool {
	asked := cmp.Or(g.options.Within, g.run.Action)
	if asked == Destroy {
		return false
	}
	isOrder := asked == Create && g.run.Action == Create
	return changes.Loses() || changes.Invoke > 0 && !isOrder
}

// isPreapproved reports whether someone has approved the request. They saw no plan, so that meets only the rule "always".
func (g gate) isPreapproved() bool {
	ownRequest := strings.EqualFold(g.run.PreapprovedBy, g.run.RequestedFor)
	return g.run.PreapprovedBy != "" && (!g.workspace.SeparateApprover || !ownRequest)
}
