-- name: CreateWorkspace :one
INSERT INTO workspaces (tenant_id, id, name, approval, pool, max_concurrent_runs, max_stacks, max_stacks_per_requester, settings)
VALUES (@tenant_id, @id, @name, @approval, @pool, @max_concurrent_runs, @max_stacks, @max_stacks_per_requester, @settings)
RETURNING created_at;

-- name: GetWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND id = @id;

-- name: FindWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND name = @name;

-- name: LockWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND name = @name FOR NO KEY UPDATE;

-- name: SaveWorkspace :exec
UPDATE workspaces
SET approval = @approval, pool = @pool, max_concurrent_runs = @max_concurrent_runs,
    max_stacks = @max_stacks, max_stacks_per_requester = @max_stacks_per_requester, settings = @settings
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListWorkspaces :many
SELECT * FROM workspaces
WHERE tenant_id = @tenant_id AND name > @after
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR id = ANY(sqlc.narg(workspace_ids)::text[]))
ORDER BY name LIMIT @max_rows;

-- name: NameWorkspaces :many
SELECT id, name FROM workspaces WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]) ORDER BY name;
