// Package stack holds stacks and their runs. They are together because one lock, on the stack's
// row, guards both. lifecycle.go has the life of a run; each verb has a file of its own.
//
// People call with an Actor. Workers call with a Lease.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service manages stacks and runs.
type Service struct {
	db         *store.Store
	keys       *seal.Keys
	states     *state.Vault
	catalog    *catalog.Service
	workspaces *workspace.Service
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: db, keys: keys, states: state.NewVault(keys), catalog: items, workspaces: workspaces}
}

// A Status is how a stack stands. It follows from the stack's latest run.
type Status = db.StackStatus

// A Stack is one order of an item into a workspace.
type Stack struct {
	ID               string
	Name             string
	Workspace        string
	Item             string
	Version          string
	Inputs           map[string]json.RawMessage // secrets masked
	ExternalRef      string
	Owner            string
	Status           Status
	Run              Run // the latest, previews and scheduled checks aside
	ProtectedBy      string
	ParentID         string // of a component that is not shared
	Shared, Retained bool
	OutputsStale     bool // its last apply did not succeed, so its outputs are from before that
	Drift            DriftState
	ExpiresAt        *time.Time
	ExpiryHeld       string // why it is past its time, and not being destroyed
	CreatedAt        time.Time

	TerraformWorkspace string

	workspaceID, orderedBy string
}

// Permits fails unless the actor has a permission on the stack. With it, a page offers only what can be done.
func (s Stack) Permits(actor tenant.Actor, p tenant.Permission) error {
	return actor.MayOn(p, db.Stack{WorkspaceID: s.workspaceID, Owner: s.Owner, OrderedBy: s.orderedBy})
}

// Get returns a stack.
func (s *Service) Get(ctx context.Context, actor tenant.Actor, id string) (Stack, error) {
	row, err := s.db.DescribeStack(ctx, actor.TenantID, id)
	if err := seen(actor, row.Stack.WorkspaceID, err, "stack", id); err != nil {
		return Stack{}, err
	}
	return s.toStack(row)
}

// A Filter narrows a list of stacks. What it leaves empty does not count.
type Filter struct {
	Workspace   string
	Item        string
	Status      *Status
	Drift       *DriftStatus
	ExternalRef string
	Ticket      string // the number of any of its ServiceNow tickets
	Name        string

	Live, AwaitingApproval bool
}

// List returns stacks, newest first.
func (s *Service) List(ctx context.Context, actor tenant.Actor, f Filter, page store.Page) (list store.List[Stack], err error) {
	reach, err := actor.Reach(tenant.View)
	if err != nil {
		return list, err
	}
	var within db.Workspace
	if f.Workspace != "" {
		if within, err = s.db.FindWorkspace(ctx, actor.TenantID, f.Workspace); store.IsMissing(err) {
			return list, nil
		} else if err != nil {
			return list, fmt.Errorf("read workspace: %w", err)
		}
	}
	rows, err := s.db.ListStacks(ctx, db.ListStacksParams{
		TenantID: actor.TenantID, WorkspaceID: within.ID, Item: f.Item, Status: f.Status, Drift: f.Drift, ExternalRef: f.ExternalRef, Ticket: f.Ticket, Name: f.Name,
		Live: f.Live, AwaitingApproval: f.AwaitingApproval, WorkspaceIds: reach, Before: page.Cursor, MaxRows: page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("list stacks: %w", err)
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.Stack.RunID
	}
	latest, err := s.db.GetRuns(ctx, actor.TenantID, ids)
	if err != nil {
		return list, fmt.Errorf("read the stacks' runs: %w", err)
	}
	runs := make(map[string]db.Run, len(latest))
	for _, run := range latest {
		runs[run.StackID] = run
	}
	return store.NewList(page, rows, func(row db.ListStacksRow) string { return row.Stack.ID }, func(row db.ListStacksRow) (Stack, error) {
		return s.toStack(db.DescribeStackRow{Stack: row.Stack, Run: runs[row.Stack.ID], Workspace: row.Workspace})
	})
}

// stackRow returns a stack's row if the actor has the permission.
func (s *Service) stackRow(ctx context.Context, actor tenant.Actor, p tenant.Permission, id string) (db.Stack, error) {
	row, err := s.db.GetStack(ctx, actor.TenantID, id)
	if err := seen(actor, row.WorkspaceID, err, "stack", id); err != nil {
		return db.Stack{}, err
	}
	return row, actor.MayOn(p, row)
}

// seen is explain for a person: what lies in a workspace that the actor cannot view does not exist.
func seen(actor tenant.Actor, workspaceID string, queryErr error, kind, id string) error {
	reach, err := actor.Reach(tenant.View)
	switch {
	case err != nil:
		return err
	case queryErr == nil && !reach.Has(workspaceID):
		return errMissing(kind, id)
	default:
		return explain(queryErr, kind, id)
	}
}

func errMissing(kind, id string) error {
	return fault.New(fault.NotFound, "There is no %s with the id %.80q.", kind, id)
}

func (s *Service) toStack(row db.DescribeStackRow) (Stack, error) {
	inputs, err := s.stackInputs(row.Stack)
	if err != nil {
		return Stack{}, err
	}
	shown := inputs.Redacted().Plain()
	for name, value := range shown {
		if value == nil {
			shown[name] = json.RawMessage(`"` + seal.Hidden + `"`)
		}
	}
	run, err := s.toRun(row.Run)
	return Stack{
		ID: row.Stack.ID, Name: row.Stack.Name, Workspace: row.Workspace, Item: row.Stack.Item, Version: row.Stack.Version,
		Inputs: shown, ExternalRef: row.Stack.ExternalRef, Owner: row.Stack.Owner, Status: row.Stack.Status, Run: run, CreatedAt: row.Stack.CreatedAt,
		TerraformWorkspace: row.Stack.EngineName, ProtectedBy: row.Stack.ProtectedBy, ExpiresAt: row.Stack.ExpiresAt, ExpiryHeld: row.Stack.ExpiryHeld,
		ParentID: row.Stack.ParentID, Shared: row.Stack.SharedKey != "", Retained: row.Stack.Retained, workspaceID: row.Stack.WorkspaceID, orderedBy: row.Stack.OrderedBy,
		OutputsStale: row.Stack.OutputsState != nil,
		Drift:        DriftState{Status: row.Stack.Drift, RunID: row.Stack.DriftRunID, At: row.Stack.DriftAt, DueAt: row.Stack.DriftDueAt},
	}, err
}

func (s *Service) stackInputs(row db.Stack) (seal.Values, error) {
	return seal.OpenJSON[seal.Values](s.keys, stackInputsAt(row.TenantID, row.ID), row.Inputs)
}

func stackInputsAt(tenantID, id string) seal.Place { return seal.At("stacks.inputs", tenantID, id) }

// explain turns the error of a query for one stack or run, if there is one, into what the caller sees.
func explain(err error, kind, id string) error {
	switch {
	case err == nil:
		return nil
	case store.IsMissing(err):
		return errMissing(kind, id)
	default:
		return fmt.Errorf("read %s: %w", kind, err)
	}
}
