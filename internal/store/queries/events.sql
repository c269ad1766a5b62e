-- name: AppendEvent :exec
INSERT INTO events (tenant_id, type, actor, on_behalf_of, stack_id, run_id, data)
VALUES (@tenant_id, @type, @actor, @on_behalf_of, @stack_id, @run_id, @data);

-- name: HasUnnumberedEvents :one
SELECT EXISTS (SELECT FROM events WHERE tenant_id = @tenant_id AND position IS NULL);

-- name: LockFeed :exec
INSERT INTO feeds (tenant_id) VALUES (@tenant_id)
ON CONFLICT (tenant_id) DO UPDATE SET last_position = feeds.last_position;

-- name: NumberEvents :exec
WITH batch AS (
    SELECT e.id FROM events e WHERE e.tenant_id = @tenant_id AND e.position IS NULL ORDER BY e.id LIMIT @max_rows
), numbered AS (
    UPDATE events e
    SET position = n.rank + (SELECT f.last_position FROM feeds f WHERE f.tenant_id = @tenant_id)
    FROM (SELECT id, row_number() OVER (ORDER BY id) AS rank FROM batch) n
    WHERE e.id = n.id
)
UPDATE feeds SET last_position = last_position + (SELECT count(*) FROM batch) WHERE feeds.tenant_id = @tenant_id;

-- name: ListEvents :many
SELECT * FROM events WHERE tenant_id = @tenant_id AND position > @after::bigint ORDER BY position LIMIT @max_rows;
