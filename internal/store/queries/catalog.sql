-- name: LockItem :one
-- Creates the item if need be. Its row lock guards its versions.
INSERT INTO items (tenant_id, name, workspace_ids) VALUES (@tenant_id, @name, coalesce(@workspace_ids::text[], '{}'))
ON CONFLICT (tenant_id, name) DO UPDATE SET latest_version = items.latest_version
RETURNING *;

-- name: SaveItem :exec
UPDATE items SET workspace_ids = coalesce(@workspace_ids::text[], '{}'), default_lifetime = @default_lifetime, max_lifetime = @max_lifetime
WHERE tenant_id = @tenant_id AND name = @name;

-- name: SetItemOrigin :exec
UPDATE items SET origin = @origin WHERE tenant_id = @tenant_id AND name = @name;

-- name: GetItem :one
SELECT * FROM items WHERE tenant_id = @tenant_id AND name = @name;

-- name: SetLatestVersion :exec
UPDATE items SET latest_version = @latest_version WHERE tenant_id = @tenant_id AND name = @name;

-- name: ListItems :many
SELECT sqlc.embed(i), v.title, v.category, left(v.readme, 1000)::text AS opening
FROM items i JOIN versions v ON v.tenant_id = i.tenant_id AND v.item = i.name AND v.name = i.latest_version
WHERE i.tenant_id = @tenant_id AND i.name > @after
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR i.workspace_ids = '{}' OR i.workspace_ids && sqlc.narg(workspace_ids)::text[])
  AND (@category::text = '' OR lower(v.category) = lower(@category))
  AND NOT EXISTS (
      SELECT FROM unnest(@words::text[]) AS word
      WHERE strpos(lower(concat_ws(' ', v.title, v.category, v.readme) || ' ' || i.name COLLATE "default"), lower(word)) = 0)
ORDER BY i.name LIMIT @max_rows;

-- name: ListCategories :many
SELECT DISTINCT v.category
FROM items i JOIN versions v ON v.tenant_id = i.tenant_id AND v.item = i.name AND v.name = i.latest_version
WHERE i.tenant_id = @tenant_id AND v.category <> ''
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR i.workspace_ids = '{}' OR i.workspace_ids && sqlc.narg(workspace_ids)::text[])
ORDER BY v.category;

-- name: CreateVersion :one
INSERT INTO versions (tenant_id, id, item, name, engine, title, category, subdir, digest, schema, readme, git_url, git_commit, warnings)
VALUES (@tenant_id, @id, @item, @name, @engine, @title, @category, @subdir, @digest, @schema, @readme, @git_url, @git_commit, coalesce(@warnings::text[], '{}'))
RETURNING *;

-- name: ListOfferedVersions :many
SELECT name, availability FROM versions
WHERE tenant_id = @tenant_id AND item = @item AND status = 'ready' AND availability <> 'retired' ORDER BY id DESC;

-- name: SetAvailability :exec
UPDATE versions SET availability = @availability, notice = @notice WHERE tenant_id = @tenant_id AND id = @id;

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
UPDATE versions SET status = @status, error = @error, engine = @engine, needs = @needs, schema = @schema, worker_id = NULL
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
INSERT INTO version_files (tenant_id, version_id, files, size) VALUES (@tenant_id, @version_id, @files, @size)
ON CONFLICT (tenant_id, version_id) DO UPDATE SET files = excluded.files, size = excluded.size;

-- name: GetVersionSize :one
SELECT coalesce(nullif(size, 0), 4 * octet_length(files)::bigint)::bigint FROM version_files WHERE tenant_id = @tenant_id AND version_id = @version_id;

-- name: GetVersionFiles :one
SELECT files FROM version_files WHERE tenant_id = @tenant_id AND version_id = @version_id;

-- name: ListUntracedVersions :many
-- Oldest first, so that a version comes after its components.
SELECT * FROM versions WHERE address_inputs IS NULL AND status = 'ready' AND tenant_id IN (SELECT id FROM tenants WHERE NOT deleted) ORDER BY created_at;

-- name: SetAddressInputs :exec
UPDATE versions SET address_inputs = coalesce(@address_inputs::text[], '{}') WHERE tenant_id = @tenant_id AND id = @id;
