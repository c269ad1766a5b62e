package lifecycle

import (
	"slices"
	"strings"
)

// An Action is what a run does.
type Action string

// The actions.
const (
	Create   Action = "create"
	Update   Action = "update"
	Destroy  Action = "destroy"
	Drift    Action = "drift"
	Refresh  Action = "refresh"
	Rollback Action = "rollback"
	Abandon  Action = "abandon"

	// Invoke is an operation that runs one Terraform action, and applies nothing else. People see it as an update.
	Invoke Action = "invoke"
	// EditState forgets or moves resources in the state, and touches no object. People see it as an update too.
	EditState Action = "edit_state"
)

// Traits are all that the general rules know about an action.
type Traits struct {
	// Requestable is set if a person starts it on an existing stack with a plain request.
	Requestable bool

	// NeedsEngine is set if a worker plans it. Otherwise it is done within the request's transaction.
	NeedsEngine bool

	// OnlyReads is set if it ends with its plan, writes no state, and gives way to all other work.
	OnlyReads bool

	// ChangesResources is set if its apply may make, change or lose resources. Such an action takes inputs and a version,
	// and can be previewed.
	ChangesResources bool
	// IsJudged is set if policies see its plan.
	IsJudged bool

	// Converges is set if it brings the stack, with its components, to a version and inputs.
	// Such an action also takes replacements, imports and inputs to unset.
	Converges bool

	// EndsStack is set if the stack is gone once it has succeeded. Protection forbids such an action.
	EndsStack bool

	// Busy is the stack's status while the run is active. Empty leaves the status as it is.
	Busy StackStatus

	// Verb and Past word the action for a component, as in "Could not create a" and "Created b".
	Verb, Past string
}

var traits = map[Action]Traits{
	Create: {
		NeedsEngine: true, ChangesResources: true, IsJudged: true, Converges: true,
		Busy: StackProvisioning, Verb: "create", Past: "created",
	},
	Update: {
		Requestable: true, NeedsEngine: true, ChangesResources: true, IsJudged: true, Converges: true,
		Busy: StackUpdating, Verb: "update", Past: "updated",
	},
	Destroy: {
		Requestable: true, NeedsEngine: true, ChangesResources: true, IsJudged: true, EndsStack: true,
		Busy: StackDestroying, Verb: "destroy", Past: "destroyed",
	},
	Drift:     {Requestable: true, NeedsEngine: true, OnlyReads: true, Verb: "check", Past: "checked"},
	Refresh:   {Requestable: true, NeedsEngine: true, Busy: StackUpdating, Verb: "refresh", Past: "refreshed"},
	Invoke:    {NeedsEngine: true, IsJudged: true, Busy: StackUpdating},
	EditState: {NeedsEngine: true, IsJudged: true, Busy: StackUpdating},
	Rollback:  {Busy: StackUpdating},
	Abandon:   {EndsStack: true, Busy: StackUpdating},
}

// Traits returns the action's row of the table. An unknown action has none of the traits.
func (a Action) Traits() Traits { return traits[a] }

// Shown returns the action as people and policies see it.
func (a Action) Shown() Action {
	if a == Invoke || a == EditState {
		return Update
	}
	return a
}

// ShownAs returns the actions that people see as this one.
func ShownAs(shown Action) (actions []string) {
	for action := range traits {
		if action.Shown() == shown {
			actions = append(actions, string(action))
		}
	}
	return actions
}

// RequestableActions reads as "destroy, drift or update".
func RequestableActions() string {
	var names []string
	for action, t := range traits {
		if t.Requestable {
			names = append(names, string(action))
		}
	}
	slices.Sort(names)
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
