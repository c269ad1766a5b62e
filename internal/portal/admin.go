package portal

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/stackyard/stackyard/api"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/tenant"
)

// adminPages returns those that the person can use.
func (v *visit) adminPages() (pages []crumb) {
	if v.may(access.Publish) {
		pages = append(pages, crumb{"Publish", "/admin/publish"})
	}
	if v.may(access.Audit) {
		pages = append(pages, crumb{"Rollouts", "/admin/rollouts"}, crumb{"Policies", "/admin/policies"}, crumb{"Grants", "/admin/grants"}, crumb{"Audit", "/admin/audit"})
	}
	if v.actor.May(access.Audit) == nil {
		pages = append(pages, crumb{"Tokens", "/admin/tokens"}, crumb{"Variable sets", "/admin/variable-sets"}, crumb{"Notices", "/admin/notices"})
		pages = append(pages, crumb{"Sources", "/admin/sources"}, crumb{"ServiceNow", "/admin/servicenow"}, crumb{"Health", "/admin/health"})
	}
	if v.isTenantAdmin() {
		pages = append(pages, crumb{"Issuer", "/admin/issuer"})
	}
	return pages
}

func (v *visit) isTenantAdmin() bool { return v.actor.May(access.Administer) == nil }

func (*Server) adminHome(v *visit) (view, error) {
	if pages := v.adminPages(); len(pages) > 0 {
		return v.redirect(pages[0].to)
	}
	return nil, v.actor.May(access.Administer)
}

// downloadList has the API answer with CSV. The byte order mark tells Excel that it is UTF-8.
func (s *Server) downloadList(v *visit) (view, error) {
	list := chi.URLParam(v.Request, "*")
	if !listPath.MatchString(list) {
		return nil, fault.New(fault.NotFound, "There is no such list.")
	}
	request := v.Clone(context.WithValue(v.Context(), chi.RouteCtxKey, nil))
	request.URL = &url.URL{Path: "/v1/" + list, RawQuery: v.URL.RawQuery}
	answer := httptest.NewRecorder()
	s.bePatient(v)
	s.Download(answer, request, v.actor)
	if answer.Code != http.StatusOK {
		var problem api.Problem
		_ = json.Unmarshal(answer.Body.Bytes(), &problem) // the API answers with nothing else
		return nil, fault.New(fault.Code(problem.Code), "%s", problem.Detail)
	}
	return v.download(path.Base(list)+".csv", "text/csv; charset=utf-8", append([]byte("\ufeff"), answer.Body.Bytes()...))
}

// listPath leaves out all that is audited, which no link from elsewhere may cause.
var listPath = regexp.MustCompile(`^(stacks|runs|audit|grants|tokens|workspaces|rollouts|contacts|rollouts/\w+/stacks|stacks/\w+/(runs|resources))$`)

// query returns those of the page's filters that are not blank.
func (v *visit) query(names ...string) url.Values {
	query := url.Values{}
	for _, name := range names {
		if v.text(name) != "" {
			query.Set(name, v.text(name))
		}
	}
	return query
}

// period returns the filters since and until, as times and as the API takes them. Both days count.
func (v *visit) period(query url.Values) (since, until *time.Time, err error) {
	var faults fault.Fields
	since, until = v.date("since", &faults), v.date("until", &faults)
	if since != nil {
		query.Set("since", since.Format(time.RFC3339))
	}
	if until != nil {
		*until = until.AddDate(0, 0, 1)
		query.Set("until", until.Format(time.RFC3339))
	}
	return since, until, faults.Err()
}

func (s *Server) auditPage(v *visit) (_ view, err error) {
	query := v.query("actor", "action", "object", "workspace")
	filter := tenant.AuditFilter{Actor: v.text("actor"), Action: v.text("action"), Object: v.text("object"), Workspace: v.text("workspace")}
	filter.Since, filter.Until, err = v.period(query)
	if err != nil {
		return nil, err
	}
	entries, err := s.Tenants.ListAudit(v.Context(), v.actor, filter, v.page())
	return auditView(v, entries, query), err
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

// auditDetails words what an entry has changed, and after that the rest. The settings that a change has left alone are left out.
func auditDetails(e tenant.AuditEntry) (parts []string) {
	var rest []string
	for _, name := range slices.Sorted(maps.Keys(e.Details)) {
		before, hasChanged := e.Details[name+".before"]
		switch {
		case hasChanged:
			parts = append(parts, name+": "+before+" → "+e.Details[name])
		case !strings.HasSuffix(name, ".before") && name != "run_id" && name != "plan_digest":
			rest = append(rest, name+"="+e.Details[name])
		}
	}
	if parts != nil {
		return parts
	}
	return rest
}
