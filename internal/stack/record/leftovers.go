package record

import (
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Resource is one that a stack's state holds, with secrets masked.
type Resource struct {
	Address   string `json:"address"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	StackID   string `json:"stack_id"`
	StackName string `json:"stack_name"`
	Type      string `json:"type"`
	Workspace string `json:"workspace"`
}

// Leftovers is what a run may have left outside the stored state.
type Leftovers struct {
	// Unrecorded resources were begun or finished.
	Unrecorded []engine.Step `json:"unrecorded"`

	// Unconfirmed addresses were to be created, and no word of them came. An engine does not wait
	// for its word to be stored, so one of them may have begun in the last moments.
	Unconfirmed []string `json:"unconfirmed"`

	// LeftBehind is what the stack stopped managing, by being abandoned or rolled back.
	LeftBehind []Resource `json:"left_behind,omitempty"`
}

// StoredLeftovers has the lists both as the state would name them, and as people may see them.
type StoredLeftovers struct {
	Exact Leftovers `json:"exact"`
	Shown Leftovers `json:"shown"`
}

// FindLeftovers takes the ids in the states before and after an apply, by address. In doubt, it lists a resource.
func FindLeftovers(review plan.Review, steps []engine.Step, before, after map[string]string) Leftovers {
	made := map[string]engine.Step{}
	for _, step := range steps {
		if step.Action == "create" || step.Action == "replace" {
			made[step.Address] = step
		}
	}
	// A replacement's address is in the state all along, so there it takes the new object's id.
	isRecorded := func(address, id string) bool {
		stored, isPresent := after[address]
		old, isReplaced := before[address]
		return isPresent && (!isReplaced || stored != old || id != "" && stored == id)
	}
	var left Leftovers
	for _, address := range slices.Sorted(maps.Keys(made)) {
		if !isRecorded(address, made[address].ID) {
			left.Unrecorded = append(left.Unrecorded, made[address])
		}
	}
	for _, resource := range review.Resources {
		_, isReported := made[resource.Address]
		if resource.Action.Creates() && !isReported && !isRecorded(resource.Address, "") {
			left.Unconfirmed = append(left.Unconfirmed, resource.Address)
		}
	}
	return left
}

// Confirm moves to the unrecorded list, with their ids, the leftovers that are now known to have been made.
func (left Leftovers) Confirm(made map[string]string) (confirmed Leftovers) {
	steps := slices.Clone(left.Unrecorded)
	for _, address := range left.Unconfirmed {
		if _, exists := made[address]; exists {
			steps = append(steps, engine.Step{Address: address, Action: "create"})
		} else {
			confirmed.Unconfirmed = append(confirmed.Unconfirmed, address)
		}
	}
	for _, step := range steps {
		if id, exists := made[step.Address]; exists {
			step.Stage = engine.Finished
			step.ID = id
		}
		confirmed.Unrecorded = append(confirmed.Unrecorded, step)
	}
	return confirmed
}

// Stored returns the leftovers of an apply together with their masked form.
func (left Leftovers) Stored(mask seal.Mask) StoredLeftovers {
	stored := StoredLeftovers{Exact: left}
	for _, step := range left.Unrecorded {
		stored.Shown.Unrecorded = append(stored.Shown.Unrecorded, maskStep(step, mask))
	}
	for _, address := range left.Unconfirmed {
		stored.Shown.Unconfirmed = append(stored.Shown.Unconfirmed, mask.Address(address))
	}
	return stored
}

// Addresses returns those that may exist outside the state, as claims show them.
func (left Leftovers) Addresses(mask seal.Mask) map[string]bool {
	addresses := map[string]bool{}
	for _, step := range left.Unrecorded {
		addresses[mask.AddressColumn(step.Address)] = true
	}
	for _, address := range left.Unconfirmed {
		addresses[mask.AddressColumn(address)] = true
	}
	return addresses
}
