package stack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/store/db"
)

// decide releases the plans that are held, or asks for their approval, once all that can be planned is.
// So one plan that fails keeps the others from being applied, and an approver sees as much as can be shown.
func (r *round) decide(ctx context.Context) error {
	if r.planning > 0 || len(r.held) == 0 {
		return r.report(ctx)
	}
	held, waits := make([]*locked, len(r.held)), ""
	for i, h := range r.held {
		l, err := r.lock(ctx, h.stackID, h.runID)
		if err != nil {
			return err
		}
		if held[i] = l; l.run.NeedsApproval && waits == "" {
			review, _, err := r.review(ctx, l.Queries, l.run)
			if err != nil {
				return err
			}
			waits = review.Waits
		}
	}
	if waits != "" && r.applying > 0 { // a run that awaits approval has nothing at work, so that it can be superseded
		return r.report(ctx)
	}
	root := r.root
	if waits != "" {
		if root.run.ApprovedBy != "" {
			forgetPlan(&root.run, "Components that were deferred or outdated have been planned since")
		}
		if _, err := r.gather(ctx, root, &waits); err != nil {
			return err
		}
		return cmp.Or(root.startApprovalClock(ctx), root.move(ctx, AwaitingApproval, waits))
	}
	for _, l := range held {
		l.run.Released = true
		if err := l.save(ctx); err != nil {
			return err
		}
	}
	if _, err := r.gather(ctx, root, nil); err != nil {
		return err
	}
	return root.wake(ctx)
}

// report keeps the root's message up to date.
func (r *round) report(ctx context.Context) error {
	message := "Planning the components."
	switch {
	case r.applying > 0:
		message = "Applying the components."
	case r.planning == 0 && r.awaited != "":
		message = "Waiting for another run on the component " + r.awaited + "."
	}
	if message == r.root.run.Message {
		return nil
	}
	r.root.run.Message = message
	return r.root.save(ctx)
}

// readApproval finds which plans the root's approval covers: those that were shown when it was asked for, and no others.
func (r *round) readApproval(ctx context.Context) error {
	if r.root.run.ApprovedBy == "" {
		return nil
	}
	effects, err := r.effects(ctx, r.tx.Queries, r.root.run)
	r.approved = effects.Covers
	return err
}

// gather stores, as the plan of a run that coordinates, all the plans beneath it. With a reason to wait, that is the plan to approve.
// Otherwise a digest that has been approved stays, and covers what it covered.
func (r *round) gather(ctx context.Context, l *locked, waits *string) (review plan.Review, err error) {
	under, err := r.tx.ListRunsUnder(ctx, l.run.TenantID, r.root.run.ID)
	if err != nil {
		return review, fmt.Errorf("list the components' runs: %w", err)
	}
	latest, parents := map[[2]string]db.Run{}, map[string]bool{l.run.ID: true}
	for _, run := range under {
		if parents[*run.ParentID] {
			parents[run.ID] = true
			latest[[2]string{run.Path + "\x00" + strconv.FormatBool(!run.Coordinates), run.StackID}] = run
		}
	}
	p := Planned{Effects: Effects{Covers: map[string]string{}, Outputs: l.foreseen}}
	for _, key := range slices.SortedFunc(maps.Keys(latest), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		if err := r.include(ctx, &p, latest[key]); err != nil {
			return review, err
		}
	}
	r.addNotes(&p.Review, l.run.Path)

	if waits != nil {
		p.Review.Waits = *waits
	}
	if l.run.ApprovedBy == "" {
		l.run.PlanDigest = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, l.run.ID, l.run.Version, p.Effects.Covers)))
	} else {
		p.Effects.Covers = r.approved
	}
	return p.Review, r.storePlan(ctx, l, p)
}

func (r *round) include(ctx context.Context, p *Planned, run db.Run) error {
	o, err := r.options(run)
	if err != nil || run.Status == Superseded || isRetried(run, o) {
		return err
	}
	if !o.Own {
		stack, err := r.tx.GetStack(ctx, run.TenantID, run.StackID)
		if err != nil {
			return err
		}
		p.Review.Components = append(p.Review.Components, plan.Component{
			Address: run.Path, Item: stack.Item, Shared: stack.SharedKey != "", StackID: stack.ID,
			RunID: run.ID, Action: string(run.Action), Digest: run.PlanDigest, Status: componentStatus(run),
		})
	}
	if run.Coordinates || run.PlanDigest == "" {
		return nil
	}
	review, _, err := r.shownReview(ctx, r.tx.Queries, run)
	if err != nil {
		return err
	}
	secrets, err := r.secretsOf(ctx, r.tx.Queries, run.TenantID, run.ID)
	if p.Review.Include(run.Path, review); run.Preview {
		p.Review.Waits = cmp.Or(p.Review.Waits, review.Waits)
	}
	p.Effects.Covers[run.ID] = run.PlanDigest
	p.Secrets.Find(secrets.Found)
	p.Secrets.Spare(secrets.Clear)
	return err
}

func componentStatus(run db.Run) plan.ComponentStatus {
	switch {
	case !isDone(run.Status), run.Status == Succeeded && onlyReads(run):
		return plan.Planned
	case run.Status == Succeeded:
		return plan.Applied
	default:
		return plan.Failed
	}
}

// addNotes adds the components beneath a path that have no run.
func (r *round) addNotes(review *plan.Review, path string) {
	for _, note := range r.notes {
		if path == "" || note.Address == path || strings.HasPrefix(note.Address, path+".") {
			review.Components = append(review.Components, note)
		}
	}
	slices.SortStableFunc(review.Components, func(a, b plan.Component) int { return strings.Compare(a.Address, b.Address) })
}
