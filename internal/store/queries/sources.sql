-- name: SaveSource :one
INSERT INTO sources (tenant_id, name, url_prefix, secrets) VALUES (@tenant_id, @name, @url_prefix, @secrets)
ON CONFLICT (tenant_id, name) DO UPDATE SET url_prefix = excluded.url_prefix, secrets = excluded.secrets, updated_at = now()
RETURNING updated_at;

-- name: GetSource :one
SELECT s.* FROM sources s JOIN tenants t ON t.id = s.tenant_id WHERE s.tenant_id = @tenant_id AND s.name = @name AND NOT t.deleted;

-- name: ListSources :many
SELECT * FROM sources WHERE tenant_id = @tenant_id ORDER BY name;

-- name: DeleteSource :one
DELETE FROM sources WHERE tenant_id = @tenant_id AND name = @name RETURNING *;

-- name: ListItemsWithOrigin :many
SELECT * FROM items WHERE tenant_id = @tenant_id AND origin IS NOT NULL ORDER BY name;

-- name: ScheduleDiscovery :exec
UPDATE items SET discover_interval = @discover_interval, discover_at = @discover_at WHERE tenant_id = @tenant_id AND name = @name;

-- name: DiscoverNow :exec
UPDATE items SET discover_at = now() WHERE tenant_id = @tenant_id AND name = ANY(@names::text[]);

-- name: TakeDueDiscovery :one
-- The item comes due again if the process that has taken it dies.
UPDATE items SET discover_at = now() + interval '30 minutes'
WHERE (tenant_id, name) = (
    SELECT i.tenant_id, i.name FROM items i JOIN tenants t ON t.id = i.tenant_id
    WHERE i.discover_at <= now() AND NOT t.deleted AND i.tenant_id <> ALL(@busy_tenants::text[])
    ORDER BY i.discover_at LIMIT 1 FOR UPDATE OF i SKIP LOCKED)
RETURNING *;

-- name: EndDiscovery :exec
-- A push or a new schedule that came meanwhile keeps its time.
UPDATE items SET discover_error = @discover_error, refused_tags = coalesce(@refused_tags::text[], '{}'),
    discover_at = CASE WHEN discover_at IS DISTINCT FROM @taken_until THEN discover_at WHEN discover_interval > '0' THEN now() + discover_interval END
WHERE tenant_id = @tenant_id AND name = @name;
