package retention

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/store"
)

// tables are those with a tenant's rows, each before those that it refers to.
var tables = []string{
	"broker_bindings", "broker_instances",
	"deliveries", "receivers", "dispatches", "tickets", "rollout_stacks", "rollouts", "bulk_orders", "claim_overrides", "claims", "outdated_claims", "wakeups", "components",
	"dependencies", "rechecks", "debug_logs", "leases", "logs", "steps", "checkpoints", "resources", "kept_files", "states", "plans", "idempotency_keys", "runs", "stacks",
	"version_files", "versions", "items", "sessions", "grants", "tokens", "identity_providers", "pool_tenants", "turns",
	"signing_keys", "sources", "policies", "variable_sets", "workspaces", "events", "feeds", "contacts", "unsent_audit", "audit",
}

// purge removes a deleted tenant.
func purge(ctx context.Context, db *store.Store, tenantID string) error {
	if _, err := db.Pool.Exec(ctx, "UPDATE runs SET parent_id = NULL WHERE tenant_id = $1 AND parent_id IS NOT NULL", tenantID); err != nil {
		return fmt.Errorf("part the runs: %w", err)
	}
	for _, table := range tables {
		for more := true; more; {
			done, err := db.Pool.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE ctid = ANY(ARRAY(SELECT ctid FROM %[1]s WHERE tenant_id = $1 LIMIT 2000))", table), tenantID)
			if err != nil {
				return fmt.Errorf("empty %s: %w", table, err)
			}
			more = done.RowsAffected() > 0
		}
	}
	_, err := db.Pool.Exec(ctx, "DELETE FROM tenants WHERE id = $1", tenantID)
	return err
}
