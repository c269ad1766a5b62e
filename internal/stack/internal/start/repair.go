package start

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
)

// A Repair is what an admin may ask of a run beyond its inputs.
type Repair struct {
	Targets    []string          `json:"targets,omitempty"`
	Forget     []string          `json:"forget,omitempty"`
	Move       map[string]string `json:"move,omitempty"`        // new addresses by the old
	PassFreeze string            `json:"pass_freeze,omitempty"` // the reason
}

// NamesAddresses reports whether the repair is more than the passing of a freeze.
func (r Repair) NamesAddresses() bool { return len(r.Targets)+len(r.Forget)+len(r.Move) > 0 }

func (r Repair) options() lifecycle.Options { return lifecycle.Options{PassFreeze: r.PassFreeze} }

// onlyEditsState reports whether a request asks for nothing but to forget or move, so that no object need be touched.
func (r Request) onlyEditsState() bool {
	asksForMore := r.Version != "" || r.Earlier != nil || len(r.Inputs)+len(r.Unset)+len(r.Replace)+len(r.Imports)+len(r.Dependencies)+len(r.Repair.Targets) > 0
	return len(r.Repair.Forget)+len(r.Repair.Move) > 0 && !asksForMore
}

// addRepair gives the draft its addresses, each as the state spells it.
func (d *drafter) addRepair(ctx context.Context) error {
	r := d.request.Repair
	if d.workspace.Frozen { // or it would pass a freeze that nobody has yet thought about
		d.draft.Options.PassFreeze = r.PassFreeze
	}
	if !r.NamesAddresses() {
		return nil
	}
	if d.draft.HasComponents {
		return fault.New(fault.Invalid, "The stack has components, whose resources are in states of their own. Name the addresses in a run of such a component.")
	}
	if max(len(r.Targets), len(r.Forget), len(r.Move)) > maxAddresses {
		return fault.New(fault.Invalid, "A run takes at most %d addresses of each kind. Send them in several runs.", maxAddresses)
	}
	objects, err := d.tx.Objects(ctx, d.stack, d.stack.StateNumber)
	if err != nil {
		return err
	}
	options := &d.draft.Options
	for i, text := range r.Targets {
		target, err := module.ParseTarget(text[:min(len(text), 2000)])
		if err != nil {
			d.faults.Add(fmt.Sprintf("targets[%d]", i), "%.200q %v", text, err)
			continue
		}
		options.Targets = append(options.Targets, target.String())
	}
	options.Forget, options.Move = CheckStateEdits(r, objects, &d.faults)
	return nil
}

// CheckStateEdits returns the instances to forget and to move. A resource's address stands for all its instances.
func CheckStateEdits(r Repair, objects map[string]string, faults *fault.Fields) (forget []string, move map[string]string) {
	for i, text := range r.Forget {
		_, instances := findInstances(fmt.Sprintf("forget[%d]", i), text, objects, faults)
		forget = append(forget, instances...)
	}
	slices.Sort(forget)
	forget = slices.Compact(forget)
	move = map[string]string{}
	for _, text := range slices.Sorted(maps.Keys(r.Move)) {
		path := fmt.Sprintf("move[%.200q]", text)
		from, instances := findInstances(path, text, objects, faults)
		to, isValid := readAddress(path, r.Move[text], faults)
		if !isValid || instances == nil {
			continue
		}
		for _, instance := range instances {
			if move[instance] != "" || slices.Contains(forget, instance) {
				faults.Add(path, "is also forgotten, or moved elsewhere")
			}
			move[instance] = to + strings.TrimPrefix(instance, from)
		}
		checkMoveTarget(path, instances[0], move[instances[0]], faults)
	}
	taken := map[string]bool{}
	for _, from := range slices.Sorted(maps.Keys(move)) {
		to := move[from]
		_, exists := objects[to]
		if taken[to] || to == from || exists && move[to] == "" && !slices.Contains(forget, to) {
			faults.Add("move", "%s is already in use, or is the resource's current address", withoutKeys(to))
		}
		taken[to] = true
	}
	return forget, move
}

func findInstances(path, text string, objects map[string]string, faults *fault.Fields) (address string, instances []string) {
	address, isValid := readAddress(path, text, faults)
	if !isValid {
		return "", nil
	}
	for _, known := range slices.Sorted(maps.Keys(objects)) {
		if known == address || strings.HasPrefix(known, address+"[") {
			instances = append(instances, known)
		}
	}
	if instances == nil {
		faults.Add(path, "%s is not in the stack's state%s", address, suggestAddress(address, objects, len(*faults)))
	}
	return address, instances
}

func checkMoveTarget(path, from, to string, faults *fault.Fields) {
	source, _ := module.ParseAddress(from) // a state has it
	target, err := module.ParseAddress(to)
	switch {
	case err != nil:
		faults.Add(path, "has several instances, so its new address takes no key")
	case source.Parts().Type != target.Parts().Type:
		faults.Add(path, "is of the type %s, and cannot move to one of %s", source.Parts().Type, target.Parts().Type)
	}
}

// withoutKeys is for a message, since a key may be secret.
func withoutKeys(address string) string {
	start, _, _ := strings.Cut(address, "[")
	return start
}
