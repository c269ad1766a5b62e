package lifecycle

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/seal"
)

// A StackDraft describes a stack that is yet to be made.
type StackDraft struct {
	TenantID    string
	ID          string
	WorkspaceID string
	Name        string
	ExternalRef string
	Owner       string
	OrderedBy   string
	Item        string
	Version     string
	Inputs      seal.Values
	Labels      label.Set
	Preview     bool

	TerraformWorkspace string // by default one that no other stack has
}

// NewStack returns an ordered stack with an empty state of its own lineage. Its first run is still to be made.
func NewStack(d StackDraft) *Stack {
	s := &Stack{
		TenantID:           d.TenantID,
		ID:                 d.ID,
		WorkspaceID:        d.WorkspaceID,
		Name:               d.Name,
		ExternalRef:        d.ExternalRef,
		Owner:              d.Owner,
		OrderedBy:          d.OrderedBy,
		Item:               d.Item,
		Version:            d.Version,
		Inputs:             d.Inputs,
		OwnLabels:          d.Labels,
		Preview:            d.Preview,
		Status:             StackProvisioning,
		Lineage:            newLineage(),
		TerraformWorkspace: cmp.Or(d.TerraformWorkspace, "stk-"+lastOf(d.ID, 12)),
		Drift:              DriftState{Status: DriftUnknown},
	}
	if d.Preview {
		s.Status = StackDestroyed
	}
	return s
}

// DefaultName returns the name of a stack whose order gives none.
func DefaultName(item, stackID string) string { return item + "-" + lastOf(stackID, 8) }

// lastOf returns the end of an id, which is its random part.
func lastOf(id string, length int) string { return id[max(0, len(id)-length):] }

// newLineage returns a random UUID, as the engines use for a lineage.
func newLineage() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
