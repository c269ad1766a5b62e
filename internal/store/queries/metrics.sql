-- name: MeasureQueues :many
SELECT w.pool, count(*) AS runs, extract(epoch FROM now() - min(r.queued_at))::float8 AS oldest
FROM runs r JOIN workspaces w ON w.tenant_id = r.tenant_id AND w.id = r.workspace_id
WHERE r.status = 'queued' AND (NOT w.frozen OR r.passes_freeze) GROUP BY w.pool;

-- name: MeasureWorkers :many
SELECT pool, status, sum(slots)::bigint AS slots FROM workers WHERE expires_at > now() GROUP BY pool, status;

-- name: MeasureTrouble :one
SELECT (SELECT count(*) FROM runs WHERE status = 'interrupted') AS interrupted_runs,
       (SELECT count(*) FROM stacks WHERE status = 'interrupted') AS interrupted_stacks,
       (SELECT count(*) FROM deliveries WHERE status = 'failed') AS failed_deliveries,
       is_paused()::integer AS paused;
