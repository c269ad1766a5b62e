// Package dependency lets a stack read the outputs of others: it finds the stacks that an order names, keeps those from being
// destroyed, and follows their outputs.
package dependency

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Chooser finds the dependencies of stacks in one workspace. It remembers what it has read, for the rows of a sheet.
type Chooser struct {
	reader    stacktx.Reader
	actor     access.Actor
	workspace *workspace.Workspace
	sources   map[string]*source // by what they were called
}

// NewChooser returns a Chooser.
func NewChooser(r stacktx.Reader, actor access.Actor, w *workspace.Workspace) *Chooser {
	return &Chooser{reader: r, actor: actor, workspace: w, sources: map[string]*source{}}
}

// Choose returns a schema's dependencies with their outputs as they are now. Each is the stack that is given for it,
// as an id, WORKSPACE/NAME or NAME, or else the one that the dependent has already.
func (c *Chooser) Choose(ctx context.Context, schema *module.Schema, given map[string]string, has module.Upstreams) (chosen module.Upstreams, faults fault.Fields, err error) {
	byName := map[string]string{}
	for _, field := range slices.Sorted(maps.Keys(given)) {
		name := module.Match(field, schema.DependencyNames()) // a ServiceNow variable's name has no capitals and no hyphens
		if name == "" {
			faults.Add(pathOf(field), "is not a dependency of this item%s", fault.Suggest(field, schema.DependencyNames()))
		}
		byName[name] = given[field]
	}
	if len(schema.Dependencies) == 0 {
		return nil, faults, nil
	}
	chosen = module.Upstreams{}
	for _, d := range schema.Dependencies {
		called := strings.TrimSpace(byName[d.Name])
		if called == "" {
			called = has[d.Name].StackID
		}
		upstream, refusal, err := c.choose(ctx, d, called)
		if err != nil {
			return nil, nil, err
		}
		if refusal != "" {
			faults.Add(pathOf(d.Name), "%s", refusal)
			continue
		}
		chosen[d.Name] = upstream
	}
	return chosen, faults, nil
}

func pathOf(name string) string { return fmt.Sprintf("dependencies.%.100s", name) }

func (c *Chooser) choose(ctx context.Context, d module.Dependency, called string) (_ module.Upstream, refusal string, err error) {
	if called == "" {
		offer, err := c.offer(ctx, d.Item)
		return module.Upstream{}, "is required" + offer, err
	}
	found, err := c.find(ctx, called)
	if err != nil {
		return module.Upstream{}, "", err
	}
	isVisible := found != nil && found.stack.IsVisibleTo(c.workspace.ID)
	if !isVisible && (found == nil || c.actor.MayIn(access.View, found.stack.WorkspaceID) != nil) {
		offer, err := c.offer(ctx, d.Item)
		return module.Upstream{}, fmt.Sprintf("%.150q is no live stack that is visible to the workspace %s%s", called, c.workspace.Name, offer), err
	}
	if !isVisible {
		return module.Upstream{}, fmt.Sprintf("%s is not visible to the workspace %s; its owner can add that to its visible_to", found.stack.Name, c.workspace.Name), nil
	}
	if found.stack.Item != d.Item {
		return module.Upstream{}, fmt.Sprintf("must be a stack of %s, and %s is one of %s", d.Item, found.stack.Name, found.stack.Item), nil
	}
	if why := found.stack.WhyNoDependent(found.current); why != "" {
		return module.Upstream{}, found.stack.Name + " " + why, nil
	}
	upstream := module.Upstream{StackID: found.stack.ID, Outputs: seal.Values{}}
	for _, name := range d.Reads {
		upstream.Outputs[name], refusal = found.output(name, c.workspace.ID)
		if refusal != "" {
			return module.Upstream{}, refusal, nil
		}
	}
	return upstream, "", nil
}

// find returns nil if there is no such stack.
func (c *Chooser) find(ctx context.Context, called string) (*source, error) {
	if found, isKnown := c.sources[called]; isKnown {
		return found, nil
	}
	stack, err := c.findStack(ctx, called)
	if err != nil {
		return nil, err
	}
	if stack == nil {
		c.sources[called] = nil
		return nil, nil
	}
	found, err := readSource(ctx, c.reader, stack)
	if err != nil {
		return nil, err
	}
	found.current, err = c.reader.Run(ctx, stack.TenantID, stack.RunID)
	c.sources[called] = found
	return found, err
}

func (c *Chooser) findStack(ctx context.Context, called string) (*lifecycle.Stack, error) {
	var faults fault.Fields
	faults.CheckLabel("", called, 300)
	if faults != nil {
		return nil, nil
	}
	if strings.HasPrefix(called, "stk_") {
		stack, err := c.reader.Stack(ctx, c.actor.TenantID, called)
		if fault.Is(err, fault.NotFound) {
			return nil, nil
		}
		return stack, err
	}
	workspaceName, name, hasWorkspace := strings.Cut(called, "/")
	if !hasWorkspace {
		return c.reader.LiveStackNamed(ctx, c.actor.TenantID, c.workspace.Name, called)
	}
	return c.reader.LiveStackNamed(ctx, c.actor.TenantID, workspaceName, name)
}

// offer names some of the stacks that could be chosen, as a clause.
func (c *Chooser) offer(ctx context.Context, item string) (string, error) {
	rows, err := c.reader.Queries.ListCandidates(ctx, db.ListCandidatesParams{TenantID: c.actor.TenantID, Item: item, WorkspaceID: c.workspace.ID, MaxRows: maxNamed})
	if err != nil {
		return "", fmt.Errorf("list the stacks to choose from: %w", err)
	}
	if len(rows) == 0 {
		return fmt.Sprintf("; no stack of %s is visible to this workspace, so order one, or ask its owner to make one visible", item), nil
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Workspace + "/" + row.Name
	}
	return fmt.Sprintf("; choose a stack of %s, such as %s", item, strings.Join(names, ", ")), nil
}
