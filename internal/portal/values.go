package portal

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/workspace"
)

// postedEdit reads the form that sets or removes one value of a workspace or a variable set, whose settings are given without their secrets.
func postedEdit(v *visit, current workspace.Settings) (edit workspace.Edit, err error) {
	name := v.text("name")
	values, set, unset := current.Variables, &edit.Set.Variables, &edit.UnsetVariables
	if v.text("kind") == "environment" {
		values, set, unset = current.Env, &edit.Set.Env, &edit.UnsetEnv
	}
	was, exists := values[name]
	if v.checked("unset") {
		*unset = []string{name}
		return edit, nil
	}
	value, err := postedValue(v, was)
	*set = seal.Values{name: value}
	if exists && (was.Enforced && !value.Enforced || was.File && !value.File) { // those marks last until a value is unset
		*unset = []string{name}
	}
	return edit, err
}

// postedValue takes text, unless it is said to be JSON. A secret stays one, and a blank keeps the value that is there.
func postedValue(v *visit, was seal.Value) (seal.Value, error) {
	value := seal.Value{Sensitive: v.checked("sensitive") || was.Sensitive, Enforced: v.checked("enforced"), File: v.checked("file"), Vault: v.text("vault")}
	typed := strings.ReplaceAll(v.PostForm.Get("value"), "\r\n", "\n")
	if value.Sensitive && !value.File { // a line end that came with a paste could never be seen
		typed = strings.TrimRight(typed, "\n")
	}
	if value.Sensitive { // or a refusal would show it again
		v.Form.Set("value", "")
		v.PostForm.Set("value", "")
	}
	var faults fault.Fields
	switch {
	case typed == "" && value.Vault != "":
	case typed == "" && was.JSON != nil:
		value.JSON = was.JSON
	case typed == "" && value.Sensitive:
		faults.Add("value", "is blank. Type the secret, or to take it away, press Remove")
	case !v.checked("json"):
		value.JSON, _ = json.Marshal(typed) // a string always encodes
	case json.Valid([]byte(typed)):
		value.JSON = json.RawMessage(typed)
	default:
		faults.Add("value", `is not JSON, such as 5, true or ["a"]`)
	}
	return value, faults.Err()
}

func (s *Server) setsPage(v *visit) (view, error) {
	sets, err := s.Workspaces.ListSets(v.Context(), v.actor, everything)
	return setsView(v, sets.Items), err
}

func (s *Server) changeSet(v *visit) (string, error) {
	const next = "/admin/variable-sets?saved"
	name := v.text("set")
	if v.checked("delete") {
		_, err := s.Workspaces.DeleteSet(v.Context(), v.actor, name)
		return next, err
	}
	sets, err := s.Workspaces.ListSets(v.Context(), v.actor, everything)
	if err != nil {
		return "", err
	}
	var current workspace.Settings
	if i := slices.IndexFunc(sets.Items, func(set workspace.VariableSet) bool { return set.Name == name }); i >= 0 {
		current = sets.Items[i].Settings
	}
	edit, err := postedEdit(v, current)
	if err != nil {
		return "", err
	}
	_, err = s.Workspaces.UpdateSet(v.Context(), v.actor, name, edit)
	return next, err
}
