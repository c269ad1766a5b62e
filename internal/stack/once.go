package stack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
)

// A Hook stores, in a request's own transaction, what its caller keeps about it. A change that takes no run has no runID.
type Hook func(tx *store.Tx, stackID, runID string) error

// Emit lets a Hook append an event with all that one about a stack has.
func (s *Service) Emit(ctx context.Context, outer *store.Tx, actor access.Actor, e event.Event) error {
	tx := s.db.Join(outer, actor)
	stack, err := tx.Lock(ctx, e.StackID)
	if err != nil {
		return err
	}
	return tx.Emit(ctx, e.Type, stack, e.RunID, e.Data)
}

// A request starts a run, and may be sent again with the same idempotency key.
type request struct {
	key     string
	body    any   // its JSON is the request's fingerprint
	refusal error // of the checks that need no lock
	record  func(tx *stacktx.Tx) (*lifecycle.Run, error)
	then    Hook
}

// once records a request, unless its idempotency key has been used: then it returns the run from the first time,
// whether or not the request would still pass.
func (s *Service) once(ctx context.Context, actor access.Actor, r request) (*lifecycle.Run, error) {
	var faults fault.Fields
	faults.CheckLabel("Idempotency-Key", r.key, 255)
	if faults != nil {
		return nil, faults.Err()
	}
	if fault.Is(r.refusal, fault.Forbidden) {
		return nil, r.refusal
	}
	if r.key == "" {
		return s.record(ctx, actor, r, nil)
	}
	sum, err := fingerprint([]any{actor.Person(), r.body})
	if err != nil {
		return nil, err
	}
	run, refusal := s.record(ctx, actor, r, sum)
	if refusal == nil {
		return run, nil
	}

	// A copy waits for the first one's commit at a lock or at a unique index, the key's at the latest, and then fails.
	runID, firstSum, err := s.db.FindKey(ctx, actor.TenantID, r.key)
	switch {
	case err != nil:
		return nil, err
	case runID == "":
		return nil, refusal
	case !bytes.Equal(firstSum, sum):
		return nil, fault.New(fault.KeyReused, "The Idempotency-Key %q was used for another request, or by another requester. Use a new key.", r.key)
	default:
		return s.db.Run(ctx, actor.TenantID, runID)
	}
}

func (s *Service) record(ctx context.Context, actor access.Actor, r request, sum []byte) (run *lifecycle.Run, err error) {
	if r.refusal != nil {
		return nil, r.refusal
	}
	err = s.db.InTx(ctx, actor, func(tx *stacktx.Tx) (err error) {
		run, err = r.record(tx)
		if err != nil {
			return err
		}
		if r.then != nil {
			if err := r.then(tx.Store, run.StackID, run.ID); err != nil {
				return err
			}
		}
		if r.key == "" {
			return nil
		}
		return tx.SaveKey(ctx, r.key, run, sum)
	})
	return run, err
}

// fingerprint is the same for requests that differ only in spacing, escapes or the order of keys.
func fingerprint(request any) ([]byte, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var canonical any
	if err := decoder.Decode(&canonical); err != nil {
		return nil, fmt.Errorf("decode the request: %w", err)
	}
	sum := sha256.New()
	err = json.NewEncoder(sum).Encode(canonical)
	return sum.Sum(nil), err
}
