package portal

import (
	"cmp"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

func (s *Server) stackSettingsPage(v *visit) (view, error) {
	st, err := s.permitted(v, access.Manage)
	if err != nil {
		return nil, err
	}
	all, err := s.Workspaces.List(v.Context(), v.actor, everything)
	var destinations []string
	for _, w := range all.Items {
		if w.Name != st.Workspace && v.actor.MayIn(access.Order, w.ID) == nil {
			destinations = append(destinations, w.Name)
		}
	}
	return stackSettingsView(v, st, destinations), err
}

// describeStack takes any one of the page's forms for a name and labels, an owner, or a workspace.
func (s *Server) describeStack(v *visit) (string, error) {
	st, err := s.permitted(v, access.Manage)
	if err != nil {
		return "", err
	}
	var faults fault.Fields
	edit := stack.Edit{Owner: v.text("owner"), Workspace: v.text("workspace")}
	if v.checked("name") {
		edit.Name = cmp.Or(v.text("name"), " ") // a blank is refused, and not passed over
		edit.ExternalRef = new(v.text("external_ref"))
		shown := label.Parse("labels", v.lines("shown_labels"), &faults) // so that only what the person has changed is sent
		edit.Labels = shown.Towards(label.Parse("labels", v.lines("labels"), &faults))
	}
	switch {
	case faults != nil:
		err = faults.Err()
	case edit.Owner != "":
		text := fmt.Sprintf("%s goes to %s. Its owner, %s, keeps no right on it.", st.Name, edit.Owner, st.Owner)
		err = v.ask(question{id: "handover", text: text, yes: "Hand it over", back: "/stacks/" + st.ID})
	case edit.Workspace != "":
		err = v.askBeforeDiscarding(st)
	}
	if err != nil {
		return "", err
	}
	edited, err := s.Stacks.Edit(v.Context(), v.actor, st.ID, edit)
	if edit.Workspace != "" {
		return "/runs/" + edited.Run.ID, err
	}
	return "/stacks/" + st.ID + "?saved", err
}

func (s *Server) repairStack(v *visit) (string, error) {
	request := stack.Request{StackID: v.param("id"), Action: lifecycle.Update, Preview: v.checked("preview")}
	request.Repair = stack.Repair{Targets: v.lines("targets"), Forget: v.lines("forget"), PassFreeze: v.text("pass_freeze")}
	if v.text("move_from")+v.text("move_to") != "" {
		request.Move = map[string]string{v.text("move_from"): v.text("move_to")}
	}
	if !request.NamesAddresses() {
		return "", fault.New(fault.Invalid, "Name a resource to target, to forget or to move.")
	}
	return s.start(v, request)
}

func (s *Server) claimsPage(v *visit) (view, error) {
	st, stackErr := s.permitted(v, access.View)
	claims, overrides, err := s.Stacks.Claims(v.Context(), v.actor, v.param("id"))
	return claimsView(v, st, claims, overrides), cmp.Or(stackErr, err)
}

func (s *Server) changeClaim(v *visit) (_ string, err error) {
	id := v.param("id")
	override := stack.Override{Address: v.text("address"), ClaimedBy: v.text("claimed_by")}
	switch v.text("do") {
	case "release":
		err = s.Stacks.ReleaseClaim(v.Context(), v.actor, id, override.Address)
	case "withdraw":
		err = s.Stacks.WithdrawOverride(v.Context(), v.actor, id, override)
	default:
		err = s.Stacks.Override(v.Context(), v.actor, id, override)
	}
	return "/stacks/" + id + "/claims?saved", err
}
