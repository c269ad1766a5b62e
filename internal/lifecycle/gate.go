package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/plan"
)

// A Gate has all that decides whether a run's plan needs approval.
type Gate struct {
	Workspace Workspace
	Stack     *Stack
	Run       *Run

	// HasProtectedUser is set if a protected stack has this one as a component, at any depth.
	HasProtectedUser bool
}

// WhyWait says why a plan needs approval, or returns "". The review's addresses must be masked.
func (g Gate) WhyWait(review plan.Review) string {
	if g.Run.Action.Traits().OnlyReads {
		return ""
	}
	var fromRoot plan.Review
	fromRoot.Include(g.Run.Path, review)
	return cmp.Or(g.whyWaitUnderAnyRule(fromRoot), g.whyWaitForLosses(fromRoot), g.whyWaitOtherwise(fromRoot))
}

func (g Gate) whyWaitUnderAnyRule(review plan.Review) string {
	if len(review.Redirects) > 0 {
		return "The plan waits for approval, because " + review.Redirects[0] +
			". Unless that is the same place under another name, the stack loses track of what it has made."
	}
	for _, r := range review.Resources {
		if !r.Action.IsKnown() {
			return "The plan would " + plan.Summary([]plan.Resource{r}) + ", so it waits for approval."
		}
	}
	for _, r := range review.Resources {
		if harm := harmOfImport(r); harm != "" {
			return "This import would " + harm + ", so it waits for approval; to keep the object as it is, import it with inputs that match it."
		}
	}
	if moved := g.Run.Options.Relocation; moved != nil && changesAnything(review) {
		what := cmp.Or(review.Losses(), plan.Summary(review.Resources), "change its outputs")
		return "With the settings of " + moved.To + ", the plan would " + what + ", so the move waits for approval."
	}
	if g.Stack.Adopting && review.Acts() {
		what := cmp.Or(review.Losses(), plan.Summary(review.Resources))
		return "No plan of this adopted state has been applied yet, and this one would " + what + ", so it waits for approval."
	}
	return ""
}

func harmOfImport(r plan.Resource) string {
	renames := func(a plan.Attribute) bool { return a.Name == "name" && a.Changed }
	switch {
	case !r.Imported:
		return ""
	case r.IsLost():
		return plan.Summary([]plan.Resource{r})
	case slices.ContainsFunc(r.Attributes, renames):
		return "rename " + r.Address
	default:
		return ""
	}
}

// whyWaitForLosses leaves out what was asked for: the losses of a destroy, the invocations of an order,
// and on a stack that is not protected, what an operation's publisher has declared.
func (g Gate) whyWaitForLosses(review plan.Review) string {
	isProtected := g.Stack.ProtectedBy != "" || g.HasProtectedUser
	asked := cmp.Or(g.Run.Options.RootAction, g.Run.Action)
	isOrder := asked == Create && g.Run.Action == Create
	if options := g.Run.Options; options.Operation != "" && !isProtected {
		review = review.Without(options.Replace, options.Invoke)
	}
	switch {
	case g.Workspace.Approval == ApproveNever && !isProtected, asked == Destroy:
		return ""
	case review.Changes.Loses():
		return "This update would " + review.Losses() + ", so it waits for approval; to keep what exists, order a new stack instead."
	case review.Changes.Invoke > 0 && !isOrder:
		return "This update would " + review.Losses() + ", so it waits for approval."
	default:
		return ""
	}
}

func (g Gate) whyWaitOtherwise(review plan.Review) string {
	rule := g.Workspace.Approval
	options := g.Run.Options
	takesOver := len(options.Imports) > 0 && review.Changes.Import > 0
	switch {
	case review.Ruled(plan.Approve) != "":
		return "The plan waits for approval, because of the policy " + review.Ruled(plan.Approve) + "."
	case takesOver && !options.ByApprover && rule != ApproveNever:
		return "The plan imports an existing object, and its requester is not an approver, so it waits for approval."
	case options.Relocation != nil && options.Relocation.NeedsApproval:
		return "The move waits for approval, as every plan in " + options.Relocation.From + " does."
	case rule == ApproveAlways && !g.isPreapproved() && !g.isIdle(review):
		return "The plan waits for approval, as every plan in this workspace does."
	default:
		return ""
	}
}

func changesAnything(review plan.Review) bool { return review.Acts() || len(review.Outputs) > 0 }

// isIdle reports whether a plan leaves nothing to approve. To make, end or move a stack is a change in itself.
func (g Gate) isIdle(review plan.Review) bool {
	switch {
	case g.Run.Place != Root:
		return !review.Acts()
	case g.Run.Action == Create, g.Run.Action.Traits().EndsStack, g.Run.Options.Relocation != nil:
		return false
	case g.Run.Action == Refresh:
		return !changesAnything(review) && len(review.Drift) == 0
	default:
		return !changesAnything(review)
	}
}

// isPreapproved reports whether someone has approved the request. They saw no plan, so that meets only the rule "always".
func (g Gate) isPreapproved() bool {
	if g.Run.PreapprovedBy == "" || g.Workspace.ApprovalsRequired > 1 {
		return false
	}
	isOwnRequest := strings.EqualFold(g.Run.PreapprovedBy, g.Run.RequestedFor)
	return !g.Workspace.SeparateApprover || !isOwnRequest
}
