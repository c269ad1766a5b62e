package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

const maxSources = 200

// A Service keeps tenants' sources.
type Service struct {
	db    *store.Store
	keys  *seal.Keys
	guard egress.Guard
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys, guard egress.Guard) *Service {
	return &Service{db: db, keys: keys, guard: guard}
}

// Put adds a source, or replaces all of one.
func (s *Service) Put(ctx context.Context, actor access.Actor, source Source) (Source, error) {
	if err := actor.May(access.Administer); err != nil {
		return Source{}, err
	}
	if err := source.check(); err != nil {
		return Source{}, err
	}
	err := s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := tx.LockName(ctx, actor.TenantID, "sources"); err != nil {
			return err
		}
		others, err := s.list(ctx, tx.Queries, actor.TenantID)
		if err != nil {
			return err
		}
		if err := checkBeside(source, others); err != nil {
			return err
		}
		sealed := s.keys.SealJSON(secretsAt(actor.TenantID, source.Name), source.Secrets)
		source.UpdatedAt, err = tx.SaveSource(ctx, actor.TenantID, source.Name, source.Prefix, sealed)
		if err != nil {
			return fmt.Errorf("store the source: %w", err)
		}
		details := tenant.Details{"url_prefix": source.Prefix, "has": strings.Join(source.Secrets.Names(), ",")}
		return tenant.Audit(ctx, tx.Queries, actor, "source.put", source.Name, details)
	})
	return source, err
}

func checkBeside(source Source, all []Source) error {
	others := slices.DeleteFunc(all, func(other Source) bool { return other.Name == source.Name })
	if len(others) >= maxSources {
		return fault.New(fault.TooLarge, "A tenant may have %d sources. Delete one, or use a shorter prefix for several.", maxSources)
	}
	for _, other := range others {
		if other.covers(source.url()) && source.covers(other.url()) {
			return fault.New(fault.NameTaken, "The source %q has that prefix already. Change that one, or delete it.", other.Name)
		}
	}
	return nil
}

// Delete removes a source. Versions that were published with it stay as they are.
func (s *Service) Delete(ctx context.Context, actor access.Actor, name string) (source Source, err error) {
	if err := actor.May(access.Administer); err != nil {
		return source, err
	}
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		row, err := tx.DeleteSource(ctx, actor.TenantID, name)
		if store.IsMissing(err) {
			return fault.New(fault.NotFound, "There is no source named %.80q.", name)
		}
		if err != nil {
			return fmt.Errorf("delete the source: %w", err)
		}
		source, err = s.open(row)
		if err != nil {
			return err
		}
		return tenant.Audit(ctx, tx.Queries, actor, "source.delete", name, nil)
	})
	return source, err
}

// List returns the tenant's sources, by name.
func (s *Service) List(ctx context.Context, actor access.Actor) ([]Source, error) {
	if err := actor.May(access.Audit); err != nil {
		return nil, err
	}
	return s.list(ctx, s.db.Queries, actor.TenantID)
}

// Client returns a client with a tenant's sources. The caller has checked that the work is the tenant's, and closes it.
func (s *Service) Client(ctx context.Context, tenantID string) (*Client, error) {
	sources, err := s.list(ctx, s.db.Queries, tenantID)
	if err != nil {
		return nil, err
	}
	return NewClient(s.guard, sources), nil
}

func (s *Service) list(ctx context.Context, q *db.Queries, tenantID string) ([]Source, error) {
	rows, err := q.ListSources(ctx, tenantID)
	if err != nil {
		return nil, fmt.Errorf("list sources: %w", err)
	}
	sources := make([]Source, len(rows))
	for i, row := range rows {
		sources[i], err = s.open(row)
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (s *Service) open(row db.Source) (Source, error) {
	secrets, err := seal.OpenJSON[Secrets](s.keys, secretsAt(row.TenantID, row.Name), row.Secrets)
	return Source{Name: row.Name, Prefix: row.UrlPrefix, Secrets: secrets, UpdatedAt: row.UpdatedAt}, err
}

func secretsAt(tenantID, name string) seal.Place { return seal.At("sources.secrets", tenantID, name) }
