package stacktx

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

func stackAt(column, tenantID, id string) seal.Place { return seal.At(column, tenantID, id) }

func (r Reader) openStack(row db.Stack) (*lifecycle.Stack, error) {
	s := &lifecycle.Stack{
		TenantID:           row.TenantID,
		ID:                 row.ID,
		WorkspaceID:        row.WorkspaceID,
		Name:               row.Name,
		ExternalRef:        row.ExternalRef,
		Owner:              row.Owner,
		OrderedBy:          row.OrderedBy,
		FirstName:          row.FirstName,
		FirstWorkspaceID:   row.FirstWorkspaceID,
		CreatedAt:          row.CreatedAt,
		Item:               row.Item,
		Version:            row.Version,
		Status:             lifecycle.StackStatus(row.Status),
		RunID:              row.RunID,
		Kind:               kindOf(row),
		ParentID:           row.ParentID,
		SharedKey:          row.SharedKey,
		Retained:           row.Retained,
		Leaving:            row.Leaving,
		Preview:            row.Preview,
		Lineage:            row.Lineage,
		StateNumber:        row.StateNumber,
		Adopting:           row.Adopting,
		Folder:             row.Folder,
		TerraformWorkspace: row.EngineName,
		OutputsState:       row.OutputsState,
		ProtectedBy:        row.ProtectedBy,
		Drift:              lifecycle.DriftState{Status: lifecycle.DriftStatus(row.Drift), RunID: row.DriftRunID, At: row.DriftAt, DueAt: row.DriftDueAt},
		Expiry:             lifecycle.Expiry{At: row.ExpiresAt, DueAt: row.ExpiryDueAt, HeldBecause: row.ExpiryHeld, Stopped: row.ExpiryStopped},
	}
	s.VisibleTo = row.VisibleTo
	s.OutdatedBy = row.OutdatedBy
	s.ScheduleDueAt = row.ScheduleDueAt
	err := errors.Join(json.Unmarshal(row.Schedules, &s.Schedules), json.Unmarshal(row.OwnLabels, &s.OwnLabels), json.Unmarshal(row.Labels, &s.Labels))
	if err != nil {
		return nil, fmt.Errorf("read the stack's schedules and labels: %w", err)
	}
	if row.Dependencies != nil {
		s.Dependencies, err = seal.OpenJSON[module.Upstreams](r.keys, stackAt("stacks.dependencies", s.TenantID, s.ID), row.Dependencies)
		if err != nil {
			return nil, err
		}
	}
	s.Inputs, err = seal.OpenJSON[seal.Values](r.keys, stackAt("stacks.inputs", s.TenantID, s.ID), row.Inputs)
	if err != nil || row.Outputs == nil {
		return s, err
	}
	s.ManifestOutputs, err = seal.OpenJSON[seal.Values](r.keys, stackAt("stacks.outputs", s.TenantID, s.ID), row.Outputs)
	return s, err
}

func kindOf(row db.Stack) lifecycle.StackKind {
	switch {
	case row.SharedKey != "":
		return lifecycle.SharedComponent
	case row.ParentID != "":
		return lifecycle.OwnedComponent
	case row.Component:
		return lifecycle.DetachedComponent
	default:
		return lifecycle.Ordered
	}
}

func (tx *Tx) insertStack(ctx context.Context, s *lifecycle.Stack) (err error) {
	s.CreatedAt, err = tx.Queries.CreateStack(ctx, db.CreateStackParams{
		TenantID:     s.TenantID,
		ID:           s.ID,
		WorkspaceID:  s.WorkspaceID,
		Name:         s.Name,
		Item:         s.Item,
		Version:      s.Version,
		ExternalRef:  s.ExternalRef,
		Owner:        s.Owner,
		OrderedBy:    s.OrderedBy,
		Status:       db.StackStatus(s.Status),
		Inputs:       tx.keys.SealJSON(stackAt("stacks.inputs", s.TenantID, s.ID), s.Inputs),
		Lineage:      s.Lineage,
		EngineName:   s.TerraformWorkspace,
		RunID:        s.RunID,
		Preview:      s.Preview,
		Adopting:     s.Adopting,
		Component:    s.IsComponent(),
		ParentID:     s.ParentID,
		SharedKey:    s.SharedKey,
		Retained:     s.Retained,
		DriftDueAt:   s.Drift.DueAt,
		ExpiresAt:    s.Expiry.At,
		ExpiryDueAt:  s.Expiry.DueAt,
		Dependencies: tx.sealDependencies(s),
		OwnLabels:    encodeMap(s.OwnLabels),
		Labels:       encodeMap(s.Labels),
	})
	return err
}

func (tx *Tx) sealDependencies(s *lifecycle.Stack) []byte {
	if len(s.Dependencies) == 0 {
		return nil
	}
	return tx.keys.SealJSON(stackAt("stacks.dependencies", s.TenantID, s.ID), s.Dependencies)
}

// encodeMap never returns null.
func encodeMap[T any](m map[string]T) []byte {
	if len(m) == 0 {
		return []byte("{}")
	}
	encoded, _ := json.Marshal(m) // its callers' values are text and times
	return encoded
}

func (tx *Tx) updateStack(ctx context.Context, s *lifecycle.Stack) error {
	var outputs []byte
	if s.ManifestOutputs != nil {
		outputs = tx.keys.SealJSON(stackAt("stacks.outputs", s.TenantID, s.ID), s.ManifestOutputs)
	}
	return tx.Queries.SaveStack(ctx, db.SaveStackParams{
		TenantID:      s.TenantID,
		ID:            s.ID,
		Version:       s.Version,
		Status:        db.StackStatus(s.Status),
		Inputs:        tx.keys.SealJSON(stackAt("stacks.inputs", s.TenantID, s.ID), s.Inputs),
		StateNumber:   s.StateNumber,
		Folder:        s.Folder,
		RunID:         s.RunID,
		Adopting:      s.Adopting,
		ProtectedBy:   s.ProtectedBy,
		Outputs:       outputs,
		OutputsState:  s.OutputsState,
		ParentID:      s.ParentID,
		Retained:      s.Retained,
		Leaving:       s.Leaving,
		Drift:         db.DriftStatus(s.Drift.Status),
		DriftRunID:    s.Drift.RunID,
		DriftAt:       s.Drift.At,
		DriftDueAt:    s.Drift.DueAt,
		ExpiresAt:     s.Expiry.At,
		ExpiryDueAt:   s.Expiry.DueAt,
		ExpiryHeld:    s.Expiry.HeldBecause,
		ExpiryStopped: s.Expiry.Stopped,
		Dependencies:  tx.sealDependencies(s),
		VisibleTo:     s.VisibleTo,
		OutdatedBy:    s.OutdatedBy,
		Schedules:     encodeMap(s.Schedules),
		ScheduleDueAt: s.ScheduleDueAt,

		WorkspaceID:      s.WorkspaceID,
		Name:             s.Name,
		FirstName:        s.FirstName,
		FirstWorkspaceID: s.FirstWorkspaceID,
		ExternalRef:      s.ExternalRef,
		Owner:            s.Owner,
		OrderedBy:        s.OrderedBy,
		OwnLabels:        encodeMap(s.OwnLabels),
		Labels:           encodeMap(s.Labels),
	})
}

// WorkspaceRules returns what the lifecycle needs of a workspace's row.
func WorkspaceRules(row db.Workspace) lifecycle.Workspace {
	return lifecycle.Workspace{
		ID:                row.ID,
		Name:              row.Name,
		Pool:              row.Pool,
		ClaimScope:        row.ClaimScope,
		Approval:          lifecycle.ApprovalRule(row.Approval),
		ApprovalTimeout:   row.ApprovalTimeout,
		SeparateApprover:  row.SeparateApprover,
		ApprovalsRequired: int(row.ApprovalsRequired),
		Labels:            workspace.LabelRules(row),
		ValuesChangedAt:   row.ValuesChangedAt,
		Frozen:            row.Frozen,
		DriftInterval:     row.DriftInterval,
		MaxLifetime:       row.MaxLifetime,
	}
}
