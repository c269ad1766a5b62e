package servicenow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
)

const (
	ticketReceived = "ticket.received"

	maxLines = 50 // of resources, or of outputs
)

// A note is one write to a ticket. The requester sees its comment, and fulfillers its work note too.
type note struct {
	Stage    string   `json:"stage,omitempty"` // a key of Instance.States
	WorkNote []string `json:"work_note,omitempty"`
	Comment  []string `json:"comment,omitempty"`

	// In place of those, a note can ask for a stack's configuration item.
	StackID  string `json:"stack_id,omitempty"`
	TicketID string `json:"ticket_id,omitempty"`
}

// closes reports whether the note has a ticket's last state, which no later one can have overtaken.
func (n note) closes() bool {
	return n.Stage != "in_progress" && n.Stage != string(lifecycle.AwaitingApproval)
}

// Compose implements outbox.Channel.
func (s *Service) Compose(ctx context.Context, to outbox.Receiver, e event.Event) ([]outbox.Message, error) {
	messages, err := s.composeNote(ctx, to, e)
	if slices.Contains(ciEvents, e.Type) && e.Data["action"] != string(lifecycle.Drift) && outbox.Settings[Instance](to).KeepsCMDB {
		messages = append(messages, ciMessage(e.StackID, e.Data["sys_id"]))
	}
	return messages, err
}

// composeNote writes to a ticket. An event about a run goes to the ticket that asked for it, and an expiry or a missed schedule to the stack's first.
func (s *Service) composeNote(ctx context.Context, to outbox.Receiver, e event.Event) ([]outbox.Message, error) {
	isAboutStack := strings.HasPrefix(e.Type, "stack.expir") || e.Type == event.StackScheduleMissed
	if !isAboutStack && e.Type != ticketReceived && !strings.HasPrefix(e.Type, "run.") {
		return nil, nil
	}
	tickets, err := s.DB.ListTicketsOf(ctx, to.TenantID, e.StackID)
	if err != nil {
		return nil, fmt.Errorf("find the stack's tickets: %w", err)
	}
	for _, row := range tickets {
		if !isAboutStack && (e.Type == ticketReceived && row.SysID != e.Data["sys_id"] || row.RunID != e.RunID) {
			continue
		}
		n, err := s.noteOn(ctx, access.Service(to.TenantID), row.SysID, e)
		if _, unreadable := errors.AsType[*fault.Error](err); unreadable { // which must not hold up the tenant's other deliveries
			n, err = &note{WorkNote: []string{e.Data["message"], err.Error()}}, nil
		}
		if n == nil || err != nil {
			return nil, err
		}
		body, err := json.Marshal(n)
		return []outbox.Message{{Lane: row.SysID, Body: body}}, err
	}
	return nil, nil
}

func (s *Service) noteOn(ctx context.Context, service access.Actor, sysID string, e event.Event) (*note, error) {
	t, err := s.Ticket(ctx, service, sysID)
	if err != nil {
		return nil, err
	}
	message, status := e.Data["message"], lifecycle.RunStatus(strings.TrimPrefix(e.Type, "run."))
	about := fmt.Sprintf("Stack %s (%s), of %s %s in %s.", t.Stack.Name, t.Stack.ID, t.Stack.Item, t.Stack.Version, t.Stack.Workspace)
	switch {
	case strings.HasPrefix(e.Type, "stack."):
		return &note{Comment: []string{message, about}}, nil
	case e.Type == ticketReceived && t.Run == nil:
		return &note{Stage: string(lifecycle.Succeeded), Comment: []string{t.Message()}}, nil
	case e.Type == ticketReceived:
		return &note{Stage: "in_progress", WorkNote: []string{"Stackyard has taken the request, as run " + t.Run.ID + ".", about}}, nil
	case e.Type == event.RunApproved && e.Data["comment"] != "":
		return &note{Comment: []string{cmp.Or(e.OnBehalfOf, e.Actor) + " has approved the plan, and says: " + e.Data["comment"]}}, nil
	case status == lifecycle.AwaitingApproval:
		lines, digest, err := s.planLines(ctx, service, t.Run.ID)
		decide := []string{"", "To decide, add one of these as a work note. More words on its line are your comment or reason.", "  stackyard approve " + digest, "  stackyard reject " + digest}
		return &note{Stage: string(status), WorkNote: slices.Concat([]string{message, ""}, lines, decide)}, err
	case status == lifecycle.Applying, status == lifecycle.Waiting && e.Data["plan_digest"] != "":
		lines, _, err := s.planLines(ctx, service, t.Run.ID)
		return &note{Stage: "in_progress", WorkNote: append([]string{message + approval(*t.Run), ""}, lines...)}, err
	case defaultStates[string(status)] == "":
		return nil, nil
	}
	n := &note{Stage: string(status), Comment: slices.Concat([]string{message, about}, outputLines(t.Outputs)), WorkNote: leftoverLines(t.Run.Leftovers)}
	if t.Run.Coordinates && status == lifecycle.Succeeded { // it had no one moment of applying
		n.WorkNote, _, err = s.planLines(ctx, service, t.Run.ID)
	}
	return n, err
}

func approval(run stack.Run) string {
	if by := cmp.Or(run.ApprovedFor, run.ApprovedBy, run.PreapprovedBy); by != "" && !run.Coordinates {
		return " It was approved by " + by + "."
	}
	return ""
}

// planLines lists a plan's resources, the ones that are lost first, and none of their values.
func (s *Service) planLines(ctx context.Context, service access.Actor, runID string) (lines []string, digest string, err error) {
	var parts []string
	review, digest, err := s.Stacks.Plan(ctx, service, runID)
	for _, r := range plan.LostFirst(review.Resources) {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s %s: %s", r.Action, r.Address, r.Reason), ": "))
	}
	for _, invocation := range review.Invocations {
		lines = append(lines, "  "+invocation.String())
	}
	lines = append([]string{"Plan: " + review.Changes.String() + "."}, shortened(lines)...)
	for _, part := range review.Components {
		if part.Status == plan.Deferred || part.Status == plan.Applied {
			parts = append(parts, fmt.Sprintf("  %s is %s", cmp.Or(part.Address, "the stack's own module"), part.Status))
		}
		if remarks := part.Remarks(); remarks != nil {
			parts = append(parts, "  "+part.Address+": "+strings.Join(remarks, ", "))
		}
	}
	lines = append(lines, shortened(parts)...)
	for _, caution := range shortened(review.Cautions()) {
		lines = append(lines, "Warning: "+strings.TrimSpace(caution))
	}
	for _, r := range review.Rulings[:min(len(review.Rulings), maxLines)] {
		lines = append(lines, fmt.Sprintf("Policy %s (%s): %s", r.Policy, r.Level, r.Message))
	}
	return lines, digest, err
}

func outputLines(outputs seal.Values) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		text := string(outputs[name].JSON)
		if outputs[name].Sensitive {
			text = "(sensitive; reveal it in Stackyard)"
		}
		_ = json.Unmarshal([]byte(text), &text) // a string goes without its quotes, and anything else stays JSON
		lines = append(lines, "  "+name+" = "+text)
	}
	if lines == nil {
		return nil
	}
	return append([]string{"", "Outputs:"}, shortened(lines)...)
}

func leftoverLines(left record.Leftovers) (lines []string) {
	for _, step := range left.Unrecorded {
		lines = append(lines, strings.TrimRight("  "+step.Address+" "+step.ID, " "))
	}
	if lines == nil {
		return nil
	}
	return append([]string{"These may exist, and are not in the state:"}, shortened(lines)...)
}

func shortened(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines], fmt.Sprintf("  and %d more", len(lines)-maxLines))
}

// markup matches what an instance acts on in a journal entry, or in a notification that quotes one: [code], tags, mentions and ${…}.
var markup = regexp.MustCompile(`(?i)\[\s*/?\s*code|<[a-z/!?]|@\[|\$\{`)

var defused = strings.NewReplacer("@[", "@ [", "${", "$ {", "[", "(", "<", "‹")

// plainText joins lines so that none can be read as markup, or pass for several.
func plainText(lines []string) string {
	plain := make([]string, len(lines))
	for i, line := range lines {
		indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
		plain[i] = indent + fault.Sentence(line)
	}
	text := strings.Join(plain, "\n")
	for markup.MatchString(text) { // one can hide another
		text = markup.ReplaceAllStringFunc(text, defused.Replace)
	}
	return text
}
