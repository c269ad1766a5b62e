package stack

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store/db"
)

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

// addresses returns those that may exist outside the state, as they are shown.
func (left Leftovers) addresses(mask seal.Mask) map[string]bool {
	addresses := map[string]bool{}
	for _, step := range left.Unrecorded {
		addresses[shownAddress(mask, step.Address)] = true
	}
	for _, address := range left.Unconfirmed {
		addresses[shownAddress(mask, address)] = true
	}
	return addresses
}

func (s *Service) noteLeftovers(ctx context.Context, l *locked) error {
	left, err := s.compare(ctx, l)
	if err != nil {
		return err
	}
	return s.setLeftovers(ctx, l, left)
}

// noteDropped is noteLeftovers for an engine that stopped in good order, and so has reported all that it began.
func (s *Service) noteDropped(ctx context.Context, l *locked) (bool, error) {
	left, err := s.compare(ctx, l)
	if err != nil || len(left.Unrecorded) == 0 {
		return false, err
	}
	return true, s.setLeftovers(ctx, l, Leftovers{Unrecorded: left.Unrecorded})
}

// compare holds what the run planned and reported against the stack's current state.
func (s *Service) compare(ctx context.Context, l *locked) (left Leftovers, err error) {
	review, _, err := s.review(ctx, l.Queries, l.run)
	if err != nil {
		return left, err
	}
	batches, err := l.ListSteps(ctx, l.run.TenantID, l.run.ID)
	if err != nil {
		return left, fmt.Errorf("read the run's steps: %w", err)
	}
	var steps []engine.Step
	for _, sealed := range batches {
		batch, err := seal.OpenJSON[[]engine.Step](s.keys, runAt("steps.batch", l.run), sealed)
		if err != nil {
			return left, err
		}
		steps = append(steps, batch...)
	}
	before, err := s.objects(ctx, l, l.run.PlannedState)
	if err != nil {
		return left, err
	}
	after, err := s.objects(ctx, l, l.stack.StateNumber)
	if err != nil {
		return left, err
	}
	return findLeftovers(review, steps, before, after), nil
}

// storedLeftovers has the lists both as the state would name them, and as people may see them.
type storedLeftovers struct {
	Exact Leftovers `json:"exact"`
	Shown Leftovers `json:"shown"`
}

func (s *Service) setLeftovers(ctx context.Context, l *locked, exact Leftovers) error {
	secrets, err := s.secretsOf(ctx, l.Queries, l.run.TenantID, l.run.ID)
	if err != nil {
		return err
	}
	stored, mask := storedLeftovers{Exact: exact}, secrets.Mask()
	for _, step := range exact.Unrecorded {
		stored.Shown.Unrecorded = append(stored.Shown.Unrecorded, *Line{Step: &step}.Masked(mask).Step)
	}
	for _, address := range exact.Unconfirmed {
		stored.Shown.Unconfirmed = append(stored.Shown.Unconfirmed, mask.Address(address))
	}
	l.run.Leftovers = s.keys.SealJSON(runAt("runs.leftovers", l.run), stored)
	return nil
}

func (s *Service) leftovers(run db.Run) (storedLeftovers, error) {
	if run.Leftovers == nil {
		return storedLeftovers{}, nil
	}
	return seal.OpenJSON[storedLeftovers](s.keys, runAt("runs.leftovers", run), run.Leftovers)
}

// confirmLeftovers moves to the unrecorded list, with their ids, the leftovers that a late state shows to exist.
func (s *Service) confirmLeftovers(ctx context.Context, l *locked, late *state.Snapshot) error {
	left, err := s.leftovers(l.run)
	if err != nil {
		return err
	}
	before, err := s.objects(ctx, l, l.run.PlannedState)
	if err != nil {
		return err
	}
	made, err := late.Objects()
	if err != nil {
		return err
	}
	maps.DeleteFunc(made, func(address, id string) bool { old, existed := before[address]; return existed && old == id })
	return s.setLeftovers(ctx, l, left.Exact.confirm(made))
}

func (left Leftovers) confirm(made map[string]string) (confirmed Leftovers) {
	for _, address := range left.Unconfirmed {
		if _, exists := made[address]; exists {
			left.Unrecorded = append(left.Unrecorded, engine.Step{Address: address, Action: "create"})
		} else {
			confirmed.Unconfirmed = append(confirmed.Unconfirmed, address)
		}
	}
	for _, step := range left.Unrecorded {
		if id, exists := made[step.Address]; exists {
			step.Stage, step.ID = engine.Finished, id
		}
		confirmed.Unrecorded = append(confirmed.Unrecorded, step)
	}
	return confirmed
}

func (s *Service) objects(ctx context.Context, l *locked, stateNumber int32) (map[string]string, error) {
	snapshot, err := s.states.Version(ctx, l.Queries, l.stack, stateNumber)
	if err != nil {
		return nil, err
	}
	return snapshot.Objects()
}

// findLeftovers takes the ids in the states before and after the apply, by address. In doubt, it lists.
func findLeftovers(review plan.Review, steps []engine.Step, before, after map[string]string) Leftovers {
	made := map[string]engine.Step{}
	for _, step := range steps {
		if step.Action == "create" || step.Action == "replace" {
			made[step.Address] = step
		}
	}
	// A replacement's address is in the state all along, so there it takes the new object's id.
	recorded := func(address, id string) bool {
		stored, present := after[address]
		old, replaced := before[address]
		return present && (!replaced || stored != old || id != "" && stored == id)
	}
	var left Leftovers
	for _, address := range slices.Sorted(maps.Keys(made)) {
		if !recorded(address, made[address].ID) {
			left.Unrecorded = append(left.Unrecorded, made[address])
		}
	}
	for _, resource := range review.Resources {
		_, reported := made[resource.Address]
		if resource.Action.Creates() && !reported && !recorded(resource.Address, "") {
			left.Unconfirmed = append(left.Unconfirmed, resource.Address)
		}
	}
	return left
}
