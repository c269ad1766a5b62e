package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/stack/outdated"
	"github.com/stackyard/stackyard/internal/store"
)

// A Request asks for a run on an existing stack. Its JSON is its fingerprint, so a new field must be omitted when empty.
type Request struct {
	StackID string                     `json:"stack_id"`
	Action  lifecycle.Action           `json:"action"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`  // merged over the stack's
	Unset   []string                   `json:"unset,omitempty"`   // inputs that the stack is no longer to have
	Version string                     `json:"version,omitempty"` // by default the stack's
	Replace []string                   `json:"replace,omitempty"`
	Imports []module.Import            `json:"imports,omitzero"` // if nil, those of an order that has not made anything yet
	Preview bool                       `json:"preview,omitempty"`
	Form    bool                       `json:"form,omitempty"` // the inputs are text, and a blank keeps the stack's
	Then    Hook                       `json:"-"`

	Dependencies map[string]string `json:"dependencies,omitempty"` // any other stays as the stack has it
	Operation    string            `json:"operation,omitempty"`
	Debug        bool              `json:"debug,omitempty"`
	InputsFrom   string            `json:"inputs_from,omitempty"` // the id of an earlier run of the stack
	Repair
}

// A Repair is what an admin may ask of a run beyond its inputs.
type Repair = start.Repair

func (r Request) check() error {
	var faults fault.Fields
	action := r.Action.Traits()
	if !action.Requestable {
		faults.Add("action", "must be %s; for a new stack, send an order", lifecycle.RequestableActions())
	}
	refuse := func(path string, isGiven, isAllowed bool) {
		if isGiven && (!isAllowed || !action.Requestable) {
			faults.Add(path, "cannot go with the action %s", r.Action)
		}
	}
	refuse("inputs", len(r.Inputs) > 0, action.ChangesResources)
	refuse("version", r.Version != "", action.ChangesResources)
	refuse("preview", r.Preview, action.ChangesResources)
	refuse("unset", len(r.Unset) > 0, action.Converges)
	refuse("replace", len(r.Replace) > 0, action.Converges)
	refuse("imports", len(r.Imports) > 0, action.Converges)
	refuse("dependencies", len(r.Dependencies) > 0, action.Converges)
	refuse("operation", r.Operation != "", action.Converges)
	refuse("inputs_from", r.InputsFrom != "", action.Converges)
	refuse("targets", len(r.Targets) > 0, action.Converges)
	refuse("forget", len(r.Forget) > 0, action.Converges)
	refuse("move", len(r.Move) > 0, action.Converges)
	faults.CheckLabel("pass_freeze", r.PassFreeze, maxComment)
	if r.PassFreeze != "" && strings.TrimSpace(r.PassFreeze) == "" {
		faults.Add("pass_freeze", "must be the reason for which this run cannot wait")
	}
	asksForMore := r.Version != "" || r.InputsFrom != "" || r.NamesAddresses() || len(r.Unset)+len(r.Replace)+len(r.Imports)+len(r.Dependencies) > 0
	if r.Operation != "" && asksForMore {
		faults.Add("operation", "cannot be combined with a version, imports or other options: it takes nothing but its inputs")
	}
	return faults.Err()
}

// permission returns what the request needs on its stack.
func (r Request) permission() access.Permission {
	if r.Debug || r.NamesAddresses() || r.PassFreeze != "" {
		return access.Administer
	}
	return access.Manage
}

// Start queues a run. Unless it only reads, it supersedes a run that awaits approval. It fails beside any other active run.
func (s *Service) Start(ctx context.Context, actor access.Actor, r Request, key string) (Run, error) {
	if _, err := s.db.PermittedStack(ctx, actor, r.permission(), r.StackID); err != nil {
		return Run{}, err
	}
	asked := start.Request{
		Action:       r.Action,
		Mode:         modeOf(r.Preview),
		Version:      r.Version,
		Inputs:       r.Inputs,
		Form:         r.Form,
		Unset:        r.Unset,
		Replace:      r.Replace,
		Imports:      r.Imports,
		Dependencies: r.Dependencies,
		Operation:    r.Operation,
		Debug:        r.Debug,
		Repair:       r.Repair,
	}
	refusal := r.check()
	if refusal == nil && r.InputsFrom != "" {
		refusal = s.takeEarlierInputs(ctx, actor, r.InputsFrom, &asked, r.StackID)
	}
	run, err := s.once(ctx, actor, request{
		key: key, body: r, refusal: refusal, then: r.Then,
		record: func(tx *stacktx.Tx) (*lifecycle.Run, error) {
			stack, err := tx.Lock(ctx, r.StackID)
			if err != nil {
				return nil, err
			}
			if err := actor.MayOn(r.permission(), stack.Ownership()); err != nil { // it may have been handed over meanwhile
				return nil, err
			}
			return start.Requested(ctx, tx, stack, asked)
		},
	})
	if err != nil {
		return Run{}, err
	}
	return showRun(ctx, s.db.Reader, run)
}

// IsOutdated reports, within the caller's transaction, whether a value that a stack uses has changed since its last apply.
func (s *Service) IsOutdated(ctx context.Context, outer *store.Tx, actor access.Actor, stackID string) (bool, error) {
	tx := s.db.Join(outer, actor)
	stack, err := tx.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return false, err
	}
	changed, err := outdated.Find(ctx, tx.Reader, stack)
	return len(changed) > 0, err
}

// Versions returns the version that an update would use, which by default is the stack's own, and the names of all that it could.
func (s *Service) Versions(ctx context.Context, actor access.Actor, stackID, name string) (*catalog.Version, []string, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return nil, nil, err
	}
	version, err := s.db.Version(ctx, stack, name)
	if err != nil {
		return nil, nil, err
	}
	_, err = s.items.Orderable(ctx, access.Service(stack.TenantID), stack.WorkspaceID, stack.Item, "")
	if fault.Is(err, fault.Forbidden) { // the item is no longer offered in the stack's workspace
		return version, []string{stack.Version}, nil
	}
	w, err := s.db.WorkspaceSettings(ctx, stack)
	if err != nil {
		return nil, nil, err
	}
	offered, err := s.db.Queries.ListOfferedVersions(ctx, stack.TenantID, stack.Item)
	if err != nil {
		return nil, nil, fmt.Errorf("list versions: %w", err)
	}
	var names []string
	for _, v := range offered {
		if pinned := w.ItemVersions[stack.Item]; pinned == "" || pinned == v.Name {
			names = append(names, v.Name)
		}
	}
	if !slices.Contains(names, stack.Version) {
		names = append(names, stack.Version)
	}
	return version, names, nil
}
