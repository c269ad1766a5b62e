-- name: AnnounceWorker :exec
INSERT INTO workers (id, host, pool, slots, status, engines, guards, expires_at)
VALUES (@id, @host, @pool, @slots, @status, coalesce(@engines::text[], '{}'), coalesce(@guards::text[], '{}'), now() + @term::interval)
ON CONFLICT (id) DO UPDATE SET status = excluded.status, seen_at = now(), expires_at = excluded.expires_at;

-- name: DeleteWorker :exec
DELETE FROM workers WHERE id = @id;

-- name: DeleteExpiredWorkers :exec
DELETE FROM workers WHERE expires_at <= now();

-- name: ListPools :many
SELECT DISTINCT pool FROM workers WHERE status = 'ready' AND expires_at > now();

-- name: ListWorkers :many
SELECT sqlc.embed(w),
       (SELECT count(*) FROM leases l WHERE l.worker_id = w.id)::integer AS busy,
       ARRAY(SELECT l.run_id FROM leases l WHERE l.worker_id = w.id AND l.tenant_id = @tenant_id ORDER BY l.run_id)::text[] AS runs
FROM workers w
WHERE w.expires_at > now() AND w.id > @after AND (@tenant_id = '' OR pool_admits(w.pool, @tenant_id))
ORDER BY w.id LIMIT @max_rows;

-- name: PoolAdmits :one
SELECT pool_admits(@pool::text, @tenant_id::text)::boolean;

-- name: FirstPoolOf :one
SELECT pool FROM pool_tenants WHERE tenant_id = @tenant_id ORDER BY pool LIMIT 1;

-- name: UnbindPool :many
DELETE FROM pool_tenants WHERE pool = @pool RETURNING tenant_id;

-- name: BindPool :exec
INSERT INTO pool_tenants (pool, tenant_id) VALUES (@pool, @tenant_id) ON CONFLICT DO NOTHING;

-- name: ListBoundPools :many
SELECT p.pool, array_agg(t.name::text ORDER BY t.name)::text[] AS tenants
FROM pool_tenants p JOIN tenants t ON t.id = p.tenant_id
WHERE p.pool > @after GROUP BY p.pool ORDER BY p.pool LIMIT @max_rows;

-- name: ListReadyWorkers :many
SELECT w.id, w.engines, (w.slots > (SELECT count(*) FROM leases l WHERE l.worker_id = w.id))::boolean AS is_free
FROM workers w WHERE w.pool = @pool AND w.status = 'ready' AND w.expires_at > now();
