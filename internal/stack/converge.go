package stack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
)

// converge brings a stack's components, and then its own module, to what its run's version and inputs ask for.
// Last go the components that it no longer has.
func (r *round) converge(ctx context.Context, l *locked, turn bool) (standing, error) {
	version, versionErr := r.catalog.In(r.tx).Version(ctx, l.actor, l.stack.Item, l.run.Version)
	inputs, inputsErr := r.runInputs(l.run)
	links, linksErr := r.links(ctx, l)
	if err := cmp.Or(versionErr, inputsErr, linksErr); err != nil {
		return standing{}, err
	}
	f := family{round: r, parent: l, scope: version.Schema.NewScope(inputs, surroundings(l.stack, r.workspace)), spare: links, done: map[string]bool{}}
	st, err := f.converge(ctx, version, inputs, turn)
	if isFailure(err) {
		err = failure(err.Error() + f.mismatch)
	}
	return st, err
}

func (f *family) converge(ctx context.Context, version *catalog.Version, inputs seal.Values, turn bool) (standing, error) {
	l, schema, allDone := f.parent, &version.Schema, true
	for _, c := range schema.Components {
		if err := f.provide(ctx, c, turn); err != nil {
			return standing{}, err
		}
		allDone = allDone && f.done[c.Name]
	}

	resolved := f.scope.Resolve()
	if err := schema.Check(inputs, resolved); err != nil {
		return standing{}, failure("The stack's inputs are not valid: " + err.Err().Error())
	}
	own := standing{}
	if wired, known := schema.Wired(resolved); known {
		var err error
		if own, err = f.driveOwn(ctx, l, version, wired, !allDone, turn && allDone); err != nil {
			return standing{}, err
		}
	} else if allDone && !l.run.Preview {
		return standing{}, failure("An input of the stack's own module cannot be computed from its components' outputs.")
	} else {
		own.done = allDone
		f.note(l, plan.Component{Item: l.stack.Item, StackID: l.stack.ID, Status: plan.Deferred})
	}
	gone, err := f.letGo(ctx, l, f.spare, turn && allDone && own.done)
	if err != nil {
		return standing{}, err
	}
	return f.conclude(own, allDone && own.done && gone)
}

// A family is one stack's components, in one round.
type family struct {
	*round
	parent *locked
	scope  *module.Scope
	spare  []db.ListLinksRow // those of its links that nothing has asked for yet
	done   map[string]bool   // by component

	mismatch string // a sentence about a shared component on another version, for a failure that this may explain
}

// conclude adds the manifest's outputs to the module's, and keeps them once they are final.
func (f *family) conclude(own standing, done bool) (standing, error) {
	l := f.parent
	added, err := f.scope.Outputs()
	if err != nil {
		return standing{}, failure("The manifest is at fault in " + err.Error() + ".")
	}
	st := standing{done: done}
	if own.outputs != nil {
		st.outputs = maps.Clone(own.outputs)
		maps.Copy(st.outputs, added)
	}
	switch {
	case l.run.Preview:
		l.foreseen = st.outputs
	case done && len(added) > 0:
		l.stack.Outputs = f.keys.SealJSON(stackOutputsAt(l.stack), added)
	case done:
		l.stack.Outputs = nil
	}
	return st, nil
}

// provide sees to each instance of a component.
func (f *family) provide(ctx context.Context, c module.Component, turn bool) error {
	early := slices.ContainsFunc(c.After, func(name string) bool { return !f.done[name] })
	instances, known, err := f.scope.Expand(c)
	if err != nil {
		return failure("The manifest is at fault: " + err.Error() + ".")
	}
	if !known {
		f.claim(func(link db.ListLinksRow) bool { return link.Component.Name == c.Name })
		st, err := f.postpone(c, c.Address(), early)
		f.done[c.Name] = st.done
		return err
	}
	version, err := f.catalog.In(f.tx).Version(ctx, f.parent.actor, c.Item, c.Version)
	if err != nil {
		return err
	}
	outputs, done := map[string]seal.Values{}, true
	for _, instance := range instances {
		w := want{Component: c, Instance: instance, version: version, early: early, turn: turn && !early}
		var st standing
		switch {
		case instance.Inputs == nil:
			f.claim(func(link db.ListLinksRow) bool { return link.Component.Address == instance.Address && w.fits(link) })
			st, err = f.postpone(c, instance.Address, early)
		case c.Shared:
			st, err = f.share(ctx, w)
		default:
			st, err = f.own(ctx, w)
		}
		if err != nil {
			return err
		}
		outputs[instance.Key], done = withNulls(st.outputs, &cmp.Or(st.version, version).Schema), done && st.done
	}
	f.scope.Learn(c, outputs)
	f.done[c.Name] = done
	return nil
}

// withNulls adds the outputs that are null, which a state leaves out.
func withNulls(outputs seal.Values, schema *module.Schema) seal.Values {
	if outputs = maps.Clone(outputs); outputs != nil {
		for _, out := range schema.Outputs {
			if _, present := outputs[out.Name]; !present {
				outputs[out.Name] = seal.Value{JSON: json.RawMessage("null")}
			}
		}
	}
	return outputs
}

// postpone shows a component as deferred. In a preview nothing is applied, so that is all that becomes of it.
func (f *family) postpone(c module.Component, address string, early bool) (standing, error) {
	if !early && !f.parent.run.Preview {
		return standing{}, failure("The inputs of " + within(f.parent.run.Path, address) + " cannot be computed: one of them is too large, or is a secret that only the module's default gives.")
	}
	f.note(f.parent, plan.Component{Address: address, Item: c.Item, Shared: c.Shared, Status: plan.Deferred})
	return standing{done: f.parent.run.Preview && !early}, nil
}

// claim takes the links that match out of the spare ones, and returns the stack of the last, or "".
func (f *family) claim(matches func(db.ListLinksRow) bool) (stackID string) {
	f.spare = slices.DeleteFunc(f.spare, func(link db.ListLinksRow) bool {
		if matches(link) {
			stackID = link.Component.ComponentID
		}
		return matches(link)
	})
	return stackID
}

// A want is one instance of a component, whose inputs are known.
type want struct {
	module.Component
	module.Instance
	version *catalog.Version
	early   bool // something that it reads is yet to be applied
	turn    bool
}

func (w want) fits(link db.ListLinksRow) bool {
	return link.Item == w.Item && (link.SharedKey != "") == w.Shared
}

func (w want) address() string { return w.Instance.Address }

func (w want) inputs() seal.Values { return w.version.Schema.Marked(w.Instance.Inputs) }

// own sees to an instance that is its parent's alone.
func (f *family) own(ctx context.Context, w want) (standing, error) {
	stackID := f.claim(func(link db.ListLinksRow) bool { return link.Component.Address == w.address() && w.fits(link) })
	if run := f.latest(f.parent, w.address(), stackID); run != nil && (stackID != "" || run.Preview) {
		l, err := f.lock(ctx, run.StackID, run.ID)
		if err != nil {
			return standing{}, err
		}
		if st, again, err := f.resume(ctx, l, w); !again {
			return st, err
		}
	}
	if stackID == "" {
		return f.order(ctx, w, "")
	}
	l, err := f.lock(ctx, stackID, "")
	if err != nil {
		return standing{}, err
	}
	return f.update(ctx, l, w)
}

// resume drives a component's run, or reports that the component needs another.
func (f *family) resume(ctx context.Context, l *locked, w want) (st standing, again bool, err error) {
	o, optionsErr := f.options(l.run)
	given, inputsErr := f.runInputs(l.run)
	if err := cmp.Or(optionsErr, inputsErr); err != nil {
		return st, false, err
	}
	if isRetried(l.run, o) {
		if w.early || l.run.Preview {
			st, err = f.postpone(w.Component, w.address(), w.early)
			return st, false, err
		}
		return st, true, nil
	}
	if !w.Shared && l.run.Status == Waiting && !f.hasApplied(l.run) && !sameValues(given, w.inputs()) { // what it reads was planned again
		if err := l.stop(ctx, givingWay, false); err != nil || isDone(l.run.Status) {
			return st, err == nil, err
		}
	}
	st, err = f.drive(ctx, l, w.turn)
	if isFailure(err) && (l.run.Status == Superseded || isRetried(l.run, o)) { // it has ended in this round
		f.planning++
		return standing{}, false, nil
	}
	return st, false, err
}

// isRetried reports whether a run's plan may have failed only for coming before what it reads exists, as a data source's would.
func isRetried(run db.Run, o options) bool {
	return o.Early && run.Status == Failed && run.ApplyStartedAt == nil && (run.Coordinates || run.PlanDigest == "")
}

func sameValues(a, b seal.Values) bool {
	return maps.EqualFunc(a, b, func(a, b seal.Value) bool { return bytes.Equal(a.JSON, b.JSON) })
}

// driveOwn sees to a stack's own module, in a run aside on that same stack.
func (r *round) driveOwn(ctx context.Context, l *locked, version *catalog.Version, wired seal.Values, early, turn bool) (standing, error) {
	if version.Schema.NoModule && l.stack.StateNumber == 0 {
		return standing{done: true, outputs: seal.Values{}}, nil
	}
	own := *l
	defer func() { l.stack = own.stack }()
	if run := r.latest(l, "", l.stack.ID); run != nil {
		var err error
		if own.run, err = r.tx.GetRun(ctx, run.TenantID, run.ID); err != nil { // it may have moved before the stack was locked
			return standing{}, err
		}
		o, err := r.options(own.run)
		switch retried := isRetried(own.run, o); {
		case err != nil:
			return standing{}, err
		case retried && (early || l.run.Preview):
			r.note(l, plan.Component{Item: l.stack.Item, StackID: l.stack.ID, Status: plan.Deferred})
			return standing{done: !early}, nil
		case own.run.Status == Waiting && !sameValues(o.Wired, wired):
			if err := own.stop(ctx, givingWay, false); err != nil {
				return standing{}, err
			}
		case !retried:
			return r.drive(ctx, &own, turn)
		}
	}
	d, err := r.draftUnder(l, "", l.run.Action, version, early || l.run.Preview && l.run.Action != Destroy && len(version.Schema.Components) > 0)
	if err != nil {
		return standing{}, err
	}
	asked, optionsErr := r.options(l.run)
	inputs, inputsErr := r.runInputs(l.run)
	if err := cmp.Or(optionsErr, inputsErr); err != nil {
		return standing{}, err
	}
	d.aside, d.inputs, d.options.Own, d.options.Wired = true, inputs, true, wired
	d.options.Replace, d.options.Imports, d.options.ByApprover = asked.Replace, asked.Imports, asked.ByApprover
	r.planning++
	return standing{}, r.start(ctx, &own, d)
}

// draftUnder begins a run that parent coordinates.
func (r *round) draftUnder(parent *locked, address string, action Action, version *catalog.Version, early bool) (draft, error) {
	above, err := r.options(parent.run)
	return draft{
		action: action, version: version, parent: &parent.run, address: address,
		preview: parent.run.Preview, aside: onlyReads(parent.run), scheduled: parent.run.Scheduled,
		options: options{Within: r.root.run.Action, Harmless: above.Harmless, Early: early},
	}, err
}

func (r *round) note(parent *locked, part plan.Component) {
	part.Address = within(parent.run.Path, part.Address)
	r.notes = append(r.notes, part)
}
