package portal

import (
	"cmp"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/tenant"
)

// adminPages returns those that the person can use.
func (v *visit) adminPages() (pages []crumb) {
	if v.may(access.Publish) {
		pages = append(pages, crumb{"Publish", "/admin/publish"})
	}
	if v.may(access.Administer) {
		pages = append(pages, crumb{"Rollouts", "/admin/rollouts"}, crumb{"Workspaces", "/workspaces"}, crumb{"Grants", "/admin/grants"})
	}
	if v.actor.May(access.Administer) == nil {
		pages = append(pages, crumb{"Sources", "/admin/sources"}, crumb{"Issuer", "/admin/issuer"}, crumb{"Tokens", "/admin/tokens"})
		pages = append(pages, crumb{"Audit", "/admin/audit"}, crumb{"Health", "/admin/health"})
	}
	return pages
}

func (*Server) adminHome(v *visit) (view, error) {
	if _, err := v.actor.Reach(access.Publish); err != nil {
		return nil, err
	}
	return v.redirect("/admin/publish")
}

func (s *Server) auditPage(v *visit) (view, error) {
	entries, err := s.Tenants.ListAudit(v.Context(), v.actor, tenant.AuditFilter{Actor: v.text("actor"), Action: v.text("action"), Object: v.text("object")}, v.page())
	return auditView(v, entries), err
}

func (s *Server) healthPage(v *visit) (view, error) {
	workers, workersErr := s.Workers.List(v.Context(), v.actor, everything)
	failed, err := s.Outbox.Deliveries(v.Context(), v.actor, outbox.Filter{Status: new(outbox.Failed)}, v.page())
	return healthView(v, workers.Items, failed), cmp.Or(workersErr, err)
}

func (s *Server) redeliver(v *visit) (string, error) {
	_, err := s.Outbox.Redeliver(v.Context(), v.actor, v.param("id"))
	return "/admin/health?saved", err
}
