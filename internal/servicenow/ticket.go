package servicenow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An Action is what a ticket asks for.
type Action string

// The actions.
const (
	Order   Action = "order"
	Update  Action = "update"
	Extend  Action = "extend"
	Destroy Action = "destroy"
	Operate Action = "operation"
)

// A Request is a request item, as a flow or a script sends it. All its values are text, and may be blank.
type Request struct {
	SysID, Number string
	RequestedFor  string   // whose stack an order makes
	OpenedBy      string   // who asks; by default the same
	Groups        []string // those that the opener is in
	ApprovedBy    string
	Action        Action // by default Order

	Workspace, Item, Name, Lifetime string // of an order; a later ticket's stack must be of that item and in that workspace
	Stack                           string // of a later ticket: the stack's id, or the number of any of its tickets
	Version, ExtendBy               string
	Operation                       string
	Dependencies                    map[string]string // a blank is none
	Labels                          label.Set         // likewise
	Variables                       map[string]json.RawMessage
}

// A Ticket is a request that was taken, with how it stands.
type Ticket struct {
	SysID, Number string
	Action        Action
	Stack         stack.Stack
	Run           *stack.Run  // nil for an extension
	Outputs       seal.Values // without the secret ones, once the run has succeeded
}

var sysID = regexp.MustCompile(`^[0-9a-zA-Z]{32}$`)

// Submit does what a ticket asks for, once. The same sys_id again returns the ticket as it now stands, whatever else has come with it.
func (s *Service) Submit(ctx context.Context, actor access.Actor, r Request) (Ticket, error) {
	if _, err := actor.Reach(access.Order); err != nil {
		return Ticket{}, err
	}
	if known, err := s.Ticket(ctx, actor, r.SysID); !fault.Is(err, fault.NotFound) {
		return known, err
	}
	refusal := s.take(ctx, actor, r)
	taken, err := s.Ticket(ctx, actor, r.SysID) // if not by this call, then perhaps by one beside it
	if store.Violates(refusal, "tickets_pkey") {
		refusal = fault.New(fault.KeyReused, "That sys_id is of a ticket in a workspace that this token cannot view.")
	}
	if fault.Is(err, fault.NotFound) {
		err = refusal
	}
	return taken, err
}

func (s *Service) take(ctx context.Context, actor access.Actor, r Request) (err error) {
	r.Action = cmp.Or(r.Action, Order)
	if err := r.check(); err != nil {
		return err
	}
	owner := actor
	if r.RequestedFor != "" {
		owner, err = actor.For(r.RequestedFor)
	}
	// Whoever opens a ticket chooses whom it is for, so only the opener's name carries any right.
	if asker := cmp.Or(r.OpenedBy, r.RequestedFor); asker != "" && err == nil {
		actor, err = actor.For(asker)
	}
	if r.ApprovedBy != "" && err == nil {
		actor, err = actor.WithApproval(r.ApprovedBy)
	}
	if err != nil {
		return err
	}
	record := func(tx *store.Tx, stackID, runID string) error {
		return s.recordTicket(ctx, tx, actor, r, stackID, runID)
	}
	if r.Action == Order {
		_, err := s.Stacks.Order(ctx, actor, stack.Order{
			Workspace: r.Workspace, Item: r.Item, Version: r.Version, Name: r.Name, Lifetime: r.Lifetime, Labels: withoutBlanks(r.Labels),
			Inputs: r.Variables, Form: true, Dependencies: withoutBlanks(r.Dependencies), ExternalRef: r.Number, Beneficiary: owner.OnBehalfOf, Then: record,
		}, "")
		return err
	}
	stackID, err := s.findStack(ctx, actor, r)
	switch {
	case err != nil:
	case r.Action == Extend:
		_, err = s.Stacks.Edit(ctx, actor, stackID, stack.Edit{ExtendBy: strings.TrimSpace(r.ExtendBy), Then: record})
	default:
		_, err = s.Stacks.Start(ctx, actor, r.runOn(stackID, record), "")
	}
	return err
}

func (r Request) runOn(stackID string, then stack.Hook) stack.Request {
	request := stack.Request{
		StackID:      stackID,
		Action:       lifecycle.Update,
		Version:      r.Version,
		Inputs:       r.Variables,
		Form:         true,
		Dependencies: withoutBlanks(r.Dependencies),
		Operation:    r.Operation,
		Then:         then,
	}
	if r.Action == Destroy {
		request.Action = lifecycle.Destroy
	}
	return request
}

func withoutBlanks(answers map[string]string) map[string]string {
	given := maps.Clone(answers)
	maps.DeleteFunc(given, func(_, answer string) bool { return strings.TrimSpace(answer) == "" })
	return given
}

func (r Request) check() error {
	var faults fault.Fields
	if !sysID.MatchString(r.SysID) {
		faults.Add("sys_id", "must be the request item's 32 letters and digits")
	}
	faults.CheckName("number", r.Number)
	need := func(path, value string, needed bool) {
		if needed && strings.TrimSpace(value) == "" {
			faults.Add(path, "is required for the action %s", r.Action)
		}
	}
	need("workspace", r.Workspace, r.Action == Order)
	need("item", r.Item, r.Action == Order)
	need("stack", r.Stack, r.Action != Order)
	need("extend_by", r.ExtendBy, r.Action == Extend)
	need("operation", r.Operation, r.Action == Operate)
	faults.CheckLabel("stack", strings.TrimSpace(r.Stack), 100)
	if !slices.Contains([]Action{Order, Update, Extend, Destroy, Operate}, r.Action) {
		faults.Add("action", "must be order, update, extend, destroy or operation")
	}
	return faults.Err()
}

// findStack returns the stack that a later ticket names. All tickets come with one token, which owns all their stacks,
// so it is here that one person is kept from another's.
func (s *Service) findStack(ctx context.Context, actor access.Actor, r Request) (string, error) {
	name := strings.TrimSpace(r.Stack)
	byTicket, err := s.Stacks.List(ctx, actor, stack.Filter{Ticket: strings.ToUpper(name)}, store.Page{})
	if err != nil {
		return "", err
	}
	if len(byTicket.Items) > 0 {
		name = byTicket.Items[0].ID
	}
	found, err := s.Stacks.Get(ctx, actor, name)
	switch {
	case fault.Is(err, fault.NotFound):
		return "", fault.New(fault.NotFound, "No stack has the id or the ticket number %.80q.", name)
	case err != nil:
		return "", err
	case cmp.Or(r.Item, found.Item) != found.Item || cmp.Or(r.Workspace, found.Workspace) != found.Workspace:
		return "", fault.New(fault.Invalid, "That stack is of the item %s in %s, and this form is for another.", found.Item, found.Workspace)
	case !r.isFromOwner(actor, found) && (actor.ApprovedBy == "" || strings.EqualFold(actor.ApprovedBy, actor.Person())):
		return "", fault.New(fault.Forbidden, "That stack belongs to %s. A ticket that anyone else opens must have been approved first.", found.Owner)
	}
	return found.ID, nil
}

func (r Request) isFromOwner(actor access.Actor, st stack.Stack) bool {
	group, isGroups := strings.CutPrefix(st.Owner, "group:")
	return st.Owner == actor.Person() || isGroups && actor.OnBehalfOf != "" && slices.Contains(r.Groups, group)
}

func (s *Service) recordTicket(ctx context.Context, tx *store.Tx, actor access.Actor, r Request, stackID, runID string) error {
	err := tx.CreateTicket(ctx, db.CreateTicketParams{TenantID: actor.TenantID, SysID: r.SysID, Number: r.Number, Action: string(r.Action), StackID: stackID, RunID: runID})
	if err != nil {
		return fmt.Errorf("record the ticket: %w", err)
	}
	data := map[string]string{"sys_id": r.SysID, "number": r.Number, "action": string(r.Action)}
	return s.Stacks.Emit(ctx, tx, actor, event.Event{Type: ticketReceived, StackID: stackID, RunID: runID, Data: data})
}

// Ticket returns a ticket as it now stands.
func (s *Service) Ticket(ctx context.Context, actor access.Actor, sysID string) (t Ticket, err error) {
	if _, err := actor.Reach(access.View); err != nil {
		return t, err
	}
	row, err := s.DB.GetTicket(ctx, actor.TenantID, sysID)
	if err == nil {
		t = Ticket{SysID: row.SysID, Number: row.Number, Action: Action(row.Action)}
		t.Stack, err = s.Stacks.Get(ctx, actor, row.StackID)
	}
	if store.IsMissing(err) || fault.Is(err, fault.NotFound) {
		return Ticket{}, fault.New(fault.NotFound, "No ticket with the sys_id %.80q has been taken.", sysID)
	}
	if err != nil || row.RunID == "" {
		return t, err
	}
	run, err := s.Stacks.GetRun(ctx, actor, row.RunID)
	if t.Run = &run; err == nil && run.Status == lifecycle.Succeeded {
		var outputs stack.Outputs
		outputs, err = s.Stacks.Outputs(ctx, actor, row.StackID, false)
		t.Outputs = outputs.Values
	}
	return t, err
}

// Message says in a sentence how the ticket stands.
func (t Ticket) Message() string {
	switch {
	case t.Run != nil:
		return t.Run.Message
	case t.Stack.ExpiresAt == nil:
		return "The stack " + t.Stack.Name + " does not expire."
	default:
		return "The stack " + t.Stack.Name + " now expires at " + t.Stack.ExpiresAt.UTC().Format(time.RFC3339) + "."
	}
}

// Decide approves or rejects the plan with this digest, for a person in ServiceNow. The same decision again changes nothing.
func (s *Service) Decide(ctx context.Context, actor access.Actor, sysID string, approve bool, verdict stack.Verdict, approver string) (Ticket, error) {
	t, err := s.Ticket(ctx, actor, sysID)
	if err != nil {
		return t, err
	}
	if actor, err = actor.For(approver); err != nil {
		return t, err
	}
	switch run := t.Run; {
	case run == nil:
		err = fault.New(fault.WrongStatus, "The ticket %s has no plan to decide on.", t.Number)
	case run.PlanDigest == verdict.Digest && (approve && run.ApprovedFor == actor.OnBehalfOf || !approve && run.Status == lifecycle.Rejected):
	case approve:
		_, err = s.Stacks.Approve(ctx, actor, run.ID, verdict)
	default:
		_, err = s.Stacks.Reject(ctx, actor, run.ID, verdict)
	}
	if err != nil {
		return t, err
	}
	return s.Ticket(ctx, actor, sysID)
}
