-- name: CreateTenant :exec
INSERT INTO tenants (id, name) VALUES (@id, @name);

-- name: FindTenant :one
SELECT * FROM tenants WHERE name = @name;

-- name: GetTenant :one
SELECT * FROM tenants WHERE id = @id;

-- name: LockTenant :exec
SELECT FROM tenants WHERE id = @id FOR NO KEY UPDATE;

-- name: LimitTenant :one
UPDATE tenants
SET max_concurrent_runs = coalesce(sqlc.narg(max_concurrent_runs), max_concurrent_runs),
    max_stacks = coalesce(sqlc.narg(max_stacks), max_stacks),
    max_stacks_per_requester = coalesce(sqlc.narg(max_stacks_per_requester), max_stacks_per_requester)
WHERE name = @name RETURNING *;

-- name: ListTenants :many
SELECT * FROM tenants WHERE NOT deleted AND name > @after ORDER BY name LIMIT @max_rows;

-- name: CloseWorkspaces :exec
-- Waits for the orders that hold one of the tenant's workspaces, and keeps out the rest.
UPDATE workspaces w SET deleted_at = coalesce(deleted_at, now())
WHERE w.tenant_id = @tenant_id AND w.id IN (SELECT own.id FROM workspaces own WHERE own.tenant_id = @tenant_id FOR UPDATE);

-- name: WhatKeepsTenant :one
SELECT (SELECT count(*) FROM stacks s WHERE s.tenant_id = @tenant_id AND s.status <> 'destroyed') AS stacks,
       (SELECT count(*) FROM runs r WHERE r.tenant_id = @tenant_id AND r.finished_at IS NULL) AS runs,
       ARRAY(SELECT pool FROM pool_tenants GROUP BY pool HAVING bool_and(tenant_id = @tenant_id))::text[] AS pools;

-- name: MarkTenantDeleted :exec
WITH no_sessions AS (DELETE FROM sessions s WHERE s.tenant_id = @id),
     no_provider AS (DELETE FROM identity_providers p WHERE p.tenant_id = @id),
     no_pools AS (DELETE FROM pool_tenants p WHERE p.tenant_id = @id),
     no_dispatch AS (DELETE FROM dispatches d WHERE d.tenant_id = @id),
     paused AS (UPDATE receivers r SET paused = true WHERE r.tenant_id = @id),
     revoked AS (UPDATE tokens k SET revoked_at = now() WHERE k.tenant_id = @id AND k.revoked_at IS NULL)
UPDATE tenants t SET deleted = true, name = t.id WHERE t.id = @id;

-- name: RegisterKey :exec
INSERT INTO keys (id) VALUES (@id) ON CONFLICT DO NOTHING;

-- name: ListKeys :many
SELECT id FROM keys ORDER BY id;

-- name: RetireOtherKeys :exec
DELETE FROM keys WHERE id <> @id;

-- name: LockName :exec
-- Makes the transactions that name the same thing within a tenant go one at a time.
SELECT pg_advisory_xact_lock(hashtextextended(@tenant_id::text || '/' || @name::text, 0));

-- name: ShareName :exec
-- Waits only for LockName, which in turn waits for all who share the name.
SELECT pg_advisory_xact_lock_shared(hashtextextended(@tenant_id::text || '/' || @name::text, 0));
