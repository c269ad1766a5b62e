package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Request asks for a run on an existing stack. Its JSON is its fingerprint, so a new field must be omitted when empty.
type Request struct {
	StackID string                     `json:"stack_id"`
	Action  Action                     `json:"action"`
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`  // merged over the stack's
	Version string                     `json:"version,omitempty"` // by default the stack's
	Replace []string                   `json:"replace,omitempty"`
	Imports []module.Import            `json:"imports,omitzero"` // if nil, those of an order that has not made anything yet
	Preview bool                       `json:"preview,omitempty"`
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
	only("replace", len(r.Replace) > 0, Update)
	only("imports", len(r.Imports) > 0, Update)
	return faults.Err()
}

// Start queues a run. It supersedes a run that awaits approval, unless it is a preview, and fails beside any other active run.
func (s *Service) Start(ctx context.Context, actor tenant.Actor, r Request, key string) (Run, error) {
	if _, err := s.stackRow(ctx, actor, tenant.Manage, r.StackID); err != nil {
		return Run{}, err
	}
	run, err := s.once(ctx, actor, key, r, func() (recorder, error) {
		return func(tx *store.Tx) (db.Run, error) {
			l, err := lock(ctx, tx, actor, r.StackID, "")
			if err != nil {
				return db.Run{}, err
			}
			next, err := s.draftRun(ctx, l, r)
			if err == nil {
				err = s.start(ctx, l, next)
			}
			return l.run, err
		}, r.check()
	})
	if err != nil {
		return Run{}, err
	}
	return s.toRun(run)
}

// A draft is a run that has passed its checks, and is yet to be recorded.
type draft struct {
	id             string
	action         Action
	version        string
	inputs         seal.Values
	options        options
	preview, aside bool
}

// draftRun checks a request against the locked stack, and changes nothing.
func (s *Service) draftRun(ctx context.Context, l *locked, r Request) (d draft, err error) {
	d = draft{id: store.NewID("run"), action: r.Action, preview: r.Preview, aside: r.Preview}
	if err := l.admits(ctx, r.Action, r.Preview); err != nil {
		return d, err
	}
	version, err := s.versionFor(ctx, l, r.Version)
	if err != nil {
		return d, err
	}
	w, err := s.workspaces.ByID(ctx, l.Queries, l.actor, l.stack.WorkspaceID)
	if err != nil {
		return d, err
	}
	if d.inputs, err = s.stackInputs(l.stack); err != nil {
		return d, err
	}
	d.version, d.inputs = version.Name, version.Schema.Carry(d.inputs)
	maps.Copy(d.inputs, version.Schema.Given(r.Inputs))
	resolved := version.Schema.Resolve(d.inputs, surroundings(l.stack, w))

	var faults fault.Fields
	switch r.Action {
	case Update:
		faults = append(version.Schema.Check(d.inputs, resolved), version.Schema.Validate(resolved)...)
		d.options, err = s.optionsFor(ctx, l, r, &faults)
	case Destroy: // a stack with nothing in it can be destroyed whatever its validation blocks say
		faults = version.Schema.Check(d.inputs, resolved)
	default: // with nothing given, there is nothing for the caller to mend
	}
	return d, cmp.Or(err, faults.Err())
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
	case changes && l.stack.ProtectedBy != "" && (action == Destroy || action == Abandon):
		return fault.New(fault.Protected, "%s has protected the stack from being destroyed. Have that lifted first.", l.stack.ProtectedBy)
	case !isDone(l.run.Status) && l.run.Status != AwaitingApproval:
		return fault.New(fault.RunActive, "Run %s is %s on this stack. Wait for it to end, or cancel it.", l.run.ID, l.run.Status)
	}
	return nil
}

// versionFor lets a stack keep its own version even where its item is no longer offered.
func (s *Service) versionFor(ctx context.Context, l *locked, name string) (*catalog.Version, error) {
	items, service := s.catalog.In(l.Tx), tenant.Service(l.stack.TenantID)
	if name == "" || name == l.stack.Version {
		return items.Version(ctx, service, l.stack.Item, l.stack.Version)
	}
	return items.Orderable(ctx, service, l.stack.WorkspaceID, l.stack.Item, name)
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

// start records a run on a stack that admits it, and calls a worker.
func (s *Service) start(ctx context.Context, l *locked, d draft) error {
	if err := s.follow(ctx, l, d); err != nil {
		return err
	}
	return l.enqueue(ctx)
}

// follow records a run as the next of its stack. Unless it is aside, it ends those that give way to it.
func (s *Service) follow(ctx context.Context, l *locked, d draft) error {
	if !d.aside {
		if err := l.makeWay(ctx, d.id); err != nil {
			return err
		}
	}
	if err := s.recordRun(ctx, l, d); err != nil {
		return err
	}
	return l.saveStack(ctx)
}

func (l *locked) makeWay(ctx context.Context, nextID string) error {
	open, err := l.ListOpenRuns(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return fmt.Errorf("list the stack's runs: %w", err)
	}
	for i := 0; i < len(open) && err == nil; i++ {
		err = l.beside(open[i], func() error {
			switch {
			case l.run.Status == AwaitingApproval:
				return l.move(ctx, Superseded, "Superseded by run "+nextID+"; nothing was applied.")
			case isScheduled(l.run):
				return l.stop(ctx, givingWay, true) // it writes nothing, so killing it loses nothing
			default:
				return nil
			}
		})
	}
	return err
}

// recordRun stores a run with its event and its audit entry. The caller saves the stack.
func (s *Service) recordRun(ctx context.Context, l *locked, d draft) (err error) {
	was, key := l.stack.Status, db.Run{TenantID: l.stack.TenantID, ID: d.id}
	if d.action == Create {
		was = db.StackStatusFailed // if the first run never applies, what is left is a stack that failed
	}
	l.run, err = l.CreateRun(ctx, db.CreateRunParams{
		TenantID: key.TenantID, ID: d.id, StackID: l.stack.ID, WorkspaceID: l.stack.WorkspaceID, Action: d.action, Preview: d.preview, Aside: d.aside,
		Message: "Waiting for a worker.", Version: d.version, StackWas: was, RequestedBy: l.actor.Name, RequestedFor: l.actor.OnBehalfOf,
		Inputs: s.keys.SealJSON(runAt("runs.inputs", key), d.inputs), Options: s.keys.SealJSON(runAt("runs.options", key), d.options),
	})
	if err != nil {
		return fmt.Errorf("record run: %w", err)
	}
	if !d.aside {
		l.stack.RunID, l.stack.Status = d.id, stackStatus(l.run)
	}
	if err := l.record(ctx, "run."+string(Queued)); err != nil || isScheduled(l.run) {
		return err
	}
	action, details := string(d.action), tenant.Details{"item": l.stack.Item, "version": d.version, "external_ref": l.stack.ExternalRef}
	if d.preview {
		action = "preview"
	}
	if n := len(d.options.Imports); n > 0 {
		details["imports"] = strconv.Itoa(n)
	}
	return l.audit(ctx, "stack."+action, details)
}
