package stack

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Secrets is the text that must not show in a run's log, plan or message.
type Secrets struct {
	// Given are secret inputs and workspace secrets, oldest first. Each run hands them on to the
	// stack's next, since an old value can stay in a resource long after it was changed.
	Given []string `json:"given"`

	// Found are those that a plan or state of this run marks as sensitive.
	Found []string `json:"found"`
}

// maxGiven bounds the bytes of secrets that are handed on. The oldest go first.
const maxGiven = 1 << 20

// Give adds the sensitive ones among values.
func (s *Secrets) Give(values ...seal.Values) {
	for _, secret := range seal.Secrets(values...) {
		s.Given = append(slices.DeleteFunc(s.Given, func(old string) bool { return old == secret }), secret)
	}
}

// Mask returns the mask that hides them all.
func (s Secrets) Mask() seal.Mask { return seal.NewMask(slices.Concat(s.Given, s.Found)...) }

// secretsOf returns a run's secrets, which it has once it is planned.
func (s *Service) secretsOf(ctx context.Context, q *db.Queries, tenantID, runID string) (Secrets, error) {
	sealed, err := q.GetPlanSecrets(ctx, tenantID, runID)
	if store.IsMissing(err) {
		return Secrets{}, nil
	}
	if err != nil {
		return Secrets{}, fmt.Errorf("read the run's secrets: %w", err)
	}
	return seal.OpenJSON[Secrets](s.keys, seal.At("plans.secrets", tenantID, runID), sealed)
}

// inheritedSecrets returns what a run starts with: for a parked one its own, and otherwise those given to the stack's last plan.
func (s *Service) inheritedSecrets(ctx context.Context, q *db.Queries, run db.Run) (Secrets, error) {
	if run.PlanDigest != "" {
		return s.secretsOf(ctx, q, run.TenantID, run.ID)
	}
	last, err := q.LastPlannedRun(ctx, run.TenantID, run.StackID, false)
	if store.IsMissing(err) {
		return Secrets{}, nil
	}
	if err != nil {
		return Secrets{}, fmt.Errorf("find the last plan: %w", err)
	}
	secrets, err := s.secretsOf(ctx, q, run.TenantID, last.ID)
	from, size := len(secrets.Given), 0
	for ; from > 0 && size < maxGiven; from-- {
		size += len(secrets.Given[from-1])
	}
	return Secrets{Given: secrets.Given[from:]}, err
}

// learn adds the secrets that a state shows, and returns the state's outputs with all that hold a secret marked.
// An engine cannot do that: it loses its marks in derived attributes, and knows nothing of a workspace's secrets.
func (s *Secrets) learn(snapshot *state.Snapshot) seal.Values {
	// A sensitive output's parts do not mark other outputs: a connection's details are often offered one by one as well.
	attributes := snapshot.SensitiveAttributes()
	s.Found = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Found, attributes, seal.Secrets(snapshot.Outputs())))))
	return snapshot.Outputs().Marked(slices.Concat(s.Given, attributes))
}

func (s *Service) saveSecrets(ctx context.Context, l *locked, secrets Secrets) error {
	if err := l.SetPlanSecrets(ctx, s.keys.SealJSON(runAt("plans.secrets", l.run), secrets), l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("store the run's secrets: %w", err)
	}
	return nil
}
