-- name: IsPaused :one
SELECT is_paused()::boolean;

-- name: NoticeRestore :exec
-- Pauses the service if the database has moved, or is behind a beat that it once gave out. People who had signed out are out again.
WITH noticed AS (
    UPDATE installation i SET restored_at = now()
    WHERE i.restored_at IS NULL AND (i.location <> database_location() OR i.id::text = @id::text AND i.beat < @beat::bigint)
    RETURNING i.id
)
DELETE FROM sessions WHERE EXISTS (SELECT FROM noticed);

-- name: Beat :one
UPDATE installation SET beat = beat + 1, beat_at = now() WHERE NOT is_paused() RETURNING id::text AS id, beat;

-- name: GetRestore :one
SELECT beat_at, restored_at FROM installation;

-- name: Resume :exec
-- The beat leaps past any that a process remembers: beats come far less often than milliseconds.
UPDATE installation
SET restored_at = NULL, location = database_location(), beat = greatest(beat, extract(epoch FROM now()) * 1000), beat_at = now();

-- name: ListRestoredRuns :many
-- The runs that were open in the backup, and may have been applied since.
SELECT t.name AS tenant, r.tenant_id, r.id, r.action, r.status, r.stack_id, s.name AS stack_name
FROM runs r JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id JOIN tenants t ON t.id = r.tenant_id
WHERE r.finished_at IS NULL AND r.created_at < (SELECT restored_at FROM installation) AND r.root_id = '' AND NOT r.preview AND r.action <> 'drift'
ORDER BY t.name, r.id;

-- name: ListExpiringStacks :many
SELECT t.name AS tenant, s.id, s.name, s.expires_at FROM stacks s JOIN tenants t ON t.id = s.tenant_id
WHERE s.status <> 'destroyed' AND s.expires_at IS NOT NULL ORDER BY s.expires_at;

-- name: ListRunningRollouts :many
SELECT t.name AS tenant, r.id, r.item, r.version FROM rollouts r JOIN tenants t ON t.id = r.tenant_id
WHERE r.status = 'running' ORDER BY t.name, r.id;

-- name: ListValidTokens :many
SELECT t.name AS tenant, k.name FROM tokens k JOIN tenants t ON t.id = k.tenant_id
WHERE k.revoked_at IS NULL AND (k.expires_at IS NULL OR k.expires_at > now()) AND NOT t.deleted ORDER BY t.name, k.name;
