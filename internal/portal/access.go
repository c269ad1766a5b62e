package portal

import (
	"cmp"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/tenant"
)

var roleNames = asStrings([]access.Role{
	access.Viewer, access.Requester, access.Maintainer, access.Approver, access.Publisher, access.Auditor, access.Revealer, access.StateReader, access.Exporter, access.Admin,
})

// scopes returns the names of the workspaces that the person administers, after "" for the whole tenant if they do that.
func (s *Server) scopes(v *visit) (names []string, err error) {
	if v.actor.May(access.Administer) == nil {
		names = []string{""}
	}
	all, err := s.Workspaces.List(v.Context(), v.actor, everything)
	for _, w := range all.Items {
		if v.actor.MayIn(access.Administer, w.ID) == nil {
			names = append(names, w.Name)
		}
	}
	return names, err
}

func (v *visit) role() tenant.ScopedRole {
	return tenant.ScopedRole{Role: access.Role(v.text("role")), Workspace: v.text("workspace"), OwnStacks: v.checked("own_stacks")}
}

func (s *Server) grantsPage(v *visit) (view, error) {
	grants, grantsErr := s.Tenants.ListGrants(v.Context(), v.actor, v.page())
	scopes, err := s.scopes(v)
	return grantsView(v, grants, scopes), cmp.Or(grantsErr, err)
}

func (s *Server) grant(v *visit) (string, error) {
	_, err := s.Tenants.Grant(v.Context(), v.actor, v.text("subject"), v.role())
	return "/admin/grants?saved", err
}

func (s *Server) deleteGrant(v *visit) (string, error) {
	_, err := s.Tenants.DeleteGrant(v.Context(), v.actor, v.param("id"))
	return "/admin/grants?saved", err
}

func (s *Server) tokensPage(v *visit) (view, error) {
	tokens, tokensErr := s.Tenants.ListTokens(v.Context(), v.actor, v.page())
	scopes, err := s.scopes(v)
	return tokensView(v, tokens, scopes), cmp.Or(tokensErr, err)
}

func (s *Server) createToken(v *visit) (string, error) {
	request := tenant.TokenRequest{Name: v.text("name"), Roles: []tenant.ScopedRole{v.role()}}
	var (
		faults fault.Fields
		term   time.Duration
	)
	if v.text("expires_in") == "" {
		faults.Add("expires_in", "is required; for a token that does not expire, write never")
	}
	if faults.ReadDuration("expires_in", v.text("expires_in"), &term); faults != nil {
		return "", faults.Err()
	}
	if term > 0 {
		request.ExpiresAt = new(time.Now().Add(term))
	}
	token, err := s.Tenants.CreateToken(v.Context(), v.actor, request)
	v.issued = issued{what: "the token " + token.Name, secret: token.Secret}
	return "", err
}

func (s *Server) rotateToken(v *visit) (string, error) {
	token, err := s.Tenants.RotateToken(v.Context(), v.actor, v.param("name"), "")
	v.issued = issued{what: "the new secret of " + token.Name, secret: token.Secret}
	return "", err
}

func describeRole(r tenant.ScopedRole) string {
	text := strings.ToLower(words(string(r.Role)))
	if r.OwnStacks {
		text += " of own stacks"
	}
	return strings.TrimSuffix(text+" in "+r.Workspace, " in ")
}

func (s *Server) mePage(v *visit) (view, error) {
	caller, err := s.Tenants.Describe(v.Context(), v.actor)
	return meView(v, caller), err
}

func (s *Server) handOver(v *visit) (string, error) {
	h := stack.Handover{From: v.text("from"), To: v.text("to")}
	text := "All stacks of " + h.From + " go to " + h.To + ". The former owner keeps no right on them."
	if err := v.ask(question{id: "handover", text: text, yes: "Hand them over", back: "/me"}); err != nil {
		return "", err
	}
	results, err := s.Stacks.HandOver(v.Context(), v.actor, h)
	v.results = &results
	return "", err
}

func (s *Server) revokeToken(v *visit) (string, error) {
	_, err := s.Tenants.RevokeToken(v.Context(), v.actor, v.param("name"))
	return "/admin/tokens?saved", err
}

func tokenStatus(t tenant.Token) string {
	switch {
	case t.RevokedAt != nil:
		return "revoked"
	case t.ExpiresAt != nil && t.ExpiresAt.Before(time.Now()):
		return "expired"
	case t.Replaced:
		return "replaced"
	default:
		return "active"
	}
}
