package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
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
	Unset   []string                   `json:"unset,omitempty"`   // inputs that the stack is no longer to have
	Version string                     `json:"version,omitempty"` // by default the stack's
	Replace []string                   `json:"replace,omitempty"`
	Imports []module.Import            `json:"imports,omitzero"` // if nil, those of an order that has not made anything yet
	Preview bool                       `json:"preview,omitempty"`
	Form    bool                       `json:"form,omitempty"` // the inputs are text, and a blank keeps the stack's
	Then    Hook                       `json:"-"`

	harmless bool // a destructive plan is refused
}

func (r Request) check() error {
	var faults fault.Fields
	only := func(path string, given bool, actions ...Action) {
		if given && !slices.Contains(actions, r.Action) {
			faults.Add(path, "cannot go with the action %s", r.Action)
		}
	}
	if !slices.Contains([]Action{Update, Destroy, Drift, Refresh}, r.Action) {
		faults.Add("action", "must be update, destroy, drift or refresh; for a new stack, send an order")
	}
	only("inputs", len(r.Inputs) > 0, Update, Destroy)
	only("version", r.Version != "", Update, Destroy)
	only("preview", r.Preview, Update, Destroy)
	only("unset", len(r.Unset) > 0, Update)
	only("replace", len(r.Replace) > 0, Update)
	only("imports", len(r.Imports) > 0, Update)
	return faults.Err()
}

// Start queues a run. Unless it only reads, it supersedes a run that awaits approval. It fails beside any other active run.
func (s *Service) Start(ctx context.Context, actor tenant.Actor, r Request, key string) (Run, error) {
	if _, err := s.stackRow(ctx, actor, tenant.Manage, r.StackID); err != nil {
		return Run{}, err
	}
	run, err := s.once(ctx, actor, key, r, func() (recorder, error) {
		return r.Then.after(func(tx *store.Tx) (db.Run, error) {
			l, err := lock(ctx, tx, actor, r.StackID, "")
			if err != nil {
				return db.Run{}, err
			}
			return s.startRequested(ctx, l, r)
		}), r.check()
	})
	if err != nil {
		return Run{}, err
	}
	return s.toRun(run)
}

// An Upgrade moves a stack from one version to another.
type Upgrade struct {
	StackID, From, To string
	Preview           bool
	Harmless          bool // a destructive plan is refused, whatever an earlier preview has shown
}

// Upgrade starts an upgrade within the caller's transaction. Unlike Start it supersedes nothing:
// it fails unless the stack is ready and idle. After a fault, the transaction can go on.
func (s *Service) Upgrade(ctx context.Context, tx *store.Tx, actor tenant.Actor, u Upgrade) (runID string, err error) {
	l, err := lock(ctx, tx, actor, u.StackID, "")
	switch {
	case err != nil:
		return "", err
	case l.stack.Status != db.StackStatusReady || !isDone(l.run.Status):
		return "", fault.New(fault.WrongStatus, "The stack is %s, and its run is %s.", l.stack.Status, l.run.Status)
	case l.stack.Version != u.From:
		return "", fault.New(fault.WrongStatus, "The stack has been moved to version %s meanwhile.", l.stack.Version)
	}
	if err := actor.MayOn(tenant.Manage, l.stack); err != nil {
		return "", err
	}
	run, err := s.startRequested(ctx, l, Request{Action: Update, Version: u.To, Preview: u.Preview, harmless: u.Harmless})
	return run.ID, err
}

func (s *Service) startRequested(ctx context.Context, l *locked, r Request) (db.Run, error) {
	next, err := s.draftRun(ctx, l, r)
	if err != nil {
		return db.Run{}, err
	}
	err = s.start(ctx, l, next)
	return l.run, err
}

// draftRun checks a request against the locked stack, and changes nothing.
func (s *Service) draftRun(ctx context.Context, l *locked, r Request) (d draft, err error) {
	// A check must not cost anyone the plan that they are reviewing.
	d = draft{action: r.Action, preview: r.Preview, aside: r.Preview || r.Action == Drift && l.run.Status == AwaitingApproval}
	if err := cmp.Or(l.admits(ctx, r.Action, r.Preview), l.admitsAsComponent(ctx, r)); err != nil {
		return d, err
	}
	version, err := versionFor(ctx, s.catalog.In(l.Tx), l.stack, r.Version)
	if err != nil {
		return d, err
	}
	w, err := s.workspaces.ByID(ctx, l.Queries, l.actor, l.stack.WorkspaceID)
	if err != nil {
		return d, err
	}
	own, err := s.stackInputs(l.stack)
	if err != nil {
		return d, err
	}
	given, faults := readInputs(&version.Schema, w, r.Inputs, r.Form)
	d.version = version
	d.inputs = mergeInputs(&version.Schema, own, given, r, &faults)

	var more fault.Fields
	switch r.Action {
	case Update:
		more, err = s.checkUpdate(ctx, l, r, w, &d)
	case Destroy:
		more, err = s.checkDestroy(ctx, l, w, d)
	default: // with nothing given, there is nothing for the caller to mend
		return d, nil
	}
	if err != nil {
		return d, err
	}
	faults = besides(faults, more)
	if more, err = s.checkAddresses(ctx, l, w, own, d); err != nil {
		return d, err
	}
	faults = besides(faults, more)
	return d, faults.Err()
}

// checkUpdate also gives the draft its options.
func (s *Service) checkUpdate(ctx context.Context, l *locked, r Request, w *workspace.Workspace, d *draft) (fault.Fields, error) {
	inspection := newInspection(s.catalog.In(l.Tx), l.stack.TenantID)
	faults, err := inspection.check(ctx, &d.version.Schema, d.inputs, surroundings(l.stack, w))
	if err != nil {
		return nil, err
	}
	d.options, err = s.optionsFor(ctx, l, r, &faults)
	d.options.Harmless = r.harmless
	return faults, err
}

// checkDestroy leaves out the validation blocks: a stack with nothing in it can be destroyed whatever they say.
func (s *Service) checkDestroy(ctx context.Context, l *locked, w *workspace.Workspace, d draft) (fault.Fields, error) {
	last, err := s.lastApply(ctx, l.Queries, l.stack)
	if err != nil {
		return nil, err
	}
	around := surroundings(l.stack, w)
	last.restoreVariables(&d.version.Schema, d.inputs, around.WorkspaceVariables)
	return d.version.Schema.Check(d.inputs, d.version.Schema.Resolve(d.inputs, around)), nil
}

func (s *Service) checkAddresses(ctx context.Context, l *locked, w *workspace.Workspace, own seal.Values, d draft) (fault.Fields, error) {
	current := d.version
	if current.Name != l.stack.Version {
		var err error
		if current, err = versionFor(ctx, s.catalog.In(l.Tx), l.stack, ""); err != nil {
			return nil, err
		}
	}
	kept, _ := d.version.Schema.Carry(keptAddresses(own, current))
	return newAddressGuard(l.actor, w, d.version).checkInputs(d.inputs, surroundings(l.stack, w), kept), nil
}

// admits fails if the stack cannot take a new run of this kind now.
func (l *locked) admits(ctx context.Context, action Action, preview bool) error {
	w, err := l.workspace(ctx)
	switch changes := !preview && action != Drift; {
	case err != nil:
		return err
	case l.stack.Status == db.StackStatusDestroyed:
		return fault.New(fault.WrongStatus, "The stack is destroyed. Order a new one.")
	case changes && w.Frozen:
		return errFrozen(w.Name)
	case l.stack.ProtectedBy != "" && (action == Destroy || action == Abandon):
		return fault.New(fault.Protected, "%s has protected the stack from being destroyed. Have that lifted first.", l.stack.ProtectedBy)
	case !isDone(l.run.Status) && l.run.Status != AwaitingApproval:
		return fault.New(fault.RunActive, "Run %s is %s on this stack. Wait for it to end, or cancel it.", l.run.ID, l.run.Status)
	}
	return nil
}

// admitsAsComponent keeps a component's inputs, version and life in the hands of the stacks that have it. It can still be checked and repaired.
func (l *locked) admitsAsComponent(ctx context.Context, r Request) error {
	shared, moves := l.stack.SharedKey != "", r.Version != "" && r.Version != l.stack.Version
	switch {
	case shared && (len(r.Inputs) > 0 || len(r.Unset) > 0 && !moves):
		return fault.New(fault.Managed, "The stack is a shared component, and its inputs are what its users know it by. Change a user's inputs instead.")
	case l.stack.ParentID != "" && (len(r.Inputs)+len(r.Unset) > 0 && r.Action != Destroy || moves != (r.Action == Destroy)):
		return fault.New(fault.Managed, "The stack is a component of %s. Change or destroy that one instead.", l.stack.ParentID)
	case !shared || r.Action != Destroy:
		return nil
	}
	user, err := l.otherUser(ctx, "", "")
	if user != "" {
		return fault.New(fault.Managed, "The stack is a shared component, and %s still uses it. It can go once it has no user.", user)
	}
	return err
}

func (s *Service) optionsFor(ctx context.Context, l *locked, r Request, faults *fault.Fields) (options, error) {
	if r.Imports == nil && len(r.Replace) == 0 && l.stack.StateNumber == 0 { // or a retry would create what was to be imported
		last, err := l.LastChange(ctx, l.stack.TenantID, l.stack.ID)
		if err != nil {
			return options{}, fmt.Errorf("read the last run: %w", err)
		}
		o, err := s.options(last)
		return options{Imports: o.Imports, ByApprover: o.ByApprover}, err
	}
	if len(r.Replace)+len(r.Imports) == 0 {
		return options{}, nil
	}
	objects, err := s.objects(ctx, l, l.stack.StateNumber)
	o := checkOptions(r.Replace, r.Imports, objects, faults)
	o.ByApprover = l.actor.MayIn(tenant.Approve, l.stack.WorkspaceID) == nil
	return o, err
}
