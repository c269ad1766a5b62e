package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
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
	Lifetime    string                     `json:"lifetime,omitempty"` // as fault.ReadDuration takes it; by default what the item and the workspace say
	Imports     []module.Import            `json:"imports,omitempty"`
	Preview     bool                       `json:"preview,omitempty"`
	Form        bool                       `json:"form,omitempty"`   // the inputs are text
	Shared      bool                       `json:"shared,omitempty"` // make it the shared component for its item and inputs, and retain it

	Owner string `json:"-"` // by default whoever orders
	Then  Hook   `json:"-"`

	// State is a state file from elsewhere, for the stack to start from.
	State json.RawMessage `json:"state,omitempty"`

	// TerraformWorkspace is what the module sees as terraform.workspace. By default it is unique to the stack.
	TerraformWorkspace string `json:"terraform_workspace,omitempty"`
}

func (o Order) owner(actor tenant.Actor) string { return cmp.Or(o.Owner, actor.Person()) }

// Order checks an order, and records its stack, run, event and job in one transaction.
// With a key, the same order again returns the same stack.
func (s *Service) Order(ctx context.Context, actor tenant.Actor, o Order, key string) (Stack, error) {
	if _, err := actor.Reach(tenant.Order); err != nil {
		return Stack{}, err
	}
	var made *locked
	run, err := s.once(ctx, actor, key, o, func() (recorder, error) {
		c, err := s.check(ctx, actor, o)
		return o.Then.after(func(tx *store.Tx) (_ db.Run, err error) {
			if made, err = s.create(ctx, tx, actor, o, c); err != nil {
				return db.Run{}, err
			}
			return made.run, nil
		}), err
	})
	if store.Violates(err, "live_stack_name_is_unique") {
		return Stack{}, fault.New(fault.NameTaken, "The workspace %q already has a stack named %q. Choose another name, or give none.", o.Workspace, o.Name)
	}
	if store.Violates(err, "shared_component_is_unique") {
		return Stack{}, fault.New(fault.NameTaken, "The workspace %q already has a shared component of %q with these inputs.", o.Workspace, o.Item)
	}
	if err != nil {
		return Stack{}, err
	}
	if made == nil || made.run.ID != run.ID { // it is a repeat
		return s.Get(ctx, actor, run.StackID)
	}
	return s.toStack(db.DescribeStackRow{Stack: made.stack, Run: made.run, Workspace: o.Workspace})
}

// A checked is what an order has been found to mean.
type checked struct {
	workspace   *workspace.Workspace
	version     *catalog.Version
	inputs      seal.Values
	options     options
	adopted     *state.Snapshot
	lifetime    time.Duration
	id, name    string // of the stack to be
	externalRef string
}

func (c checked) resolve() module.Resolved {
	return c.version.Schema.Resolve(c.inputs, c.surroundings())
}

func (c checked) surroundings() module.Surroundings {
	return surroundings(db.Stack{ID: c.id, Name: c.name, ExternalRef: c.externalRef}, c.workspace)
}

func (s *Service) check(ctx context.Context, actor tenant.Actor, o Order) (checked, error) {
	w, version, err := s.lookUp(ctx, actor, o)
	if err != nil {
		return checked{}, err
	}
	return checkOrder(ctx, newInspection(s.catalog.Reader, actor.TenantID), actor, o, w, version)
}

func checkOrder(ctx context.Context, i *inspection, actor tenant.Actor, o Order, w *workspace.Workspace, version *catalog.Version) (checked, error) {
	c := checked{workspace: w, version: version, id: store.NewID("stk"), externalRef: o.ExternalRef}
	c.name = cmp.Or(o.Name, madeUpName(o.Item, c.id))
	var faults fault.Fields
	c.inputs, faults = readInputs(&version.Schema, w, o.Inputs, o.Form)
	more, err := i.check(ctx, &version.Schema, c.inputs, c.surroundings())
	if err != nil {
		return c, err
	}
	faults = besides(faults, more)
	guard := newAddressGuard(actor, w, version)
	faults = besides(faults, guard.checkInputs(c.inputs, c.surroundings(), nil))
	faults = append(faults, guard.checkNames(o)...)
	faults.CheckLabel("name", o.Name, 128)
	faults.CheckLabel("external_ref", o.ExternalRef, 255)
	if o.TerraformWorkspace != "" {
		faults.CheckName("terraform_workspace", o.TerraformWorkspace)
	}

	lifetimes := w.Lifetimes.And(version.Lifetimes)
	if o.State != nil || o.Shared {
		// Whoever writes a state can have the workspace's credentials destroy any object, and others will rely on a shared component.
		if err := actor.MayIn(tenant.Administer, w.ID); err != nil {
			return c, err
		}
		lifetimes.Default = lifetimes.Max // what was made to last must not expire unasked
	}
	if c.lifetime = checkLifetime(o.Lifetime, lifetimes, &faults); o.Shared {
		c.lifetime = 0
	}
	c.options = checkOptions(nil, o.Imports, c.readState(o.State, &faults), &faults)
	c.options.ByApprover = actor.MayIn(tenant.Approve, w.ID) == nil
	if version.Schema.NoModule && (o.State != nil || len(o.Imports) > 0) {
		faults.Add("item", "is components alone, so it has no resources to import or adopt")
	}
	return c, faults.Err()
}

func surroundings(stack db.Stack, w *workspace.Workspace) module.Surroundings {
	return module.Surroundings{StackID: stack.ID, StackName: stack.Name, ExternalRef: stack.ExternalRef, WorkspaceName: w.Name, WorkspaceVariables: w.Reveal().Variables}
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

func (s *Service) create(ctx context.Context, tx *store.Tx, actor tenant.Actor, o Order, c checked) (*locked, error) {
	held, err := tx.HoldWorkspace(ctx, actor.TenantID, c.workspace.ID)
	w := held.Workspace
	switch {
	case err != nil:
		return nil, fmt.Errorf("read workspace: %w", err)
	case w.DeletedAt != nil:
		return nil, fault.New(fault.NotFound, "The workspace %q has just been deleted.", w.Name)
	case o.Preview: // it makes nothing
	case w.Frozen:
		return nil, errFrozen(w.Name)
	case !o.Shared:
		if err := checkQuotas(ctx, tx, held.Tenant, c.workspace, o.owner(actor)); err != nil {
			return nil, err
		}
	}
	if c.adopted != nil {
		if err := s.checkNotAdopted(ctx, tx, actor, c.adopted); err != nil {
			return nil, err
		}
	}
	l := &locked{Tx: tx, actor: actor, within: &w}
	first := draft{id: store.NewID("run"), action: Create, version: c.version, inputs: c.inputs, options: c.options, preview: o.Preview, aside: o.Preview}
	if l.stack, err = tx.CreateStack(ctx, s.newStack(actor, w, o, c, first.id)); err != nil {
		return nil, fmt.Errorf("record stack: %w", err)
	}
	if err := s.recordRun(ctx, l, first); err != nil {
		return nil, err
	}
	if c.adopted != nil {
		if err := s.adopt(ctx, l, c); err != nil {
			return nil, err
		}
	}
	return l, l.enqueue(ctx)
}

func (s *Service) newStack(actor tenant.Actor, w db.Workspace, o Order, c checked, runID string) db.CreateStackParams {
	row := db.CreateStackParams{
		TenantID: actor.TenantID, ID: c.id, WorkspaceID: w.ID, Name: c.name, Item: o.Item, Version: c.version.Name,
		ExternalRef: o.ExternalRef, Owner: o.owner(actor), OrderedBy: actor.Name, Status: db.StackStatusProvisioning,
		Lineage: newLineage(), EngineName: cmp.Or(o.TerraformWorkspace, "stk-"+c.id[len(c.id)-12:]),
		RunID: runID, Inputs: s.keys.SealJSON(stackInputsAt(actor.TenantID, c.id), c.inputs),
	}
	if c.adopted != nil {
		row.Adopting, row.Lineage = true, c.adopted.Lineage()
	}
	if c.lifetime > 0 {
		row.ExpiresAt = new(time.Now().Add(c.lifetime))
		row.ExpiryDueAt = firstWarning(*row.ExpiresAt)
	}
	if w.DriftInterval > 0 {
		row.DriftDueAt = someTimeWithin(w.DriftInterval)
	}
	if o.Shared {
		row.Component, row.Retained, row.SharedKey = true, true, sharedKey(w.ID, c.version, c.inputs)
	}
	if o.Preview {
		row.Preview, row.Status, row.ExpiryDueAt, row.DriftDueAt = true, db.StackStatusDestroyed, nil, nil
	}
	return row
}

func sharedKey(workspaceID string, version *catalog.Version, inputs seal.Values) string {
	return version.Schema.SharedKey(workspaceID+"/"+version.Item, inputs)
}

// newLineage returns a random UUID, as the engines use for a lineage.
func newLineage() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
