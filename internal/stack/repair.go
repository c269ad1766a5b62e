package stack

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Rollback and Abandon change the record of a stack, and none of its resources. Each is a run that needs no worker.

// A repair is such a run in the making.
type repair struct {
	tx    *stacktx.Tx
	stack *lifecycle.Stack
	run   *lifecycle.Run
	left  record.Leftovers
}

// Rollback makes a copy of an earlier state the current one. The stack keeps its inputs and version.
func (s *Service) Rollback(ctx context.Context, actor access.Actor, stackID string, number int32) (Run, error) {
	return s.repair(ctx, actor, stackID, lifecycle.Rollback, func(r *repair, _ *lifecycle.Run) (string, error) {
		if number == r.stack.StateNumber {
			return "", fault.New(fault.WrongStatus, "State version %d is the current one. Choose an earlier one.", number)
		}
		if err := r.restoreState(ctx, number); err != nil {
			return "", err
		}
		message := fmt.Sprintf("The state is that of version %d again, as version %d; "+
			"no resource was touched, so check for drift before the next update", number, r.stack.StateNumber)
		return message, r.tx.Audit(ctx, "stack.restore_state", r.run, tenant.Details{"number": strconv.Itoa(int(number))})
	})
}

func (r *repair) restoreState(ctx context.Context, number int32) error {
	earlier, err := r.tx.State(ctx, r.stack, number)
	if err != nil {
		return err
	}
	serial, err := r.tx.Queries.LastSerial(ctx, r.stack.TenantID, r.stack.ID)
	if err != nil {
		return fmt.Errorf("read the state's serial: %w", err)
	}
	snapshot, err := earlier.WithSerial(serial + 1)
	if err != nil {
		return fmt.Errorf("renumber the state: %w", err)
	}
	whole, err := r.tx.Queries.LastWholeState(ctx, r.stack.TenantID, r.stack.ID, number)
	if err != nil {
		return fmt.Errorf("find the state's outputs: %w", err)
	}
	outputs, err := r.tx.StateOutputs(ctx, r.stack, whole)
	if err != nil {
		return err
	}
	secrets, err := r.tx.InheritedSecrets(ctx, r.stack)
	if err != nil {
		return err
	}
	secrets.Read(snapshot)
	r.stack.OutputsState = nil
	if whole != number {
		r.stack.OutputsState = &whole
		secrets.ReadPartial(snapshot)
	}
	added, err := r.tx.AddState(ctx, r.stack, r.run, snapshot, outputs)
	if err != nil {
		return err
	}
	if err := r.tx.MakeCurrent(ctx, r.stack, added, snapshot, secrets.Mask()); err != nil {
		return err
	}
	return claims.MarkUncertain(ctx, r.tx, r.stack, r.run, snapshot, secrets.Mask())
}

// Abandon ends a stack without destroying anything. Its state can still be read.
func (s *Service) Abandon(ctx context.Context, actor access.Actor, stackID string) (Run, error) {
	return s.repair(ctx, actor, stackID, lifecycle.Abandon, func(r *repair, previous *lifecycle.Run) (string, error) {
		earlier, err := r.tx.Leftovers(ctx, previous)
		if err != nil {
			return "", err
		}
		r.left.Unrecorded = earlier.Shown.Unrecorded
		r.left.Unconfirmed = earlier.Shown.Unconfirmed
		count, err := r.detachComponents(ctx)
		if err != nil {
			return "", err
		}
		if err := r.tx.ForgetResources(ctx, r.stack); err != nil {
			return "", err
		}
		message := "The stack is abandoned, and nothing was destroyed"
		if count > 0 {
			message += fmt.Sprintf("; its %d components live on as stacks of their own", count)
		}
		return message, claims.ReleaseAll(ctx, r.tx, r.stack)
	})
}

func (r *repair) detachComponents(ctx context.Context) (count int, err error) {
	links, err := r.tx.Links(ctx, r.stack.TenantID, r.stack.ID)
	if err != nil {
		return 0, err
	}
	for _, link := range links {
		component, err := r.tx.Lock(ctx, link.ComponentID)
		if err != nil {
			return 0, err
		}
		component.Detach()
		if err := r.tx.SaveStack(ctx, component); err != nil {
			return 0, err
		}
		if err := r.tx.DeleteLink(ctx, link); err != nil {
			return 0, err
		}
	}
	return len(links), nil
}

// A repairStep is the whole apply of a repair. It gets the stack's run before this one, and returns the start of a message.
type repairStep func(r *repair, previous *lifecycle.Run) (message string, err error)

// repair does a run within the request, and lists the resources that the stack no longer manages after it.
func (s *Service) repair(ctx context.Context, actor access.Actor, stackID string, action lifecycle.Action, apply repairStep) (shown Run, err error) {
	err = s.changeStack(ctx, actor, access.Administer, stackID, withTree, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		r := &repair{tx: tx, stack: stack}
		if err := r.do(ctx, action, apply); err != nil {
			return err
		}
		shown, err = showRun(ctx, tx.Reader, r.run)
		return err
	})
	return shown, err
}

func (r *repair) do(ctx context.Context, action lifecycle.Action, apply repairStep) error {
	previous, err := r.tx.CurrentRun(ctx, r.stack)
	if err != nil {
		return err
	}
	before, err := r.tx.Resources(ctx, r.stack)
	if err != nil {
		return err
	}
	r.run, err = start.Requested(ctx, r.tx, r.stack, start.Request{Action: action})
	if err != nil {
		return err
	}
	if err := lifecycle.Advance(r.stack, r.run, lifecycle.Applying, "", time.Now()); err != nil {
		return err
	}
	message, err := apply(r, previous)
	if err != nil {
		return err
	}
	after, err := r.tx.Resources(ctx, r.stack)
	if err != nil {
		return err
	}
	r.left.LeftBehind = without(before, after)
	if count := len(r.left.LeftBehind); count > 0 {
		message += fmt.Sprintf("; resources left behind: %d", count)
	}
	if err := r.tx.SetLeftovers(ctx, r.run, record.StoredLeftovers{Shown: r.left}); err != nil {
		return err
	}
	return r.tx.End(ctx, r.stack, r.run, lifecycle.Ending{Status: lifecycle.Succeeded, Message: message + "."})
}

func without(resources, others []record.Resource) []record.Resource {
	isKept := map[record.Resource]bool{}
	for _, r := range others {
		isKept[r] = true
	}
	return slices.DeleteFunc(resources, func(r record.Resource) bool { return isKept[r] })
}
