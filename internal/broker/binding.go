package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

type binding struct {
	Credentials map[string]json.RawMessage `json:"credentials"`
}

// bindingOf has the stack's plain outputs, and the secret ones that are marked for its owner: no others, whatever the token may reveal.
func (s *Server) bindingOf(c call, st stack.Stack) (binding, error) {
	version, versionErr := s.Catalog.Version(c.Context(), c.actor, st.Item, st.Version)
	if err := cmp.Or(st.Permits(c.actor, access.Manage), versionErr); err != nil {
		return binding{}, err
	}
	isForOwner := map[string]bool{}
	for _, output := range version.Schema.Outputs {
		if output.ForOwner {
			isForOwner[output.Name] = true
		}
	}
	outputs, err := s.Stacks.Outputs(c.Context(), c.actor, st.ID, len(isForOwner) > 0)
	b := binding{Credentials: map[string]json.RawMessage{}}
	for name, value := range outputs.Values {
		if !value.Sensitive || isForOwner[name] {
			b.Credentials[name] = value.JSON
		}
	}
	return b, err
}

func (s *Server) bind(c call) (answer, error) {
	r, err := c.readBody()
	if err != nil {
		return answer{}, err
	}
	if r.ServiceID == "" || r.PlanID == "" || len(r.Parameters) > 0 {
		return answer{}, fault.New(fault.Invalid, "A binding needs service_id and plan_id, and takes no parameters.")
	}
	st, err := s.idleStackOf(c)
	if err != nil {
		return answer{}, err
	}
	if st.Status != lifecycle.StackReady {
		return answer{}, refusal{status: http.StatusUnprocessableEntity, Description: "This service instance is not ready. " + st.Run.Message}
	}
	b, err := s.bindingOf(c, st)
	if err != nil {
		return answer{}, err
	}
	created, err := s.DB.CreateBrokerBinding(c.Context(), c.actor.TenantID, c.instanceID(), c.bindingID())
	if created == 0 {
		return answer{http.StatusOK, b}, err
	}
	return answer{http.StatusCreated, b}, err
}

func (s *Server) fetchBinding(c call) (answer, error) {
	st, stackErr := s.stackOf(c)
	exists, err := s.DB.HasBrokerBinding(c.Context(), c.actor.TenantID, c.instanceID(), c.bindingID())
	if err := cmp.Or(stackErr, err); err != nil {
		return answer{}, err
	}
	if !exists || !st.IsLive {
		return answer{}, refusal{status: http.StatusNotFound, Description: "There is no such service binding."}
	}
	b, err := s.bindingOf(c, st)
	return answer{http.StatusOK, b}, err
}

func (s *Server) unbind(c call) (answer, error) {
	st, err := s.stackOf(c)
	if errors.Is(err, errNoInstance) {
		return answer{}, errGone
	}
	if err != nil {
		return answer{}, err
	}
	if err := st.Permits(c.actor, access.Manage); err != nil {
		return answer{}, err
	}
	deleted, err := s.DB.DeleteBrokerBinding(c.Context(), c.actor.TenantID, c.instanceID(), c.bindingID())
	if err == nil && deleted == 0 {
		err = errGone
	}
	return answer{http.StatusOK, struct{}{}}, err
}
