package coordinator

import (
	"context"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// A round is the work of one transaction on one tree.
type round struct {
	tx      *stacktx.Tx
	tree    *blueprint.Tree
	secrets map[string]record.Secrets // by run
}

// Round takes a tree's next steps, until it must wait. The caller has locked the workspace's trees.
// Once the transaction commits, a stop of any run in the tree has reached all that it is to reach.
func Round(ctx context.Context, tx *stacktx.Tx, rootID string) error {
	r := round{tx: tx.InRound(rootID), secrets: map[string]record.Secrets{}}
	root, err := r.tx.Run(ctx, tx.Actor.TenantID, rootID)
	if err != nil {
		return err
	}
	if !root.Coordinates || root.Status == lifecycle.Succeeded {
		return nil
	}
	if err := r.loadTree(ctx, root.StackID, rootID); err != nil {
		return err
	}
	return blueprint.Settle(r.tree, time.Now,
		func(what blueprint.Load) error { return r.load(ctx, what) },
		func(written blueprint.Written) error { return r.store(ctx, written) })
}

func (r *round) store(ctx context.Context, w blueprint.Written) error {
	switch {
	case w.Linked != nil:
		return r.tx.PutLink(ctx, *w.Linked)
	case w.Unlinked != nil:
		return r.tx.DeleteLink(ctx, *w.Unlinked)
	case w.Stack != nil:
		return r.tx.SaveStack(ctx, w.Stack)
	}
	stack := r.tree.Stacks[w.Run.StackID]
	if w.HasPlan {
		if err := r.storePlan(ctx, w.Run); err != nil {
			return err
		}
	}
	if w.IsNew && w.Run.Action != lifecycle.Create && !w.Run.Secondary {
		if err := start.MakeWay(ctx, r.tx, stack, w.Run.ID); err != nil {
			return err
		}
	}
	return r.tx.Save(ctx, stack, w.Run)
}

// storePlan gives the plan of a run that coordinates the secrets of its parts, since those also mask its log.
func (r *round) storePlan(ctx context.Context, run *lifecycle.Run) error {
	p := r.tree.Plans[run.ID]
	var found, spared []string
	for _, part := range p.Parts {
		found = append(found, r.secrets[part].Found...)
		spared = append(spared, r.secrets[part].Clear...)
	}
	stored := record.Plan{Review: p.Review, Effects: record.Effects{Covers: p.Covers}}
	stored.Secrets.Find(found)
	stored.Secrets.Spare(spared)
	return r.tx.SavePlan(ctx, run, stored)
}
