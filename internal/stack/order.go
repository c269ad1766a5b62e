package stack

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/store"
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

	Dependencies map[string]string `json:"dependencies,omitempty"` // stacks, as an id or WORKSPACE/NAME
	Debug        bool              `json:"debug,omitempty"`

	Labels     label.Set `json:"labels,omitempty"`
	Owner      string    `json:"owner,omitempty"`       // by default the beneficiary, or else whoever orders
	InputsFrom string    `json:"inputs_from,omitempty"` // the id of a run, whose inputs lie beneath these

	Beneficiary string `json:"-"` // whom an integration orders for, if not the person who has asked it
	Then        Hook   `json:"-"`

	// State is a state file from elsewhere, for the stack to start from.
	State json.RawMessage `json:"state,omitempty"`

	// TerraformWorkspace is what the module sees as terraform.workspace. By default it is unique to the stack.
	TerraformWorkspace string `json:"terraform_workspace,omitempty"`
}

// Order checks an order, and records its stack, run, event and job in one transaction.
// With a key, the same order again returns the same stack.
func (s *Service) Order(ctx context.Context, actor access.Actor, o Order, key string) (Stack, error) {
	if _, err := actor.Reach(access.Order); err != nil {
		return Stack{}, err
	}
	checked, refusal := s.check(ctx, actor, o)
	var made *lifecycle.Run
	run, err := s.once(ctx, actor, request{
		key: key, body: o, refusal: refusal, then: o.Then,
		record: func(tx *stacktx.Tx) (_ *lifecycle.Run, err error) {
			made, err = create(ctx, tx, checked)
			return made, err
		},
	})
	switch {
	case IsNameTaken(err):
		return Stack{}, start.ErrNameTaken(o.Workspace, checked.stack.Name)
	case store.Violates(err, "shared_component_is_unique"):
		return Stack{}, fault.New(fault.NameTaken, "The workspace %q already has a shared component of %q with these inputs.", o.Workspace, o.Item)
	case err != nil:
		return Stack{}, err
	case run != made: // it is a repeat
		return s.Get(ctx, actor, run.StackID)
	default:
		return showStack(ctx, s.db.Reader, stacktx.Described{Stack: checked.stack, Run: run, Workspace: o.Workspace})
	}
}

// IsNameTaken reports whether an order has failed because a live stack has the order's name.
func IsNameTaken(err error) bool { return store.Violates(err, "live_stack_name_is_unique") }

func create(ctx context.Context, tx *stacktx.Tx, c CheckedOrder) (*lifecycle.Run, error) {
	quotas, err := admitOrder(ctx, tx, c)
	if err != nil {
		return nil, err
	}
	run, err := startStack(ctx, tx, c)
	if err != nil {
		return nil, err
	}
	return run, quotas.Settle(ctx, tx, 0)
}

// admitOrder makes the checks that hold only under the workspace's lock, and returns the quotas that the order counts against.
func admitOrder(ctx context.Context, tx *stacktx.Tx, c CheckedOrder) (start.Quotas, error) {
	w, owningTenant, err := tx.HoldWorkspace(ctx, c.workspace.ID)
	if err != nil {
		return nil, err
	}
	if err := checkFirstNameIsFree(ctx, tx, c); err != nil {
		return nil, err
	}
	if c.stack.Preview {
		return nil, start.CheckNameIsFree(ctx, tx.Reader, c.stack.TenantID, w.Name, c.stack.Name)
	}
	if err := w.CheckNotFrozen(); err != nil {
		return nil, err
	}
	if c.stack.IsComponent() {
		return nil, nil
	}
	return start.AllQuotas(owningTenant, c.workspace, c.stack.Owner), nil
}

// checkFirstNameIsFree refuses the name after which a renamed stack of the same item may have named its objects.
func checkFirstNameIsFree(ctx context.Context, tx *stacktx.Tx, c CheckedOrder) error {
	if !c.version.Schema.ReadsStackName() {
		return nil
	}
	renamed, err := tx.StacksFirstNamed(ctx, c.stack.TenantID, c.workspace.ID, []string{c.stack.Name})
	if err != nil {
		return err
	}
	for _, other := range renamed {
		if other.Item == c.stack.Item {
			return fault.New(fault.NameTaken, "A stack was ordered as %q, and its resources still use that name. Choose another name.", c.stack.Name)
		}
	}
	return nil
}

func startStack(ctx context.Context, tx *stacktx.Tx, c CheckedOrder) (*lifecycle.Run, error) {
	if c.adopted != nil {
		if err := checkNotAdopted(ctx, tx, c.adopted); err != nil {
			return nil, err
		}
	}
	if err := dependency.Hold(ctx, tx, c.stack, c.stack.Dependencies); err != nil {
		return nil, err
	}
	if c.lifetime > 0 {
		now := time.Now()
		c.stack.ExpireAt(new(now.Add(c.lifetime)), now)
	}
	run, err := start.Run(ctx, tx, c.stack, c.draft)
	if err != nil {
		return nil, err
	}
	if c.adopted == nil {
		return run, nil
	}
	return run, adopt(ctx, tx, c, run)
}
