package tenant

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

// A Directory holds the tenants and their tokens.
type Directory struct {
	db           *store.Store
	operatorHash []byte
}

// NewDirectory returns a Directory. With no operator token, nobody can manage tenants.
func NewDirectory(db *store.Store, operatorToken string) *Directory {
	d := &Directory{db: db}
	if operatorToken != "" {
		d.operatorHash = hash(operatorToken)
	}
	return d
}

// Create makes a tenant and returns its first admin token, which cannot be read again.
func (d *Directory) Create(ctx context.Context, actor Actor, name string) (token string, err error) {
	if err := actor.May(ManageTenants); err != nil {
		return "", err
	}
	var faults fault.Fields
	faults.CheckName("name", name)
	if err := faults.Err(); err != nil {
		return "", err
	}
	err = d.db.InTx(ctx, func(tx *store.Tx) error {
		id := store.NewID("ten")
		if err := tx.CreateTenant(ctx, id, name); err != nil {
			return err
		}
		token, err = issue(ctx, tx, id, "admin", Admin)
		return err
	})
	if store.Violates(err, "tenant_name_is_unique") {
		return "", fault.New(fault.NameTaken, "There is already a tenant named %q. Choose another name.", name)
	}
	if err != nil {
		return "", fmt.Errorf("create tenant: %w", err)
	}
	return token, nil
}

// Limit sets how many runs a tenant may have planning or applying at once. 0 is no limit.
func (d *Directory) Limit(ctx context.Context, actor Actor, name string, runs int32) error {
	if err := actor.May(ManageTenants); err != nil {
		return err
	}
	_, err := d.db.LimitTenant(ctx, runs, name)
	if store.IsMissing(err) {
		return fault.New(fault.NotFound, "There is no tenant named %q.", name)
	}
	return err
}
