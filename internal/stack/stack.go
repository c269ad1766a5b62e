// Package stack has what people do to stacks and runs. Each call takes an Actor, and each verb has a file of its own.
//
// Package lifecycle has the rules, and package runner what workers do.
package stack

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/outdated"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service serves people.
type Service struct {
	db         *stacktx.DB
	items      *catalog.Service
	workspaces *workspace.Service
}

// NewService returns a Service.
func NewService(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: stacktx.New(s, keys, items, workspaces), items: items, workspaces: workspaces}
}

// A Stack is a stack as people see it.
type Stack struct {
	ID                 string
	Name               string
	Workspace          string
	Item               string
	Version            string
	Inputs             map[string]json.RawMessage // secrets masked
	ExternalRef        string
	Owner              string
	Labels             label.Set // its own and its workspace's
	OwnLabels          label.Set
	Status             lifecycle.StackStatus
	Run                Run // its current one
	ProtectedBy        string
	ParentID           string // of an owned component
	Shared             bool
	Retained           bool
	OutputsStale       bool // its last apply did not succeed, so its outputs are from before that
	Drift              lifecycle.DriftState
	ExpiresAt          *time.Time
	ExpiryHeld         string // why it is past its time, and not being destroyed
	TerraformWorkspace string
	CreatedAt          time.Time

	Dependencies map[string]string // the ids of their stacks, by name
	VisibleTo    []string          // the names of other workspaces
	OutdatedBy   []string

	IsLive bool
	IsBusy bool // its current run keeps it from taking another

	ownership access.Ownership
}

// Permits fails unless the actor has a permission on the stack. With it, a page offers only what can be done.
func (s Stack) Permits(actor access.Actor, p access.Permission) error {
	return actor.MayOn(p, s.ownership)
}

// IsOwnedBy reports whether the actor is the stack's owner, or is in the group that is.
func (s Stack) IsOwnedBy(actor access.Actor) bool { return actor.Owns(s.ownership) }

// MayGiveAway fails unless the actor may hand the stack over, or move it.
func (s Stack) MayGiveAway(actor access.Actor) error { return mayGiveAway(actor, s.ownership) }

// Get returns a stack.
func (s *Service) Get(ctx context.Context, actor access.Actor, id string) (Stack, error) {
	described, err := s.db.Describe(ctx, actor, id)
	if err != nil {
		return Stack{}, err
	}
	return showStack(ctx, s.db.Reader, described)
}

func showStack(ctx context.Context, r stacktx.Reader, d stacktx.Described) (Stack, error) {
	s := d.Stack
	run, err := showNamedRun(ctx, r, d.Run, db.DescribeRunsRow{StackName: s.Name, Item: s.Item, Workspace: d.Workspace, ExternalRef: s.ExternalRef})
	if err != nil {
		return Stack{}, err
	}
	outdatedBy := s.OutdatedBy
	if d.NeedsRecheck {
		outdatedBy, err = outdated.Find(ctx, r, s)
		if err != nil {
			return Stack{}, err
		}
	}
	visibleTo, err := nameWorkspaces(ctx, r, s)
	if err != nil {
		return Stack{}, err
	}
	return Stack{
		ID:                 s.ID,
		Name:               s.Name,
		Workspace:          d.Workspace,
		Item:               s.Item,
		Version:            s.Version,
		Inputs:             s.Inputs.Shown(),
		Labels:             s.Labels,
		OwnLabels:          s.OwnLabels,
		ExternalRef:        s.ExternalRef,
		Owner:              s.Owner,
		Status:             s.Status,
		Run:                run,
		ProtectedBy:        s.ProtectedBy,
		ParentID:           s.ParentID,
		Shared:             s.Kind == lifecycle.SharedComponent,
		Retained:           s.Retained,
		OutputsStale:       s.OutputsState != nil,
		Drift:              s.Drift,
		ExpiresAt:          s.Expiry.At,
		ExpiryHeld:         s.Expiry.HeldBecause,
		TerraformWorkspace: s.TerraformWorkspace,
		CreatedAt:          s.CreatedAt,
		Dependencies:       s.Dependencies.StackIDs(),
		VisibleTo:          visibleTo,
		OutdatedBy:         outdatedBy,
		IsLive:             s.IsLive(),
		IsBusy:             d.Run.IsBusy(),
		ownership:          s.Ownership(),
	}, nil
}

// changeStack calls change with a stack under its lock. Whatever may lock its components too must say so.
func (s *Service) changeStack(ctx context.Context, actor access.Actor, p access.Permission, id string, locks lockScope, change func(*stacktx.Tx, *lifecycle.Stack) error) error {
	unlocked, err := s.db.PermittedStack(ctx, actor, p, id)
	if err != nil {
		return err
	}
	return s.db.InTx(ctx, actor, func(tx *stacktx.Tx) error {
		if locks == withTree {
			if err := tx.LockTrees(ctx, unlocked.WorkspaceID); err != nil {
				return err
			}
		}
		stack, err := tx.Lock(ctx, id)
		if err != nil {
			return err
		}
		if stack.WorkspaceID != unlocked.WorkspaceID {
			return fault.New(fault.WrongStatus, "The stack has just moved to another workspace. Try again.")
		}
		if err := actor.MayOn(p, stack.Ownership()); err != nil { // it may have been handed over meanwhile
			return err
		}
		return change(tx, stack)
	})
}

// A lockScope says whether a change may go on to lock the other stacks of a tree.
type lockScope int

const (
	stackAlone lockScope = iota
	withTree
)
