package portal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

// A question stops an action until the person has answered it. The answer sends the same form again.
type question struct {
	id        string // of what exactly is asked, so that an answer stands for no other
	text, yes string
	back      string
}

func (q question) Error() string { return q.text }

// ask returns the question, unless the form has its answer.
func (v *visit) ask(q question) error {
	if slices.Contains(v.PostForm["confirmed"], q.id) {
		return nil
	}
	return q
}

// askBeforeDiscarding is for whatever starts a run that would take the place of one that awaits approval.
func (v *visit) askBeforeDiscarding(st stack.Stack) error {
	if st.Run.Status != lifecycle.AwaitingApproval {
		return nil
	}
	text := fmt.Sprintf("The %s that %s has asked for awaits approval. A new run discards it.", strings.ToLower(titleOf(st.Run)), requester(st.Run))
	return v.ask(question{id: st.Run.ID, text: text, yes: "Discard it, and go on", back: "/runs/" + st.Run.ID})
}

// start starts a run, and returns the address of its page.
func (s *Server) start(v *visit, request stack.Request) (string, error) {
	st, err := s.Stacks.Get(v.Context(), v.actor, request.StackID)
	if err != nil {
		return "", err
	}
	if !request.Preview && request.Action != lifecycle.Drift && v.mayOn(st, access.Manage) {
		if err := v.askBeforeDiscarding(st); err != nil {
			return "", err
		}
	}
	run, err := s.Stacks.Start(v.Context(), v.actor, request, v.requestKey())
	return "/runs/" + run.ID, err
}
