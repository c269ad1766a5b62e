package portal

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/servicenow"
)

// A desk is what the ServiceNow page shows.
type desk struct {
	instance servicenow.Instance // with no URL if there is none
	forms    []servicenow.Form
	steps    []servicenow.Step
	notes    []string
}

// serviceNowPage also takes its own forms, whose results are too long for an address.
func (s *Server) serviceNowPage(v *visit) (_ view, err error) {
	var d desk
	if v.Method == http.MethodPost {
		s.bePatient(v)
		file, err := s.setUpServiceNow(v, &d)
		if err == nil && file != "" {
			return v.download("stackyard-update-set.xml", "application/xml", []byte(file))
		}
		if err := v.refuse(err); err != nil {
			return nil, err
		}
	}
	d.instance, err = s.ServiceNow.Instance(v.Context(), v.actor)
	if fault.Is(err, fault.NotFound) {
		return serviceNowView(v, d), nil
	}
	if err != nil {
		return nil, err
	}
	d.forms, err = s.ServiceNow.Forms(v.Context(), v.actor)
	return serviceNowView(v, d), err
}

// setUpServiceNow does what the pressed button says, and returns an update set if that was asked for.
func (s *Server) setUpServiceNow(v *visit, d *desk) (updateSet string, err error) {
	ctx := v.Context()
	admin := servicenow.Credentials{Username: v.text("admin"), Password: v.PostForm.Get("admin_password")}
	switch v.text("do") {
	case "connect":
		credentials := servicenow.Credentials{Username: v.text("username"), Password: v.PostForm.Get("password")}
		_, err = s.ServiceNow.Connect(ctx, v.actor, servicenow.Instance{URL: v.text("url"), Credentials: credentials})
		return "", err
	case "install":
		installed, err := s.ServiceNow.Install(ctx, v.actor, servicenow.Installation{ServerURL: cmp.Or(v.text("server_url"), s.PublicURL), Token: v.text("token"), Admin: admin, UpdateSet: v.checked("update_set")})
		d.notes = append([]string{fmt.Sprintf("%d records are written.", len(installed.Items))}, installed.Notes...)
		return installed.UpdateSet, err
	case "offer":
		route := servicenow.Route{
			Item:          v.text("item"),
			Workspace:     v.text("workspace"),
			Action:        servicenow.Action(v.text("action")),
			Operation:     v.text("operation"),
			AfterApproval: v.text("approval") == "required",
		}
		offered, err := s.ServiceNow.Offer(ctx, v.actor, servicenow.Offer{Route: route, Admin: admin, UpdateSet: v.checked("update_set"), WithoutApproval: v.text("approval") == "none"})
		d.notes = append([]string{offered.Name + " is written."}, offered.Notes...)
		return offered.UpdateSet, err
	default:
		d.steps, err = s.ServiceNow.Check(ctx, v.actor, servicenow.Check{Admin: admin, Ticket: v.text("ticket")})
		return "", err
	}
}
