package portal

import (
	"net/http"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack"
)

// policiesPage shows those of the tenant and of each workspace. After a trial it shows that too.
func (s *Server) policiesPage(v *visit) (view, error) {
	if _, err := v.actor.Reach(access.Audit); err != nil {
		return nil, err
	}
	all, err := s.Workspaces.List(v.Context(), v.actor, everything)
	if err != nil {
		return nil, err
	}
	var policies []policy.Policy
	if v.actor.May(access.View) == nil {
		policies, err = s.Policies.List(v.Context(), v.actor, "")
		if err != nil {
			return nil, err
		}
	}
	for _, w := range all.Items {
		more, err := s.Policies.List(v.Context(), v.actor, w.Name)
		if err != nil {
			return nil, err
		}
		policies = append(policies, slices.DeleteFunc(more, func(p policy.Policy) bool { return p.Workspace == "" })...)
	}
	var tried []stack.TriedPlan
	if v.checked("try") && v.Method == http.MethodPost {
		tried, err = s.Stacks.TryPolicy(v.Context(), v.actor, stack.Trial{Policy: postedPolicy(v)})
		if err := v.refuse(err); err != nil {
			return nil, err
		}
	}
	scopes, err := s.scopes(v)
	return policiesView(v, policies, scopes, tried), err
}

func postedPolicy(v *visit) policy.Policy {
	name := v.text("name")
	return policy.Policy{Name: name, Workspace: v.text("workspace"), Files: map[string]string{name + ".rego": strings.ReplaceAll(v.text("rego"), "\r\n", "\n")}}
}

func (s *Server) changePolicy(v *visit) (_ string, err error) {
	switch {
	case v.checked("try"):
		return "", nil
	case v.checked("delete"):
		_, err = s.Policies.Delete(v.Context(), v.actor, v.text("workspace"), v.text("delete"))
	default:
		_, err = s.Policies.Put(v.Context(), v.actor, postedPolicy(v))
	}
	return "/admin/policies?saved", err
}
