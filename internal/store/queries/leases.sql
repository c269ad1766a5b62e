-- name: TenantsInLine :many
-- Fairest first: orders before drift checks, then whoever has least running, then whoever has waited longest.
SELECT t.id
FROM tenants t
JOIN LATERAL (
    SELECT s.background FROM startable_runs s
    WHERE s.tenant_id = t.id AND s.pool = @pool ORDER BY s.background LIMIT 1
) head ON true
LEFT JOIN turns ON turns.tenant_id = t.id
ORDER BY head.background, (SELECT count(*) FROM leases l WHERE l.tenant_id = t.id), turns.taken_at NULLS FIRST;

-- name: TakeTurn :exec
INSERT INTO turns (tenant_id, taken_at) VALUES (@tenant_id, now())
ON CONFLICT (tenant_id) DO UPDATE SET taken_at = excluded.taken_at;

-- name: NextRun :one
-- The destroy of a stack that never had a state needs no engine.
SELECT s.id, s.stack_id, n.needs FROM startable_runs s, LATERAL (
    SELECT coalesce(max(v.needs), '')::text AS needs
    FROM runs r
    JOIN stacks k ON k.tenant_id = r.tenant_id AND k.id = r.stack_id
    JOIN versions v ON v.tenant_id = k.tenant_id AND v.item = k.item AND v.name = r.version
    WHERE r.tenant_id = s.tenant_id AND r.id = s.id AND NOT (r.action = 'destroy' AND k.state_number = 0)
) n
WHERE s.tenant_id = @tenant_id AND s.pool = @pool AND n.needs <> ALL(coalesce(@unmet::text[], '{}'))
  AND (NOT s.background OR sqlc.arg(max_background)::integer > (SELECT count(*) FROM leases l WHERE l.worker_id = @worker_id AND l.background))
ORDER BY s.background, s.id LIMIT 1;

-- name: FirstStartableRuns :many
-- Of drift checks only one: while they have their share of the slots, a job for another comes to nothing.
(SELECT s.id FROM startable_runs s WHERE s.pool = @pool AND NOT s.background LIMIT @max_rows)
UNION ALL
(SELECT s.id FROM startable_runs s WHERE s.pool = @pool AND s.background LIMIT 1);

-- name: RunsFreedByLimit :many
-- One startable run for each pool, if the tenant or the workspace has a concurrency limit.
SELECT p.pool, head.id
FROM (
    SELECT DISTINCT w.pool FROM workspaces w JOIN tenants t ON t.id = w.tenant_id
    WHERE w.tenant_id = @tenant_id
      AND (t.max_concurrent_runs > 0 OR (w.id = @workspace_id AND w.max_concurrent_runs > 0))
) p
JOIN LATERAL (SELECT s.id FROM startable_runs s WHERE s.tenant_id = @tenant_id AND s.pool = p.pool LIMIT 1) head ON true;

-- name: CreateLease :exec
INSERT INTO leases (tenant_id, run_id, stack_id, workspace_id, worker_id, fence, background, expires_at)
VALUES (@tenant_id, @run_id, @stack_id, @workspace_id, @worker_id, @fence, @background, now() + @term::interval);

-- name: RenewLease :one
UPDATE leases l SET expires_at = now() + @term::interval
FROM runs r
WHERE l.tenant_id = @tenant_id AND l.run_id = @run_id AND l.fence = @fence
  AND r.tenant_id = l.tenant_id AND r.id = l.run_id
RETURNING r.cancelled_by, r.cancel_forced;

-- name: HoldLease :one
-- Until the transaction ends, the lease can be renewed but not taken away.
SELECT fence FROM leases WHERE tenant_id = @tenant_id AND run_id = @run_id AND fence = @fence FOR KEY SHARE;

-- name: IsLeased :one
SELECT EXISTS (SELECT FROM leases WHERE tenant_id = @tenant_id AND run_id = @run_id);

-- name: DeleteLease :exec
DELETE FROM leases WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: ListExpiredLeases :many
SELECT * FROM leases WHERE expires_at <= now() ORDER BY expires_at;

-- name: LockExpiredLease :one
SELECT fence FROM leases
WHERE tenant_id = @tenant_id AND run_id = @run_id AND expires_at <= now() FOR UPDATE SKIP LOCKED;

-- name: ExplainWait :one
SELECT w.name AS workspace, w.pool, w.frozen, is_paused()::boolean AS paused,
       w.max_concurrent_runs AS workspace_limit, t.max_concurrent_runs AS tenant_limit,
       coalesce((SELECT l.run_id FROM leases l WHERE l.tenant_id = w.tenant_id AND l.stack_id = @stack_id), '')::text AS leased_run,
       pool_admits(w.pool, w.tenant_id)::boolean AS admitted,
       EXISTS (SELECT FROM full_tenants f WHERE f.id = t.id) AS tenant_full,
       EXISTS (SELECT FROM full_workspaces f WHERE f.id = w.id) AS workspace_full,
       coalesce((SELECT v.needs FROM stacks s JOIN versions v ON v.tenant_id = s.tenant_id AND v.item = s.item
                 WHERE s.tenant_id = w.tenant_id AND s.id = @stack_id AND v.name = @version), '')::text AS needs,
       ARRAY(SELECT DISTINCT unnest(k.engines) FROM workers k WHERE k.pool = w.pool AND k.expires_at > now() ORDER BY 1)::text[] AS engines,
       ARRAY(SELECT DISTINCT k.status::text FROM workers k WHERE k.pool = w.pool AND k.expires_at > now())::text[] AS worker_statuses
FROM workspaces w JOIN tenants t ON t.id = w.tenant_id
WHERE w.tenant_id = @tenant_id AND w.id = @workspace_id;
