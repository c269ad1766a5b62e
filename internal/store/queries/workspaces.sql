-- name: CreateWorkspace :one
INSERT INTO workspaces (tenant_id, id, name, approval, pool, max_concurrent_runs, max_stacks, max_stacks_per_requester, variable_sets, settings)
VALUES (@tenant_id, @id, @name, @approval, @pool, @max_concurrent_runs, @max_stacks, @max_stacks_per_requester, @variable_sets, @settings)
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
    max_stacks = @max_stacks, max_stacks_per_requester = @max_stacks_per_requester, variable_sets = @variable_sets, settings = @settings
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListWorkspaces :many
SELECT * FROM workspaces
WHERE tenant_id = @tenant_id AND name > @after
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR id = ANY(sqlc.narg(workspace_ids)::text[]))
ORDER BY name LIMIT @max_rows;

-- name: NameWorkspaces :many
SELECT id, name FROM workspaces WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]) ORDER BY name;

-- name: GetVariableSet :one
SELECT settings FROM variable_sets WHERE tenant_id = @tenant_id AND name = @name;

-- name: SaveVariableSet :exec
INSERT INTO variable_sets (tenant_id, name, settings) VALUES (@tenant_id, @name, @settings)
ON CONFLICT (tenant_id, name) DO UPDATE SET settings = excluded.settings;

-- name: DeleteVariableSet :exec
DELETE FROM variable_sets WHERE tenant_id = @tenant_id AND name = @name;

-- name: ListVariableSets :many
SELECT * FROM variable_sets WHERE tenant_id = @tenant_id AND name > @after ORDER BY name LIMIT @max_rows;

-- name: WorkspacesWithSet :many
SELECT name FROM workspaces WHERE tenant_id = @tenant_id AND @set_name::text = ANY(variable_sets) ORDER BY name;
