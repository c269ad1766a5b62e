package lifecycle

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Run is one action on one stack.
type Run struct {
	TenantID    string
	ID          string
	StackID     string
	WorkspaceID string

	Action  Action
	Mode    Mode
	Trigger Trigger
	Version string
	Inputs  seal.Values // the stack takes them when the apply starts
	Options Options

	// A run's role is two facts: its place in a tree of runs, and whether it coordinates or has an engine.
	Place       Place
	Coordinates bool
	ParentID    string // of the run that coordinates it
	RootID      string // of the topmost run that coordinates it
	Path        string // its component's address from the root's stack

	// Secondary is set if it is not its stack's current run, so that it neither blocks other runs nor sets the stack's status.
	Secondary bool

	Status   RunStatus
	Message  string
	StackWas StackStatus // what the stack is left as if no apply starts
	Stop     Stop
	Failure  string // why it has failed; for a run that coordinates, also why it is winding down

	// DoneSoFar says, for a run that coordinates, what had been applied beneath it when it last asked for approval.
	DoneSoFar string

	// Needed is set, on a shared component's run, once a user's turn has come that waits for it.
	Needed bool

	Plan          PlanSummary
	FormerDigests map[string]string // why each of its earlier plans was dropped
	HasLeftovers  bool

	Decisions []Decision // oldest first, on any of its plans
	BatchID   string     // of the rollout or bulk order that has started it

	RequestedBy   string
	RequestedFor  string
	PreapprovedBy string // who approved the request elsewhere, before there was a plan

	Fence      int32 // rises with each lease
	LostLeases int32

	CreatedAt      time.Time
	QueuedAt       time.Time
	ApplyStartedAt *time.Time
	FinishedAt     *time.Time
}

// A PlanSummary is what a run knows of its plan, and of that plan's approval. It is zero while there is no plan.
type PlanSummary struct {
	Digest        string
	StateNumber   int32 // of the state that it starts from
	Changes       plan.Changes
	Denied        bool // by a policy
	NeedsApproval bool
	ApprovedBy    string
	ApprovedFor   string
	ExpiresAt     *time.Time // of a plan that needs approval, approved or not
}

// A Mode says whether a run's plan is to be applied.
type Mode int

// The modes.
const (
	Apply Mode = iota
	Preview
)

// A Trigger is what has started a run, or the root of its tree.
type Trigger int

// The triggers.
const (
	ByPerson Trigger = iota
	BySchedule
	ByExpiry
)

// A Place is where a run stands in a tree of runs.
type Place int

// The places.
const (
	Root      Place = iota // nothing coordinates it
	OwnModule              // it is for the module of its parent's own stack
	Component              // it is for a component of its parent's stack
)

// Options are what a run was asked for, beside its action, version and inputs.
type Options struct {
	Replace    []string        `json:"replace,omitempty"`
	Imports    []module.Import `json:"imports,omitempty"`
	ByApprover bool            `json:"by_approver,omitempty"` // whoever gave the imports could also approve them
	Harmless   bool            `json:"harmless,omitempty"`    // its rollout excludes destructive upgrades
	Debug      bool            `json:"debug,omitempty"`       // the engine's debug log is kept

	// For admins: -target, `state rm` and `state mv`, and the reason for which the run passes a freeze.
	Targets    []string          `json:"targets,omitempty"`
	Forget     []string          `json:"forget,omitempty"`
	Move       map[string]string `json:"move,omitempty"`
	PassFreeze string            `json:"pass_freeze,omitempty"`

	Relocation *Relocation `json:"relocation,omitempty"`
	Asked      Asked       `json:"asked,omitzero"`

	// Operation is the name of the operation that it is. Its replacements, and its action to invoke, are then the publisher's.
	Operation string `json:"operation,omitempty"`
	Invoke    string `json:"invoke,omitempty"`

	// Dependencies are what it reads of other stacks. They are the only option that changes, when the run is planned again.
	Dependencies module.Upstreams `json:"dependencies,omitempty"`

	// From the run that coordinates it.
	RootAction Action      `json:"within,omitempty"`
	Early      bool        `json:"early,omitempty"` // it is planned before what it reads is applied
	Wired      seal.Values `json:"wired,omitempty"` // the inputs that read components
}

// EditsState reports whether the run is planned from a state in which resources are forgotten or moved.
func (o Options) EditsState() bool { return len(o.Forget)+len(o.Move) > 0 }

// IsTurnedDownOrder reports whether the run is an order that was rejected or denied before anything was made.
func (r *Run) IsTurnedDownOrder() bool {
	isTurnedDown := r.Status == Rejected || r.Status == Failed && r.Plan.Denied
	return isTurnedDown && r.Action == Create && r.Place == Root && !r.HasApplied()
}

// IsDone reports whether the run has ended.
func (r *Run) IsDone() bool { return r.Status.IsDone() }

// IsPreview reports whether the run only shows what it would do.
func (r *Run) IsPreview() bool { return r.Mode == Preview }

// OnlyReads reports whether the run ends with its plan.
func (r *Run) OnlyReads() bool { return r.IsPreview() || r.Action.Traits().OnlyReads }

// IsScheduledCheck reports whether the run is a drift check that nobody has asked for, or a part of one.
func (r *Run) IsScheduledCheck() bool { return r.Trigger == BySchedule && r.OnlyReads() }

// HasPlan reports whether the run has been planned.
func (r *Run) HasPlan() bool { return r.Plan.Digest != "" }

// HasApplied reports whether the run's apply has started. For a run that coordinates, that is any apply beneath it.
func (r *Run) HasApplied() bool { return r.ApplyStartedAt != nil }

// InTree reports whether the run coordinates others, or is coordinated.
func (r *Run) InTree() bool { return r.Coordinates || r.Place != Root }

// TreeID returns the id of the root of the run's tree.
func (r *Run) TreeID() string { return cmp.Or(r.RootID, r.ID) }

// IsBusy reports whether the run keeps its stack from taking another. One that awaits approval can be superseded.
func (r *Run) IsBusy() bool { return !r.IsDone() && r.Status != AwaitingApproval }

// ForgetPlan makes the run plan afresh. An approval is for one plan, and goes with it.
func (r *Run) ForgetPlan(why string) {
	if r.HasPlan() {
		former := map[string]string{}
		maps.Copy(former, r.FormerDigests)
		former[r.Plan.Digest] = why
		r.FormerDigests = former
	}
	r.Plan = PlanSummary{}
}

// TakeInputs gives a stack the version and inputs of a run whose apply has started.
func TakeInputs(stack *Stack, run *Run, now time.Time) {
	if run.ApplyStartedAt == nil {
		run.ApplyStartedAt = &now
	}
	if run.Options.Relocation != nil {
		stack.noteOrigin()
		stack.WorkspaceID = run.WorkspaceID
		stack.Drift.DueAt = nil // the new workspace has its own interval
	}
	stack.Version = run.Version
	stack.Inputs = run.Inputs
	if run.Action.Traits().Converges {
		stack.Dependencies = run.Options.Dependencies
		stack.OutdatedBy = nil
	}
}

// JoinAddress joins a component's address and an address within it. Either may be empty.
func JoinAddress(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }
