package servicenow

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/outbox"
)

// Send implements outbox.Channel. An instance can answer 200 and drop a field, and a journal takes the same entry twice.
// So each entry ends in its delivery's id, which shows whether it is there.
func (s *Service) Send(ctx context.Context, to outbox.Receiver, p outbox.Parcel) error {
	var n note
	if err := json.Unmarshal(p.Body, &n); err != nil {
		return err
	}
	in := outbox.Settings[Instance](to)
	if n.StackID != "" {
		err := s.writeCI(ctx, s.tables(in), to.TenantID, n)
		if refusal := refusedWith(err, http.StatusNotFound, http.StatusForbidden, http.StatusBadRequest); refusal != nil {
			refusal.Tries = dropTries
		}
		return err
	}
	w := write{mark: "(Stackyard " + p.ID + ")", missing: fields{}}
	for field, lines := range map[string][]string{"work_notes": n.WorkNote, "comments": n.Comment} {
		if len(lines) > 0 {
			w.missing[field] = plainText(lines) + "\n" + w.mark
		}
	}
	if state := in.States[n.Stage]; state != "" && (!p.Overtaken || n.closes()) {
		w.missing["state"] = state
	}

	t := s.tables(in)
	read := func() (tableRow, error) {
		return t.get(ctx, ticketTable, p.Lane, slices.Collect(maps.Keys(w.missing))...)
	}
	steps := []func() (tableRow, error){read, func() (tableRow, error) { return w.patch(ctx, t, p.Lane) }, read}
	if !p.Repeated {
		steps = steps[1:]
	}
	for i := 0; i < len(steps) && len(w.missing) > 0; i++ {
		ticket, err := steps[i]()
		if refusal := refusedWith(err, http.StatusNotFound, http.StatusForbidden, http.StatusBadRequest); refusal != nil {
			refusal.Tries = 8 // it is gone, or closed to the user
			if _, hasState := w.missing["state"]; hasState && len(w.missing) == 1 {
				refusal.Tries = dropTries
			}
		}
		if err != nil {
			return err
		}
		w.compare(ticket)
	}
	return w.verdict()
}

// dropTries are few, so that one field that is refused does not hold up the ticket's later notes.
const dropTries = 3

// A write is the fields of a note that are not known to be on its ticket.
type write struct {
	mark       string
	missing    fields
	unreadable []string
}

// patch writes the notes alone if a rule refuses them together with the state.
func (w *write) patch(ctx context.Context, t tables, sysID string) (tableRow, error) {
	ticket, err := t.patch(ctx, ticketTable, sysID, w.missing)
	if _, hasState := w.missing["state"]; !hasState || len(w.missing) == 1 || refusedWith(err, http.StatusForbidden, http.StatusBadRequest) == nil {
		return ticket, err
	}
	notes := maps.Clone(w.missing)
	delete(notes, "state")
	return t.patch(ctx, ticketTable, sysID, notes)
}

func (w *write) compare(ticket tableRow) {
	w.unreadable = nil
	for name, value := range w.missing {
		switch field, readable := ticket[name]; {
		case !readable:
			w.unreadable = append(w.unreadable, name)
		case name == "state" && field.Value == value, name != "state" && strings.Contains(field.Display+field.Value, w.mark):
			delete(w.missing, name)
		}
	}
}

func (w *write) verdict() error {
	switch slices.Sort(w.unreadable); {
	case len(w.missing) == 0:
		return nil
	case w.unreadable != nil: // it may have been written, and another try would repeat it
		return &outbox.Refusal{Status: http.StatusOK, Tries: 1, Why: "its user may not read " + strings.Join(w.unreadable, " and ") + " of the ticket, so the write cannot be checked"}
	default:
		return &outbox.Refusal{Status: http.StatusOK, Tries: dropTries, Why: "it did not take " + strings.Join(slices.Sorted(maps.Keys(w.missing)), " and ") + ", which an ACL or a rule may forbid"}
	}
}
