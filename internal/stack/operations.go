package stack

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/schedule"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Operation is one that a stack's version offers, with the stack's schedule for it.
type Operation struct {
	module.Operation
	Schedule *schedule.Schedule
	IsGone   bool // only its schedule is left, since the stack has moved to a version without it
}

// Operations returns a stack's operations, in the manifest's order.
func (s *Service) Operations(ctx context.Context, actor access.Actor, stackID string) (operations []Operation, err error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return nil, err
	}
	version, err := s.db.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	for _, declared := range version.Schema.Operations {
		operations = append(operations, Operation{Operation: declared})
	}
	for _, name := range slices.Sorted(maps.Keys(stack.Schedules)) {
		if version.Schema.Operation(name) == nil {
			operations = append(operations, Operation{Operation: module.Operation{Name: name, Label: name}, IsGone: true})
		}
	}
	for i, operation := range operations {
		if scheduled, isScheduled := stack.Schedules[operation.Name]; isScheduled && stack.IsLive() {
			operations[i].Schedule = &scheduled
		}
	}
	return operations, nil
}

// Schedule has an operation run at the times of a cron expression, in place of any schedule that it had.
func (s *Service) Schedule(ctx context.Context, actor access.Actor, stackID, name, cron, timeZone string) error {
	return s.changeStack(ctx, actor, access.Manage, stackID, stackAlone, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		if err := stack.CheckLive(); err != nil {
			return err
		}
		operation, err := start.FindOperation(ctx, tx.Reader, stack, name)
		if err != nil {
			return err
		}
		if len(operation.Inputs) > 0 {
			return fault.New(fault.Invalid, "The operation %s asks for inputs, and a schedule has nobody to ask.", name)
		}
		if err := lifecycle.AdmitToComponent(stack, lifecycle.ComponentRequest{Action: lifecycle.Update, GivesInputs: len(operation.Set) > 0}); err != nil {
			return err
		}
		scheduled, err := schedule.New(cron, timeZone, actor.Person(), time.Now())
		if err != nil {
			return err
		}
		stack.SetSchedule(name, &scheduled)
		if err := tx.SaveStack(ctx, stack); err != nil {
			return err
		}
		details := tenant.Details{"operation": name, "cron": scheduled.Cron, "time_zone": scheduled.TimeZone}
		return tenant.Audit(ctx, tx.Queries, actor, "stack.schedule", stackID, details)
	})
}

// Unschedule ends an operation's schedule.
func (s *Service) Unschedule(ctx context.Context, actor access.Actor, stackID, name string) error {
	return s.changeStack(ctx, actor, access.Manage, stackID, stackAlone, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		if _, isScheduled := stack.Schedules[name]; !isScheduled {
			return fault.New(fault.NotFound, "The stack has no schedule for an operation %.100q.", name)
		}
		stack.SetSchedule(name, nil)
		if err := tx.SaveStack(ctx, stack); err != nil {
			return err
		}
		return tenant.Audit(ctx, tx.Queries, actor, "stack.unschedule", stackID, tenant.Details{"operation": name})
	})
}
