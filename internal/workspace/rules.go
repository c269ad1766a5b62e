package workspace

import (
	"cmp"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Approval says which plans wait for a person.
type Approval = db.ApprovalRule

// The approval rules.
const (
	Destructive = db.ApprovalRuleDestructive
	Always      = db.ApprovalRuleAlways
	Never       = db.ApprovalRuleNever
)

// Rules say what may happen to a workspace's stacks, and what happens to them unasked. In a duration, 0 is never.
type Rules struct {
	Approval         Approval
	ApprovalTimeout  time.Duration // from the plan until its apply starts
	SeparateApprover bool
	Frozen           bool
	DriftInterval    time.Duration
	Lifetimes        tenant.Lifetimes
}

var defaultRules = Rules{Approval: Destructive, ApprovalTimeout: 7 * 24 * time.Hour}

// A RuleChange names the rules that are to be different. Durations are as fault.ReadDuration takes them.
type RuleChange struct {
	Approval                       Approval
	ApprovalTimeout, DriftInterval string
	SeparateApprover, Frozen       *bool
	Lifetimes                      tenant.LifetimeChange
}

func (r *Rules) apply(c RuleChange, faults *fault.Fields) {
	r.Approval = cmp.Or(c.Approval, r.Approval)
	r.SeparateApprover, r.Frozen = *cmp.Or(c.SeparateApprover, &r.SeparateApprover), *cmp.Or(c.Frozen, &r.Frozen)
	faults.ReadDuration("approval_timeout", c.ApprovalTimeout, &r.ApprovalTimeout)
	faults.ReadDuration("drift_interval", c.DriftInterval, &r.DriftInterval)
	r.Lifetimes.Apply(c.Lifetimes, faults)
}

func (r Rules) details() tenant.Details {
	details := r.Lifetimes.Details()
	details["approval"], details["approval_timeout"] = string(r.Approval), fault.Duration(r.ApprovalTimeout)
	details["separate_approver"], details["frozen"] = strconv.FormatBool(r.SeparateApprover), strconv.FormatBool(r.Frozen)
	details["drift_interval"] = fault.Duration(r.DriftInterval)
	return details
}

func rulesOf(row db.Workspace) Rules {
	return Rules{
		Approval: row.Approval, ApprovalTimeout: row.ApprovalTimeout, SeparateApprover: row.SeparateApprover, Frozen: row.Frozen,
		DriftInterval: row.DriftInterval, Lifetimes: tenant.Lifetimes{Default: row.DefaultLifetime, Max: row.MaxLifetime},
	}
}
