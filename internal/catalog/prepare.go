package catalog

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Preparing has no effect but its result, so a version may be prepared twice. The first result counts.

func enqueue(ctx context.Context, tx *store.Tx, tenantID, versionID string) error {
	name, err := pool.ForPreparing(ctx, tx.Queries, tenantID)
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, store.PrepareQueue(name), store.PrepareJob{TenantID: tenantID, VersionID: versionID})
}

// Take notes that a worker is preparing a version, and returns it; or nil if it needs no preparing.
// With the version comes a Forbidden fault if the worker's pool has been kept for other tenants since it was published.
func (s *Service) Take(ctx context.Context, actor access.Actor, id string, worker pool.Worker) (*Version, error) {
	if err := actor.May(access.Publish); err != nil {
		return nil, err
	}
	admitted, err := s.db.PoolAdmits(ctx, worker.Pool, actor.TenantID)
	if err != nil {
		return nil, fmt.Errorf("read the pool's tenants: %w", err)
	}
	row, err := s.db.TakeVersion(ctx, worker.ID, actor.TenantID, id)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("take version: %w", err)
	}
	version, err := toVersion(row)
	if err == nil && !admitted {
		err = fault.New(fault.Forbidden, "The pool %q no longer works for this tenant. Publish the version again.", worker.Pool)
	}
	return version, err
}

// Freeze makes a version ready, with the files that its init produced. Of those, the module needs only the configuration.
func (s *Service) Freeze(ctx context.Context, actor access.Actor, v Version, m engine.Module, files SealedFiles) error {
	v.Status = Ready
	v.Engine = m.Engine
	root := module.Root{Files: m.Files, Dir: m.Subdir}
	v.Schema.NoteNeeds(root, m.Engine == engine.Tofu)
	faults := v.Schema.FixSources(root, m.Engine == engine.Tofu)
	faults = append(faults, v.Schema.CheckOperations(root.Config(m.Engine == engine.Tofu), true)...)
	if faults != nil {
		return s.Fail(ctx, actor, v, faults.Err().Error())
	}
	addressInputs, err := s.addressInputs(ctx, actor, &v, m)
	if err != nil {
		return err
	}
	return s.settle(ctx, actor, v, func(tx *store.Tx) error {
		if err := tx.SetAddressInputs(ctx, addressInputs, actor.TenantID, v.ID); err != nil {
			return err
		}
		if err := chooseLatest(ctx, tx, actor.TenantID, v.Item); err != nil {
			return err
		}
		return tx.SaveVersionFiles(ctx, actor.TenantID, v.ID, files.sealed, files.size)
	})
}

// Fail records why a version cannot be prepared.
func (s *Service) Fail(ctx context.Context, actor access.Actor, v Version, why string) error {
	v.Status, v.Error = Failed, fault.Sentence(why)
	return s.settle(ctx, actor, v, func(*store.Tx) error { return nil })
}

func (s *Service) settle(ctx context.Context, actor access.Actor, v Version, also func(*store.Tx) error) error {
	if err := actor.May(access.Publish); err != nil {
		return err
	}
	schema, err := json.Marshal(v.Schema)
	if err != nil {
		return fmt.Errorf("encode the schema: %w", err)
	}
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		if _, err := tx.LockItem(ctx, actor.TenantID, v.Item, nil); err != nil {
			return err
		}
		changed, err := tx.SettleVersion(ctx, db.SettleVersionParams{
			TenantID: actor.TenantID, ID: v.ID, Status: v.Status, Error: v.Error, Engine: string(v.Engine), Schema: schema,
			Needs: string(engine.NeedsOf(v.Engine, v.Schema.RequiredVersions)),
		})
		if err != nil || changed == 0 {
			return err
		}
		if err := also(tx); err != nil {
			return err
		}
		return event.Append(ctx, tx, actor, versionEvent(v.Item, v.Name, v.Status))
	})
}

// Reap hands out again the versions whose worker died while preparing them.
func (s *Service) Reap(ctx context.Context) error {
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		abandoned, err := tx.ReleaseAbandonedVersions(ctx)
		for i := 0; i < len(abandoned) && err == nil; i++ {
			job := store.PrepareJob{TenantID: abandoned[i].TenantID, VersionID: abandoned[i].ID}
			if err = enqueue(ctx, tx, job.TenantID, job.VersionID); fault.Is(err, fault.Forbidden) {
				err = tx.Enqueue(ctx, store.PrepareQueue(store.DefaultPool), job) // whose worker fails the version, with the reason
			}
		}
		return err
	})
}
