package workspace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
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
	Approval          Approval
	ApprovalTimeout   time.Duration // from the plan until its apply starts
	ApprovalsRequired int32         // from different people, for a plan that waits
	SeparateApprover  bool
	Frozen            bool
	DriftInterval     time.Duration
	Lifetimes         tenant.Lifetimes
	ClaimScope        string   // workspaces with the same one share their claims; empty for one of its own
	OrderEnv          []string // the environment variables that an order may set
	Labels            label.Rules
	ItemVersions      map[string]string // the only version of an item that stacks may be ordered at, or moved to
}

const maxApprovals = 10

var defaultRules = Rules{Approval: Destructive, ApprovalsRequired: 1, ApprovalTimeout: 7 * 24 * time.Hour}

// A RuleChange names the rules that are to be different. Durations are as fault.ReadDuration takes them.
type RuleChange struct {
	Approval                       Approval
	ApprovalTimeout, DriftInterval string
	SeparateApprover, Frozen       *bool
	Lifetimes                      tenant.LifetimeChange
	ClaimScope                     *string
	OrderEnv                       *[]string
	ApprovalsRequired              *int32
	Labels                         label.Edit
	RequiredLabels                 *[]string
	ItemVersions                   map[string]string
	UnsetItemVersions              []string
}

func (r *Rules) apply(c RuleChange, faults *fault.Fields) {
	r.Approval = cmp.Or(c.Approval, r.Approval)
	r.SeparateApprover, r.Frozen = *cmp.Or(c.SeparateApprover, &r.SeparateApprover), *cmp.Or(c.Frozen, &r.Frozen)
	faults.ReadDuration("approval_timeout", c.ApprovalTimeout, &r.ApprovalTimeout)
	faults.ReadDuration("drift_interval", c.DriftInterval, &r.DriftInterval)
	r.Lifetimes.Apply(c.Lifetimes, faults)
	r.ApprovalsRequired = *cmp.Or(c.ApprovalsRequired, &r.ApprovalsRequired)
	if r.ApprovalsRequired < 1 || r.ApprovalsRequired > maxApprovals {
		faults.Add("approvals_required", "must be from 1 to %d", maxApprovals)
	}
	r.Labels.Fixed = r.Labels.Fixed.Apply(c.Labels, faults)
	r.Labels.Required = *cmp.Or(c.RequiredLabels, &r.Labels.Required)
	for _, key := range r.Labels.Required {
		label.CheckKey("required_labels", key, faults)
	}
	pins := map[string]string{}
	maps.Copy(pins, r.ItemVersions)
	unset(pins, c.UnsetItemVersions, "unset_item_versions", faults)
	maps.Copy(pins, c.ItemVersions)
	r.ItemVersions = pins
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
	details["approvals_required"] = strconv.Itoa(int(r.ApprovalsRequired))
	details["labels"] = r.Labels.Fixed.String()
	details["required_labels"] = strings.Join(r.Labels.Required, ",")
	details["item_versions"] = label.Set(r.ItemVersions).String()
	return details
}

// CheckPin fails if the workspace has pinned an item to another version.
func (w *Workspace) CheckPin(item, version string, faults *fault.Fields) {
	if pinned := w.ItemVersions[item]; pinned != "" && pinned != version {
		faults.Add("version", "the workspace %s pins %s to %s; an admin can pin %s with workspace update --pin", w.Name, item, pinned, version)
	}
}

// LabelRules returns what a workspace's row says of labels.
func LabelRules(row db.Workspace) label.Rules {
	rules := label.Rules{Required: row.RequiredLabels}
	_ = json.Unmarshal(row.Labels, &rules.Fixed) // it was stored from a Set
	return rules
}

func rulesOf(row db.Workspace) Rules {
	rules := Rules{
		Approval:          row.Approval,
		ApprovalTimeout:   row.ApprovalTimeout,
		ApprovalsRequired: row.ApprovalsRequired,
		SeparateApprover:  row.SeparateApprover,
		Frozen:            row.Frozen,
		DriftInterval:     row.DriftInterval,
		Lifetimes:         tenant.Lifetimes{Default: row.DefaultLifetime, Max: row.MaxLifetime},
		ClaimScope:        row.ClaimScope,
		OrderEnv:          row.OrderEnv,
		Labels:            LabelRules(row),
	}
	_ = json.Unmarshal(row.ItemVersions, &rules.ItemVersions) // it was stored from such a map
	return rules
}
