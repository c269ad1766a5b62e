package servicenow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

const (
	ciTable    = "cmdb_ci"
	ciCategory = "Stackyard"

	// The values of install_status and operational_status.
	installed, onOrder, retiredInstall   = "1", "2", "7"
	operational, nonOperational, retired = "1", "2", "6"

	// myGroups is the sys_id of the filter "One of My Groups", which every instance has.
	myGroups = "d6435e965f510100a9ad2572f2b47744"
)

// ciEvents are those after which a stack's configuration item may differ.
var ciEvents = []string{
	ticketReceived, event.StackEdited, event.StackMoved,
	event.RunSucceeded, event.RunFailed, event.RunInterrupted, event.RunRejected, event.RunCancelled,
}

// stacksToChange qualifies the stacks that a later ticket offers: the requester's own, or all if someone approves it first.
func stacksToChange(r Route) string {
	live := fmt.Sprintf("category=%s^model_number=%s^nameSTARTSWITH%s/^operational_status!=%s", ciCategory, r.Item, r.Workspace, retired)
	if r.AfterApproval {
		return live
	}
	return live + "^owned_by=javascript:gs.getUserID()^ORmanaged_by_groupDYNAMIC" + myGroups
}

func stacksToDependOn(item, workspace string) string {
	return fmt.Sprintf("category=%s^model_number=%s^operational_status=%s^attributesLIKE[%s]", ciCategory, item, operational, workspace)
}

// ciMessage asks for a stack's configuration item to be written as the stack is by then, and to be put on a ticket if one is given.
func ciMessage(stackID, ticketID string) outbox.Message {
	body, _ := json.Marshal(note{StackID: stackID, TicketID: ticketID}) // it is strings
	return outbox.Message{Lane: stackID, Body: body}
}

// startCMDB has each live stack written to the CMDB, and kept there from now on.
func (s *Service) startCMDB(ctx context.Context, actor access.Actor) error {
	if err := s.change(ctx, actor, "servicenow.install", nil, func(in *Instance) { in.KeepsCMDB = true }); err != nil {
		return err
	}
	for page := (store.Page{Limit: 1000}); ; {
		stacks, err := s.Stacks.List(ctx, actor, stack.Filter{Live: true}, page)
		if err != nil {
			return err
		}
		var messages []outbox.Message
		for _, st := range stacks.Items {
			messages = append(messages, ciMessage(st.ID, ""))
		}
		if err := s.Outbox.Post(ctx, actor, outbox.ServiceNow, receiverName, "servicenow.install", messages); err != nil || stacks.Next == "" {
			return err
		}
		page.Cursor = stacks.Next
	}
}

func (s *Service) writeCI(ctx context.Context, t tables, tenantID string, n note) error {
	st, err := s.Stacks.Get(ctx, access.Service(tenantID), n.StackID)
	if fault.Is(err, fault.NotFound) || err == nil && st.Run.Preview {
		return nil
	}
	if err != nil {
		return err
	}
	tickets, err := s.DB.ListTicketsOf(ctx, tenantID, st.ID)
	if err != nil {
		return err
	}
	ci := configurationItem(st, tickets)
	if ci.fields["owned_by"], err = t.ownerID(ctx, st.Owner, "user:", "sys_user", "user_name"); err != nil {
		return err
	}
	if ci.fields["managed_by_group"], err = t.ownerID(ctx, st.Owner, "group:", "sys_user_group", "name"); err != nil {
		return err
	}
	if err := t.put(ctx, ci); err != nil || n.TicketID == "" {
		return err
	}
	_, err = t.patch(ctx, ticketTable, n.TicketID, fields{"cmdb_ci": ci.ID, "configuration_item": ci.ID})
	return err
}

func configurationItem(st stack.Stack, tickets []db.Ticket) row {
	f := fields{
		"name":               st.Workspace + "/" + st.Name,
		"category":           ciCategory,
		"model_number":       st.Item,
		"correlation_id":     st.ID,
		"short_description":  plainText([]string{fmt.Sprintf("%s %s, %s. It belongs to %s.", st.Item, st.Version, st.Status, st.Owner)}),
		"attributes":         "Usable in [" + strings.Join(append([]string{st.Workspace}, st.VisibleTo...), "] [") + "]",
		"install_status":     installed,
		"operational_status": operational,
	}
	if len(tickets) > 0 {
		f["comments"] = "Its first ticket is " + tickets[0].Number + "."
	}
	switch {
	case !st.IsLive:
		f["install_status"] = retiredInstall
		f["operational_status"] = retired
	case st.Status == lifecycle.StackProvisioning:
		f["install_status"] = onOrder
		f["operational_status"] = nonOperational
	case st.Status == lifecycle.StackFailed, st.Status == lifecycle.StackInterrupted:
		f["operational_status"] = nonOperational
	}
	return row{ciTable, recordID(ciTable, st.ID), f}
}

// ownerID returns the sys_id of a stack's owner, if that is of this kind and the instance has exactly one of that name.
func (t tables) ownerID(ctx context.Context, owner, kind, table, field string) (string, error) {
	name, isKind := strings.CutPrefix(owner, kind)
	if !isKind || strings.Contains(name, "^") || strings.Contains(strings.ToLower(name), "javascript:") { // which a query would act on
		return "", nil
	}
	found, err := t.list(ctx, table, field+"="+name, 2, "sys_id")
	if err != nil || len(found) != 1 {
		return "", err
	}
	return found[0]["sys_id"].Value, nil
}
