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

	// Clear is the text that is shown by its own right, though something that was found lies within it.
	Clear []string `json:"clear,omitempty"`
}

// maxGiven bounds the bytes of secrets that are handed on. The oldest go first.
const maxGiven = 1 << 20

// Give adds the sensitive ones among values.
func (s *Secrets) Give(values ...seal.Values) {
	for _, secret := range seal.Secrets(values...) {
		s.Given = append(slices.DeleteFunc(s.Given, func(old string) bool { return old == secret }), secret)
	}
}

// Find adds secrets that a plan or a state marks.
func (s *Secrets) Find(found []string) { s.Found = union(s.Found, found) }

// Spare adds text that is shown by its own right. Nothing that holds a given secret is.
func (s *Secrets) Spare(texts []string) {
	s.Clear = union(s.Clear, texts)
	s.Clear = s.spared()
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (s Secrets) spared() []string {
	if len(s.Clear) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Clear), seal.NewMask(s.Given...).Hides)
}

// Mask returns the mask that hides them all.
func (s Secrets) Mask() seal.Mask {
	return seal.NewMaskSparing(s.spared(), slices.Concat(s.Given, s.Found))
}

// Mark returns the outputs, with each marked sensitive that holds a given secret or one of the attributes.
// A sensitive output's parts mark no other output: a connection's details are often offered one by one as well.
func (s Secrets) Mark(outputs seal.Values, attributes []string) seal.Values {
	return outputs.Marked(s.spared(), slices.Concat(s.Given, attributes))
}

// Read adds what a state marks as sensitive, and returns the part of that which is in its resources.
func (s *Secrets) Read(snapshot *state.Snapshot) (attributes []string) {
	attributes, copied := snapshot.SensitiveAttributes()
	s.Find(slices.Concat(attributes, seal.Secrets(snapshot.Outputs())))
	s.Spare(copied)
	return attributes
}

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
	return Secrets{Given: secrets.Given[from:], Clear: secrets.Clear}, err
}

// learn adds the secrets that a state shows, and returns the state's outputs with all that hold a secret marked.
// An engine cannot do that: it loses its marks in derived attributes, and knows nothing of a workspace's secrets.
func (s *Secrets) learn(snapshot *state.Snapshot) seal.Values {
	attributes := s.Read(snapshot)
	return s.Mark(snapshot.Outputs(), attributes)
}

func (s *Service) saveSecrets(ctx context.Context, l *locked, secrets Secrets) error {
	if err := l.SetPlanSecrets(ctx, s.keys.SealJSON(runAt("plans.secrets", l.run), secrets), l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("store the run's secrets: %w", err)
	}
	return nil
}
