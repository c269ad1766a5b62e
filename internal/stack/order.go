package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An Order asks for a new stack. Its JSON is its fingerprint, so a new field must be omitted when empty.
type Order struct {
	Workspace   string                     `json:"workspace"`
	Item        string                     `json:"item"`
	Version     string                     `json:"version,omitempty"` // by default the latest
	Name        string                     `json:"name,omitempty"`    // by default made up
	Inputs      map[string]json.RawMessage `json:"inputs,omitempty"`
	ExternalRef string                     `json:"external_ref,omitempty"`

	// TerraformWorkspace is what the module sees as terraform.workspace. By default it is unique to the stack.
	TerraformWorkspace string `json:"terraform_workspace,omitempty"`
}

// Order checks an order, and records its stack, run, event and job in one transaction.
// With a key, the same order again returns the same stack.
func (s *Service) Order(ctx context.Context, actor tenant.Actor, o Order, key string) (Stack, error) {
	if _, err := actor.Reach(tenant.Order); err != nil {
		return Stack{}, err
	}
	run, err := s.once(ctx, actor, key, o, func() (recorder, error) {
		c, err := s.check(ctx, actor, o)
		return func(tx *store.Tx) (db.Run, error) { return s.create(ctx, tx, actor, o, c) }, err
	})
	if store.Violates(err, "live_stack_name_is_unique") {
		return Stack{}, fault.New(fault.NameTaken, "The workspace %q already has a stack named %q. Choose another name, or give none.", o.Workspace, o.Name)
	}
	if err != nil {
		return Stack{}, err
	}
	return s.Get(ctx, actor, run.StackID)
}

// A checked is what an order has been found to mean.
type checked struct {
	workspace *workspace.Workspace
	version   *catalog.Version
	inputs    seal.Values
	resolved  module.Resolved
	id, name  string // of the stack to be
}

func (s *Service) check(ctx context.Context, actor tenant.Actor, o Order) (c checked, err error) {
	if c.workspace, c.version, err = s.lookUp(ctx, actor, o); err != nil {
		return c, err
	}
	c.id = store.NewID("stk")
	c.name = cmp.Or(o.Name, o.Item+"-"+c.id[len(c.id)-8:])
	schema := c.version.Schema
	c.inputs = schema.Given(o.Inputs)
	c.resolved = schema.Resolve(c.inputs, surroundings(db.Stack{ID: c.id, Name: c.name, ExternalRef: o.ExternalRef}, c.workspace))
	faults := append(schema.Check(c.inputs, c.resolved), schema.Validate(c.resolved)...)
	faults.CheckLabel("name", o.Name, 128)
	faults.CheckLabel("external_ref", o.ExternalRef, 255)
	if o.TerraformWorkspace != "" {
		faults.CheckName("terraform_workspace", o.TerraformWorkspace)
	}
	return c, faults.Err()
}

func surroundings(stack db.Stack, w *workspace.Workspace) module.Surroundings {
	return module.Surroundings{StackID: stack.ID, StackName: stack.Name, ExternalRef: stack.ExternalRef, WorkspaceName: w.Name, Shared: w.Reveal().Variables}
}

// lookUp finds what an order names, and reports everything that is missing at once.
func (s *Service) lookUp(ctx context.Context, actor tenant.Actor, o Order) (*workspace.Workspace, *catalog.Version, error) {
	var missing fault.Fields
	note := func(path string, err error) error {
		if !fault.Is(err, fault.NotFound) {
			return err
		}
		missing.Add(path, "%v", err)
		return nil
	}
	w, workspaceErr := s.workspaces.Get(ctx, actor, tenant.Order, o.Workspace)
	version, versionErr := s.catalog.Orderable(ctx, actor, cmp.Or(w, &workspace.Workspace{}).ID, o.Item, o.Version)
	err := errors.Join(note("workspace", workspaceErr), note("item", versionErr))
	return w, version, cmp.Or(missing.As(fault.NotFound), err)
}

func (s *Service) create(ctx context.Context, tx *store.Tx, actor tenant.Actor, o Order, c checked) (db.Run, error) {
	w, version, inputs := c.workspace, c.version, c.inputs
	id, runID, owner := c.id, store.NewID("run"), cmp.Or(actor.OnBehalfOf, actor.Name)
	if err := checkQuotas(ctx, tx, actor.TenantID, w, owner); err != nil {
		return db.Run{}, err
	}
	stack, err := tx.CreateStack(ctx, db.CreateStackParams{
		TenantID: actor.TenantID, ID: id, WorkspaceID: w.ID, Name: c.name,
		Item: o.Item, Version: version.Name, ExternalRef: o.ExternalRef, Owner: owner, OrderedBy: actor.Name,
		Lineage: newLineage(), EngineName: cmp.Or(o.TerraformWorkspace, "stk-"+id[len(id)-12:]),
		RunID: runID, Inputs: s.keys.SealJSON(stackInputsAt(actor.TenantID, id), inputs),
	})
	if err != nil {
		return db.Run{}, fmt.Errorf("record stack: %w", err)
	}
	l := &locked{Tx: tx, actor: actor, stack: stack}
	// If the first run never applies, what is left is a stack that failed.
	err = s.queue(ctx, l, db.Run{ID: runID, Action: Create, Version: version.Name, StackWas: db.StackStatusFailed}, inputs)
	return l.run, err
}

// queue records a new run as the latest of a locked stack, with its event and its job.
func (s *Service) queue(ctx context.Context, l *locked, run db.Run, inputs seal.Values) (err error) {
	run.TenantID = l.stack.TenantID
	l.run, err = l.CreateRun(ctx, db.CreateRunParams{
		TenantID: run.TenantID, ID: run.ID, StackID: l.stack.ID, WorkspaceID: l.stack.WorkspaceID, Action: run.Action,
		Message: "Waiting for a worker.", Version: run.Version, StackWas: run.StackWas, RequestedBy: l.actor.Name, RequestedFor: l.actor.OnBehalfOf,
		Inputs: s.keys.SealJSON(runAt("runs.inputs", run), inputs),
	})
	if err != nil {
		return fmt.Errorf("record run: %w", err)
	}
	l.stack.RunID, l.stack.Status = run.ID, stackStatus(l.run)
	if err := l.record(ctx, "run."+string(Queued)); err != nil {
		return err
	}
	details := tenant.Details{"item": l.stack.Item, "version": run.Version, "external_ref": l.stack.ExternalRef}
	if err := l.audit(ctx, "stack."+string(run.Action), details); err != nil {
		return err
	}
	return l.enqueue(ctx)
}

// newLineage returns a random UUID, as the engines use for a lineage.
func newLineage() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
