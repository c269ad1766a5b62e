package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Rollback and Abandon change the record of a stack, and none of its resources. Each is a run that needs no worker.

// Rollback makes a copy of an earlier state the current one. The stack keeps its inputs and version.
func (s *Service) Rollback(ctx context.Context, actor tenant.Actor, stackID string, number int32) (Run, error) {
	return s.repair(ctx, actor, stackID, Rollback, func(l *locked) (string, error) {
		if number == l.stack.StateNumber {
			return "", fault.New(fault.WrongStatus, "State version %d is the current one. Choose an earlier one.", number)
		}
		if err := s.restore(ctx, l, number); err != nil {
			return "", err
		}
		return fmt.Sprintf("The state is that of version %d again, as version %d; no resource was touched, so check for drift before the next update", number, l.stack.StateNumber),
			l.audit(ctx, "stack.restore_state", tenant.Details{"number": strconv.Itoa(int(number))})
	})
}

func (s *Service) restore(ctx context.Context, l *locked, number int32) error {
	snapshot, err := s.states.Version(ctx, l.Queries, l.stack, number)
	if err != nil {
		return err
	}
	whole, err := l.LastWholeState(ctx, l.stack.TenantID, l.stack.ID, number)
	if err != nil {
		return fmt.Errorf("find the state's outputs: %w", err)
	}
	outputs, err := s.states.Outputs(ctx, l.Queries, l.stack, whole)
	if err != nil {
		return err
	}
	l.stack.OutputsState = nil
	if whole != number {
		l.stack.OutputsState = &whole
	}
	serial, err := l.LastSerial(ctx, l.stack.TenantID, l.stack.ID)
	if err == nil {
		snapshot, err = snapshot.WithSerial(serial + 1)
	}
	if err != nil {
		return fmt.Errorf("renumber the state: %w", err)
	}
	secrets, err := s.inheritedSecrets(ctx, l.Queries, l.run)
	if err != nil {
		return err
	}
	secrets.learn(snapshot)
	if number, err = s.states.Add(ctx, l.Tx, l.stack, l.run, snapshot, outputs); err != nil {
		return err
	}
	if err := l.takeState(ctx, number, snapshot, secrets); err != nil {
		return err
	}
	return l.doubtClaims(ctx, snapshot, secrets.Mask())
}

// Abandon ends a stack without destroying anything. Its state can still be read.
func (s *Service) Abandon(ctx context.Context, actor tenant.Actor, stackID string) (Run, error) {
	return s.repair(ctx, actor, stackID, Abandon, func(l *locked) (string, error) {
		if l.stack.SharedKey != "" {
			if err := l.admitsAsComponent(ctx, Request{Action: Destroy}); err != nil {
				return "", err
			}
		}
		message := "The stack is abandoned, and nothing was destroyed"
		components, err := l.DisownComponents(ctx, l.stack.TenantID, l.stack.ID)
		if components > 0 {
			message += fmt.Sprintf("; its %d components live on as stacks of their own", components)
		}
		return message, cmp.Or(err, l.DeleteResources(ctx, l.stack.TenantID, l.stack.ID), l.DeleteClaimsBut(ctx, l.stack.TenantID, l.stack.ID, nil))
	})
}

// repair does a run whose whole apply is change, and lists the resources that the stack no longer manages after it.
func (s *Service) repair(ctx context.Context, actor tenant.Actor, stackID string, action Action, change func(*locked) (string, error)) (Run, error) {
	var row db.Run
	err := s.changeStack(ctx, actor, tenant.Administer, stackID, func(l *locked) error {
		if err := l.admits(ctx, action, false); err != nil {
			return err
		}
		version, versionErr := versionFor(ctx, s.catalog.In(l.Tx), l.stack, "")
		inputs, inputsErr := s.stackInputs(l.stack)
		last, lastErr := s.leftovers(l.run)
		before, beforeErr := l.resources(ctx)
		if err := errors.Join(versionErr, inputsErr, lastErr, beforeErr); err != nil {
			return err
		}
		if err := s.follow(ctx, l, draft{action: action, version: version, inputs: inputs}); err != nil {
			return err
		}
		l.run.Status, l.run.ApplyStartedAt = Applying, new(time.Now())
		message, err := change(l)
		if err != nil {
			return err
		}
		after, err := l.resources(ctx)
		if err != nil {
			return err
		}
		left := Leftovers{LeftBehind: without(before, after)}
		if action == Abandon {
			left.Unrecorded, left.Unconfirmed = last.Shown.Unrecorded, last.Shown.Unconfirmed
		}
		if n := len(left.LeftBehind); n > 0 {
			message += fmt.Sprintf("; resources left behind: %d", n)
		}
		l.run.Leftovers = s.keys.SealJSON(runAt("runs.leftovers", l.run), storedLeftovers{Shown: left})
		err = l.move(ctx, Succeeded, message+".")
		row = l.run
		return err
	})
	if err != nil {
		return Run{}, err
	}
	return s.toRun(row)
}

func without(resources, others []Resource) []Resource {
	kept := map[Resource]bool{}
	for _, r := range others {
		kept[r] = true
	}
	return slices.DeleteFunc(resources, func(r Resource) bool { return kept[r] })
}
