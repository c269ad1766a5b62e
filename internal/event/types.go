package event

import "github.com/stackyard/stackyard/api"

// The types of the events about stacks and their runs.
const (
	RunQueued           = "run.queued"
	RunPlanning         = "run.planning"
	RunAwaitingApproval = "run.awaiting_approval"
	RunApplying         = "run.applying"
	RunWaiting          = "run.waiting"
	RunSucceeded        = "run.succeeded"
	RunFailed           = "run.failed"
	RunRejected         = "run.rejected"
	RunCancelled        = "run.cancelled"
	RunSuperseded       = "run.superseded"
	RunInterrupted      = "run.interrupted"
	RunApproved         = "run.approved"
	RunCancelRequested  = "run.cancel_requested"

	StackEdited         = "stack.edited"
	StackMoved          = "stack.moved"
	StackDrifted        = "stack.drifted"
	StackClean          = "stack.clean"
	StackOutdated       = "stack.outdated"
	StackScheduleMissed = "stack.schedule_missed"
	StackExpiring       = "stack.expiring"
	StackExpiryHeld     = "stack.expiry_held"
	StackExpired        = "stack.expired"

	StateRecovered = "state.recovered"
	StateKept      = "state.kept"
	ClaimClash     = "claim.clash"
)

// The types of the events that speak for many runs, and that of an entry of the audit trail, which only webhooks get.
const (
	RolloutAwaitingApproval = "rollout.awaiting_approval"
	RolloutStopped          = "rollout.stopped"
	RolloutDone             = "rollout.done"
	BulkAwaitingApproval    = "bulk.awaiting_approval"
	BulkDone                = "bulk.done"

	AuditEntry = "audit.entry"
)

// Public returns the event as the API and webhooks give it.
func (e Event) Public() api.Event {
	return api.Event{
		ID:         e.ID,
		Type:       e.Type,
		Actor:      e.Actor,
		OnBehalfOf: e.OnBehalfOf,
		StackID:    e.StackID,
		RunID:      e.RunID,
		Data:       e.Data,
		CreatedAt:  e.CreatedAt.UTC(),
	}
}
