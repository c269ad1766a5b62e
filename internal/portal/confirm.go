package portal

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
)

// A verb is something grave to do to a stack, for which the person types its name.
type verb struct {
	path, label, warning string
	needs                access.Permission
	do                   func(s *stack.Service, v *visit, stackID string) (stack.Run, error)
}

var grave = []verb{
	{
		"destroy", "Destroy", "This deletes what the stack manages, with all its data. It cannot be undone.", access.Manage,
		func(s *stack.Service, v *visit, id string) (stack.Run, error) {
			return s.Start(v.Context(), v.actor, stack.Request{StackID: id, Action: lifecycle.Destroy, Preview: v.checked("preview")}, v.requestKey())
		},
	},
	{
		"abandon", "Abandon", "This ends the stack and deletes nothing. What it manages stays, with nobody managing it.", access.Administer,
		func(s *stack.Service, v *visit, id string) (stack.Run, error) {
			return s.Abandon(v.Context(), v.actor, id)
		},
	},
	{
		"rollback", "Roll back", "This makes an earlier state the current one, and touches no resource. What was made since, and is listed here, is no longer managed.", access.Administer,
		func(s *stack.Service, v *visit, id string) (stack.Run, error) {
			var faults fault.Fields
			number := cmp.Or(v.number("number", math.MaxInt32, &faults), new(int32(0)))
			if *number == 0 || faults != nil {
				return stack.Run{}, fault.New(fault.Invalid, "Choose a state version on the stack's page.")
			}
			return s.Rollback(v.Context(), v.actor, id, *number)
		},
	},
}

func (s *Server) confirmPage(what verb) page {
	return func(v *visit) (view, error) {
		st, err := s.permitted(v, what.needs)
		if err != nil {
			return nil, err
		}
		if what.path == "rollback" {
			number, _ := strconv.ParseInt(v.text("number"), 10, 32) // anything else is no version
			lost, err := s.Stacks.LostByRollback(v.Context(), v.actor, st.ID, int32(number))
			return confirmView(v, what, st, store.List[record.Resource]{Items: lost}, store.List[stack.Link]{}), err
		}
		held, heldErr := s.Stacks.ListResources(v.Context(), v.actor, stack.ResourceFilter{StackID: st.ID}, store.Page{Limit: 20})
		parts, err := s.Stacks.ListLinks(v.Context(), v.actor, stack.LinkFilter{StackID: st.ID}, store.Page{Limit: 20})
		return confirmView(v, what, st, held, parts), cmp.Or(heldErr, err)
	}
}

func (s *Server) confirmed(what verb) action {
	return func(v *visit) (string, error) {
		st, err := s.permitted(v, what.needs)
		if err != nil {
			return "", err
		}
		if previews := what.path == "destroy" && v.checked("preview"); !previews && v.text("name") != strings.TrimSpace(st.Name) {
			wrong := fault.Fields{{Path: "name", Message: "is not the stack's name"}}
			return "", wrong.Err()
		}
		run, err := what.do(s.Stacks, v, st.ID)
		return "/runs/" + run.ID, err
	}
}
