package stack

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Request asks for a run on an existing stack. Its JSON is its fingerprint, so a new field must be omitted when empty.
type Request struct {
	StackID string                     `json:"stack_id"`
	Action  Action                     `json:"action"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`  // merged over the stack's
	Version string                     `json:"version,omitempty"` // by default the stack's
}

// Start queues an update or a destroy. It supersedes a run that awaits approval, and fails beside any other active run.
func (s *Service) Start(ctx context.Context, actor tenant.Actor, r Request, key string) (Run, error) {
	before, err := s.stackRow(ctx, actor, tenant.Manage, r.StackID)
	if err != nil {
		return Run{}, err
	}
	run, err := s.once(ctx, actor, key, r, func() (recorder, error) {
		if r.Action != Update && r.Action != Destroy {
			var faults fault.Fields
			faults.Add("action", "must be update or destroy; for a new stack, send an order")
			return nil, faults.Err()
		}
		version, err := s.versionFor(ctx, before, r.Version)
		if err != nil {
			return nil, err
		}
		w, err := s.workspaces.ByID(ctx, actor, before.WorkspaceID)
		if err != nil {
			return nil, err
		}
		return func(tx *store.Tx) (db.Run, error) {
			l, err := lock(ctx, tx, actor, r.StackID, "")
			if err != nil {
				return db.Run{}, err
			}
			if l.stack.Version != before.Version {
				return db.Run{}, fault.New(fault.RunActive, "Run %s has just changed the stack's version. Send the request again.", l.run.ID)
			}
			err = s.start(ctx, l, r, version, w)
			return l.run, err
		}, nil
	})
	if err != nil {
		return Run{}, err
	}
	return s.toRun(run)
}

// versionFor lets a stack keep its own version even where its item is no longer offered.
func (s *Service) versionFor(ctx context.Context, stack db.Stack, name string) (*catalog.Version, error) {
	service := tenant.Service(stack.TenantID)
	if name == "" || name == stack.Version {
		return s.catalog.Version(ctx, service, stack.Item, stack.Version)
	}
	return s.catalog.Orderable(ctx, service, stack.WorkspaceID, stack.Item, name)
}

func (s *Service) start(ctx context.Context, l *locked, r Request, version *catalog.Version, w *workspace.Workspace) error {
	id := store.NewID("run")
	switch {
	case l.stack.Status == db.StackStatusDestroyed:
		return fault.New(fault.WrongStatus, "The stack is destroyed. Order a new one.")
	case l.run.Status == AwaitingApproval:
		if err := l.move(ctx, Superseded, "Superseded by run "+id+"; nothing was applied."); err != nil {
			return err
		}
	case !isDone(l.run.Status):
		return fault.New(fault.RunActive, "Run %s is %s on this stack. Wait for it to end, or cancel it.", l.run.ID, l.run.Status)
	}
	inputs, err := s.stackInputs(l.stack)
	if err != nil {
		return err
	}
	inputs = version.Schema.Carry(inputs)
	maps.Copy(inputs, version.Schema.Given(r.Inputs))
	resolved := version.Schema.Resolve(inputs, surroundings(l.stack, w))
	faults := version.Schema.Check(inputs, resolved)
	if r.Action != Destroy { // a stack with nothing in it can be destroyed whatever its inputs
		faults = append(faults, version.Schema.Validate(resolved)...)
	}
	if err := faults.Err(); err != nil {
		return err
	}
	if err := s.queue(ctx, l, db.Run{ID: id, Action: r.Action, Version: version.Name, StackWas: l.stack.Status}, inputs); err != nil {
		return err
	}
	return l.saveStack(ctx)
}
