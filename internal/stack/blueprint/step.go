package blueprint

import (
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
)

// A Step is either a [Load] or a [Change].
type Step interface{ isStep() }

// A Load asks the caller to add something to the tree. [Next] never returns loads and changes together.
type Load interface {
	Step
	isLoad()
}

type (
	// LoadLinks asks for a stack's links, and for the stacks of its components.
	LoadLinks struct{ StackID string }

	// LoadVersion asks for a version.
	LoadVersion struct{ VersionID }

	// LoadShared asks for the live stack with a shared key, if there is one.
	LoadShared struct{ Key string }

	// LoadHistory asks for a stack's history.
	LoadHistory struct{ StackID string }

	// CountUsers asks how many links lead to a shared component. The count may stop at UpTo.
	CountUsers struct {
		StackID string
		UpTo    int
	}
)

func (LoadLinks) isStep()   {}
func (LoadVersion) isStep() {}
func (LoadShared) isStep()  {}
func (LoadHistory) isStep() {}
func (CountUsers) isStep()  {}

func (LoadLinks) isLoad()   {}
func (LoadVersion) isLoad() {}
func (LoadShared) isLoad()  {}
func (LoadHistory) isLoad() {}
func (CountUsers) isLoad()  {}

// A Change is a decision. Applying it changes the tree in memory, and returns what the caller must store.
type Change struct {
	What  string // for logs and tests, as in "queue component.a"
	Apply func(now time.Time) (Written, error)
}

func (Change) isStep() {}

// Written is what a Change has altered.
type Written struct {
	Stack    *lifecycle.Stack
	Run      *lifecycle.Run // with its stack
	IsNew    bool           // the run is
	HasPlan  bool           // the tree has a new plan for that run
	Unlinked *Link
	Linked   *Link
}

// Settle takes steps until the tree needs no more. It calls load for each Load, and store after each Change.
func Settle(t *Tree, now func() time.Time, load func(Load) error, store func(Written) error) error {
	const maxPasses = 10 * MaxComponents // a chain of components takes a few for each
	for range maxPasses {
		steps := Next(t)
		if len(steps) == 0 {
			return nil
		}
		for _, step := range steps {
			if err := take(t, step, now, load, store); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("the steps of run %s do not come to an end", t.Root.ID)
}

func take(t *Tree, step Step, now func() time.Time, load func(Load) error, store func(Written) error) error {
	change, isChange := step.(Change)
	if !isChange {
		if _, isLinks := step.(LoadLinks); isLinks {
			clear(t.UserCounts) // a count stops just above the links that are known
		}
		return load(step.(Load))
	}
	written, err := change.Apply(now())
	if err != nil {
		return fmt.Errorf("%s: %w", change.What, err)
	}
	return store(written)
}
