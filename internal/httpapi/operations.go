package httpapi

import (
	"context"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
)

// ListOperations implements GET /v1/stacks/{id}/operations.
func (s *Server) ListOperations(ctx context.Context, r api.ListOperationsRequestObject) (api.ListOperationsResponseObject, error) {
	list, err := s.operationsOf(ctx, r.ID)
	return api.ListOperations200JSONResponse(list), err
}

// SetSchedule implements PUT /v1/stacks/{id}/schedules/{operation}.
func (s *Server) SetSchedule(ctx context.Context, r api.SetScheduleRequestObject) (api.SetScheduleResponseObject, error) {
	if err := s.Stacks.Schedule(ctx, actorOf(ctx), r.ID, r.Operation, r.Body.Cron, r.Body.TimeZone); err != nil {
		return nil, err
	}
	list, err := s.operationsOf(ctx, r.ID)
	return api.SetSchedule200JSONResponse(list), err
}

// DeleteSchedule implements DELETE /v1/stacks/{id}/schedules/{operation}.
func (s *Server) DeleteSchedule(ctx context.Context, r api.DeleteScheduleRequestObject) (api.DeleteScheduleResponseObject, error) {
	if err := s.Stacks.Unschedule(ctx, actorOf(ctx), r.ID, r.Operation); err != nil {
		return nil, err
	}
	list, err := s.operationsOf(ctx, r.ID)
	return api.DeleteSchedule200JSONResponse(list), err
}

func (s *Server) operationsOf(ctx context.Context, stackID string) (api.OperationList, error) {
	operations, err := s.Stacks.Operations(ctx, actorOf(ctx), stackID)
	return api.OperationList{Items: each(operations, toScheduledOperation)}, err
}

func toOperation(o module.Operation) api.Operation {
	return api.Operation{
		Name:        o.Name,
		Label:       o.Label,
		Description: o.Description,
		Inputs:      o.Inputs,
		Sets:        slices.Sorted(maps.Keys(o.Set)),
		Replace:     o.Replace,
		Invoke:      o.Invoke,
	}
}

func toScheduledOperation(o stack.Operation) api.Operation {
	converted := toOperation(o.Operation)
	s := o.Schedule
	if s == nil {
		return converted
	}
	converted.Schedule = &api.Schedule{
		Cron:          s.Cron,
		TimeZone:      s.TimeZone,
		SetBy:         s.SetBy,
		NextAt:        s.NextAt,
		HeldBecause:   s.HeldBecause,
		LastRunID:     s.Last.RunID,
		MissedBecause: s.Last.MissedBecause,
	}
	if !s.Last.At.IsZero() {
		converted.Schedule.LastAt = &s.Last.At
	}
	return converted
}
