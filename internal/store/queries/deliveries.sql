-- name: CreateReceiver :one
WITH started AS (
    INSERT INTO dispatches (tenant_id, position)
    VALUES (@tenant_id, coalesce((SELECT last_position FROM feeds f WHERE f.tenant_id = @tenant_id), 0)) ON CONFLICT DO NOTHING
)
INSERT INTO receivers (tenant_id, id, kind, name, settings) VALUES (@tenant_id, @id, @kind, @name, @settings) RETURNING *;

-- name: FindReceiver :one
SELECT * FROM receivers WHERE tenant_id = @tenant_id AND kind = @kind AND name = @name;

-- name: SaveReceiver :exec
-- What was waiting may well succeed with the new settings. A try that is under way keeps its time.
WITH hastened AS (
    UPDATE deliveries d SET due_at = now()
    WHERE d.tenant_id = @tenant_id AND d.receiver_id = @id AND d.status = 'pending' AND d.due_at > now() + interval '5 minutes'
)
UPDATE receivers r SET settings = @settings, paused = @paused, wants_audit = @wants_audit, not_before = now() WHERE r.tenant_id = @tenant_id AND r.id = @id;

-- name: HoldOffReceiver :exec
UPDATE receivers SET not_before = greatest(not_before, now() + @wait::interval), paused = paused OR @pause::boolean WHERE tenant_id = @tenant_id AND id = @id;

-- name: DeleteReceiver :exec
DELETE FROM receivers WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListReceivers :many
SELECT * FROM receivers WHERE tenant_id = @tenant_id ORDER BY kind, name;

-- name: ListDispatchesWithNews :many
SELECT d.* FROM dispatches d
WHERE EXISTS (SELECT FROM feeds f WHERE f.tenant_id = d.tenant_id AND f.last_position > d.position)
   OR EXISTS (SELECT FROM events e WHERE e.tenant_id = d.tenant_id AND e.position IS NULL);

-- name: AdvanceDispatch :execrows
UPDATE dispatches SET position = @to_position WHERE tenant_id = @tenant_id AND position = @from_position;

-- name: CreateDelivery :one
INSERT INTO deliveries (tenant_id, id, receiver_id, lane, event_id, event_type, body, due_at)
SELECT r.tenant_id, @id, r.id, @lane, @event_id, @event_type, @body, now() + @delay::interval
FROM receivers r WHERE r.tenant_id = @tenant_id AND r.id = @receiver_id FOR KEY SHARE
RETURNING *;

-- name: ListDueReceivers :many
SELECT r.* FROM receivers r
WHERE r.kind::text = ANY(@kinds::text[]) AND NOT r.paused AND r.not_before <= now() AND EXISTS (
    SELECT FROM deliveries d WHERE d.tenant_id = r.tenant_id AND d.receiver_id = r.id AND d.status = 'pending' AND d.due_at <= now());

-- name: TakeDeliveries :many
UPDATE deliveries SET sending = true, tries = tries + 1, due_at = now() + @term::interval
WHERE (tenant_id, id) IN (
    SELECT d.tenant_id, d.id FROM deliveries d
    WHERE d.tenant_id = @tenant_id AND d.receiver_id = @receiver_id AND d.status = 'pending' AND d.due_at <= now()
      AND (d.lane = '' OR NOT EXISTS (
          SELECT FROM deliveries e
          WHERE e.tenant_id = d.tenant_id AND e.receiver_id = d.receiver_id AND e.lane = d.lane AND e.lane <> '' AND e.event_id < d.event_id AND e.status = 'pending'))
    ORDER BY d.due_at, d.event_id LIMIT @max_rows FOR UPDATE SKIP LOCKED)
RETURNING *;

-- name: IsDeliveryOvertaken :one
SELECT EXISTS (
    SELECT FROM deliveries
    WHERE tenant_id = @tenant_id AND receiver_id = @receiver_id AND lane = @lane AND lane <> '' AND event_id > @event_id AND attempts <> '[]');

-- name: EndTry :one
UPDATE deliveries SET sending = false, status = @status, attempts = @attempts, due_at = now() + @wait::interval
WHERE tenant_id = @tenant_id AND id = @id AND tries = @tries
RETURNING *;

-- name: Redeliver :one
UPDATE deliveries SET status = 'pending', due_at = CASE WHEN sending THEN due_at ELSE now() END, asked_at = now(), tries = CASE WHEN status = 'pending' THEN tries ELSE 0 END
WHERE tenant_id = @tenant_id AND id = @id
RETURNING *;

-- name: ListDeliveries :many
SELECT sqlc.embed(d), r.kind, r.name
FROM deliveries d JOIN receivers r ON r.tenant_id = d.tenant_id AND r.id = d.receiver_id
WHERE d.tenant_id = @tenant_id AND (@id::text = '' OR d.id = @id)
  AND (@name::text = '' OR r.name = @name)
  AND (sqlc.narg(status)::delivery_status IS NULL OR d.status = sqlc.narg(status))
  AND (@before::text = '' OR d.id < @before)
ORDER BY d.id DESC LIMIT @max_rows;

-- name: ListTenantsWithoutReceiver :many
SELECT t.id FROM tenants t WHERE NOT t.deleted AND NOT EXISTS (SELECT FROM receivers r WHERE r.tenant_id = t.id AND r.kind = @kind);
