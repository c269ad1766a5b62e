package workspace

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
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
	ClaimScope       string   // workspaces with the same one share their claims; empty for one of its own
	OrderEnv         []string // the environment variables that an order may set
}

var defaultRules = Rules{Approval: Destructive, ApprovalTimeout: 7 * 24 * time.Hour}

// A RuleChange names the rules that are to be different. Durations are as fault.ReadDuration takes them.
type RuleChange struct {
	Approval                       Approval
	ApprovalTimeout, DriftInterval string
	SeparateApprover, Frozen       *bool
	Lifetimes                      tenant.LifetimeChange
	ClaimScope                     *string
	OrderEnv                       *[]string
}

func (r *Rules) apply(c RuleChange, faults *fault.Fields) {
	r.Approval = cmp.Or(c.Approval, r.Approval)
	r.SeparateApprover, r.Frozen = *cmp.Or(c.SeparateApprover, &r.SeparateApprover), *cmp.Or(c.Frozen, &r.Frozen)
	faults.ReadDuration("approval_timeout", c.ApprovalTimeout, &r.ApprovalTimeout)
	faults.ReadDuration("drift_interval", c.DriftInterval, &r.DriftInterval)
	r.Lifetimes.Apply(c.Lifetimes, faults)
	r.OrderEnv = *cmp.Or(c.OrderEnv, &r.OrderEnv)
	for i, name := range r.OrderEnv {
		if err := engine.CheckEnv(name, ""); err != nil {
			faults.Add(fmt.Sprintf("order_env[%d]", i), "%v", err)
		}
	}
	if r.ClaimScope = *cmp.Or(c.ClaimScope, &r.ClaimScope); r.ClaimScope != "" {
		faults.CheckName("claim_scope", r.ClaimScope)
	}
}

func (r Rules) details() tenant.Details {
	details := r.Lifetimes.Details()
	details["approval"], details["approval_timeout"] = string(r.Approval), fault.Duration(r.ApprovalTimeout)
	details["separate_approver"], details["frozen"] = strconv.FormatBool(r.SeparateApprover), strconv.FormatBool(r.Frozen)
	details["drift_interval"], details["claim_scope"] = fault.Duration(r.DriftInterval), r.ClaimScope
	details["order_env"] = strings.Join(r.OrderEnv, ",")
	return details
}

func rulesOf(row db.Workspace) Rules {
	return Rules{
		Approval: row.Approval, ApprovalTimeout: row.ApprovalTimeout, SeparateApprover: row.SeparateApprover, Frozen: row.Frozen,
		DriftInterval: row.DriftInterval, Lifetimes: tenant.Lifetimes{Default: row.DefaultLifetime, Max: row.MaxLifetime}, ClaimScope: row.ClaimScope, OrderEnv: row.OrderEnv,
	}
}
