package portal

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

// sendPreviewed asks for real what a preview has shown.
func (s *Server) sendPreviewed(v *visit) (string, error) {
	run, err := s.Stacks.GetRun(v.Context(), v.actor, v.param("id"))
	if err != nil {
		return "", err
	}
	if !run.Preview || run.RootID != "" || run.Operation != "" || !run.Action.Traits().Converges {
		return "", fault.New(fault.WrongStatus, "Only the preview of an order or an update can be sent from here.")
	}
	st, err := s.Stacks.Get(v.Context(), v.actor, run.StackID)
	if err != nil {
		return "", err
	}
	if why := whyNotSendable(run, st); why != "" {
		return "", fault.New(fault.WrongStatus, "%s", why)
	}
	if run.Action == lifecycle.Update {
		return s.start(v, stack.Request{StackID: st.ID, Action: lifecycle.Update, Version: run.Version, InputsFrom: run.ID, Dependencies: run.Dependencies})
	}
	order := stack.Order{
		Workspace:    st.Workspace,
		Item:         st.Item,
		Version:      run.Version,
		Name:         givenName(st),
		Owner:        st.Owner,
		Labels:       st.OwnLabels,
		ExternalRef:  st.ExternalRef,
		Lifetime:     lifetimeOf(st),
		InputsFrom:   run.ID,
		Dependencies: run.Dependencies,
	}
	ordered, err := s.Stacks.Order(v.Context(), v.actor, order, "preview-"+run.ID)
	return "/runs/" + ordered.Run.ID, err
}

// whyNotSendable says why asking for a preview's inputs would not do what the preview has shown, or returns "".
func whyNotSendable(preview stack.Run, st stack.Stack) string {
	switch {
	case preview.NamesAddresses:
		return "This preview names resources to target, replace, import, forget or move. Start that run where you started the preview."
	case preview.Action == lifecycle.Update && (st.Run.FinishedAt == nil || st.Run.FinishedAt.After(preview.CreatedAt)):
		return "The stack has had another run since this preview, which applying it could undo. Preview the change again."
	default:
		return ""
	}
}

// givenName returns "" for a name that was made up.
func givenName(st stack.Stack) string {
	if st.Name == lifecycle.DefaultName(st.Item, st.ID) {
		return ""
	}
	return st.Name
}

func lifetimeOf(st stack.Stack) string {
	if st.ExpiresAt == nil {
		return "never"
	}
	return fault.Duration(st.ExpiresAt.Sub(st.CreatedAt).Round(time.Second))
}

// formPath returns the address of the form that starts from a run's inputs: an order's, if the stack is gone or never was.
func (r report) formPath() string {
	st := r.stack
	if r.Operation != "" {
		return operationPath(st.ID, r.Operation)
	}
	if st.IsLive {
		return link("/stacks/"+st.ID+"/update", url.Values{"again": {r.ID}})
	}
	query := url.Values{"again": {r.ID}, "workspace": {st.Workspace}, "version": {r.Version}, "name": {givenName(st)}}
	if r.Preview {
		query.Set("lifetime", lifetimeOf(st))
		query.Set("owner", st.Owner)
	}
	for key, value := range st.OwnLabels {
		query.Set("labels."+key, value)
	}
	query.Set("more_labels", labelLines(st.OwnLabels))
	return link("/catalog/"+st.Item+"/order", query)
}

// labelLines returns labels, or pins, as a field of several lines has them.
func labelLines(labels map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		lines = append(lines, key+"="+labels[key])
	}
	return strings.Join(lines, "\n")
}
