package plan

import (
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// An Action is what a plan does to one resource. An action that this package does not know has the engine's own name.
type Action string

// The known actions. Import and Move are for a resource that is otherwise left as it is.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Import  Action = "import"
	Forget  Action = "forget"
	Move    Action = "move"

	// ForgetAndCreate makes a new object, and leaves the old one alive outside the state.
	ForgetAndCreate Action = "forget_and_create"
)

// knownActions is keyed by the engine's list of actions.
var knownActions = map[string]Action{
	"create":        Create,
	"update":        Update,
	"delete":        Delete,
	"forget":        Forget,
	"delete,create": Replace,
	"create,delete": Replace,
	"forget,create": ForgetAndCreate,
	"create,forget": ForgetAndCreate,
}

// OpenTofu 1.11 lists ephemeral resources among the changes, though no state ever holds one.
const ephemeralMode tfjson.ResourceMode = "ephemeral"

// actionOf reports false for a change that does nothing to an object or to the state.
func actionOf(change *tfjson.ResourceChange) (Action, bool) {
	if change.Change == nil || change.Mode == tfjson.DataResourceMode || change.Mode == ephemeralMode {
		return "", false
	}
	actions := change.Change.Actions
	if actions.NoOp() && change.Change.Importing != nil {
		return Import, true
	}
	if actions.NoOp() {
		return Move, change.PreviousAddress != ""
	}
	names := make([]string, len(actions))
	for i, action := range actions {
		names[i] = string(action)
	}
	list := strings.Join(names, ",")
	if action, known := knownActions[list]; known {
		return action, true
	}
	return Action(list), true
}

// IsKnown reports whether the action is one of this package's constants.
func (a Action) IsKnown() bool {
	switch a {
	case Create, Update, Replace, Delete, Import, Forget, Move, ForgetAndCreate:
		return true
	default:
		return false
	}
}

// Creates reports whether the action makes a new object.
func (a Action) Creates() bool { return a == Create || a == Replace || a == ForgetAndCreate }
