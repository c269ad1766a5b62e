-- name: LockItem :one
-- Creates the item if need be. Its row lock guards its versions.
INSERT INTO items (tenant_id, name, workspace_ids) VALUES (@tenant_id, @name, coalesce(@workspace_ids::text[], '{}'))
ON CONFLICT (tenant_id, name) DO UPDATE SET latest_version = items.latest_version
RETURNING *;

-- name: LimitItem :exec
UPDATE items SET workspace_ids = coalesce(@workspace_ids::text[], '{}') WHERE tenant_id = @tenant_id AND name = @name;

-- name: GetItem :one
SELECT * FROM items WHERE tenant_id = @tenant_id AND name = @name;

-- name: SetLatestVersion :exec
UPDATE items SET latest_version = @latest_version WHERE tenant_id = @tenant_id AND name = @name;

-- name: ListItems :many
SELECT * FROM items
WHERE tenant_id = @tenant_id AND latest_version <> '' AND name > @after
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR workspace_ids = '{}' OR workspace_ids && sqlc.narg(workspace_ids)::text[])
ORDER BY name LIMIT @max_rows;

-- name: CreateVersion :one
INSERT INTO versions (tenant_id, id, item, name, engine, subdir, digest, schema)
VALUES (@tenant_id, @id, @item, @name, @engine, @subdir, @digest, @schema)
RETURNING *;

-- name: DeleteVersion :exec
DELETE FROM versions WHERE tenant_id = @tenant_id AND id = @id;

-- name: FindVersion :one
SELECT * FROM versions WHERE tenant_id = @tenant_id AND item = @item AND name = @name;

-- name: ListVersions :many
SELECT * FROM versions WHERE tenant_id = @tenant_id AND item = @item ORDER BY id DESC;

-- name: TakeVersion :one
UPDATE versions SET worker_id = @worker_id::text
WHERE tenant_id = @tenant_id AND id = @id AND status = 'preparing'
RETURNING *;

-- name: SettleVersion :execrows
UPDATE versions SET status = @status, error = @error, engine = @engine, schema = @schema, worker_id = NULL
WHERE tenant_id = @tenant_id AND id = @id AND status = 'preparing';

-- name: NoteUnmarkedOutputs :exec
UPDATE versions SET unmarked = ARRAY(SELECT DISTINCT unnest(unmarked || @outputs::text[]))
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ReleaseAbandonedVersions :many
UPDATE versions SET worker_id = NULL
WHERE status = 'preparing' AND worker_id IS NOT NULL
  AND NOT EXISTS (SELECT FROM workers w WHERE w.id = versions.worker_id AND w.expires_at > now())
RETURNING tenant_id, id;

-- name: SaveVersionFiles :exec
INSERT INTO version_files (tenant_id, version_id, files) VALUES (@tenant_id, @version_id, @files)
ON CONFLICT (tenant_id, version_id) DO UPDATE SET files = excluded.files;

-- name: GetVersionFiles :one
SELECT files FROM version_files WHERE tenant_id = @tenant_id AND version_id = @version_id;
