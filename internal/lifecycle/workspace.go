package lifecycle

import (
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
)

// A Workspace has what the rules need to know of a stack's workspace.
type Workspace struct {
	ID                string
	Name              string
	Pool              string
	ClaimScope        string
	Approval          ApprovalRule
	ApprovalTimeout   time.Duration // 0 for none
	SeparateApprover  bool
	ApprovalsRequired int
	Frozen            bool
	Labels            label.Rules
	ValuesChangedAt   time.Time     // of its variables or labels
	DriftInterval     time.Duration // 0 for no scheduled checks
	MaxLifetime       time.Duration // 0 for none
}

// An ApprovalRule says which of a workspace's plans wait for approval.
type ApprovalRule string

// The approval rules.
const (
	ApproveNever       ApprovalRule = "never"
	ApproveDestructive ApprovalRule = "destructive"
	ApproveAlways      ApprovalRule = "always"
)

// CheckNotFrozen fails if nothing in the workspace may change.
func (w Workspace) CheckNotFrozen() error {
	if !w.Frozen {
		return nil
	}
	return fault.New(fault.Frozen, "The workspace %q is frozen, so nothing in it may change. "+
		"Previews and drift checks still work; ask an admin to lift the freeze.", w.Name)
}

// For returns the rules as they hold for a run with these options.
func (w Workspace) For(o Options) Workspace {
	w.Frozen = w.Frozen && o.PassFreeze == ""
	return w
}
