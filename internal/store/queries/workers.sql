-- name: AnnounceWorker :exec
INSERT INTO workers (id, host, pool, slots, status, expires_at)
VALUES (@id, @host, @pool, @slots, @status, now() + @term::interval)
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
FROM workers w WHERE w.expires_at > now() AND w.id > @after ORDER BY w.id LIMIT @max_rows;
