-- name: PutWorkspace :one
INSERT INTO workspaces (
    tenant_id, id, approval, approval_timeout, separate_approver, frozen, drift_interval, default_lifetime, max_lifetime,
    claim_scope, order_env, pool, max_concurrent_runs, max_stacks, max_stacks_per_requester, variable_sets, settings, name,
    labels, required_labels, item_versions, approvals_required, revision
) VALUES (
    @tenant_id, @id, @approval, @approval_timeout, @separate_approver, @frozen, @drift_interval, @default_lifetime, @max_lifetime,
    @claim_scope, coalesce(@order_env::text[], '{}'), @pool, @max_concurrent_runs, @max_stacks, @max_stacks_per_requester, @variable_sets, @settings, @name,
    @labels, coalesce(@required_labels::text[], '{}'), @item_versions, @approvals_required, @revision
)
ON CONFLICT (tenant_id, id) DO UPDATE
SET approval = excluded.approval, approval_timeout = excluded.approval_timeout, separate_approver = excluded.separate_approver,
    frozen = excluded.frozen, drift_interval = excluded.drift_interval,
    default_lifetime = excluded.default_lifetime, max_lifetime = excluded.max_lifetime, claim_scope = excluded.claim_scope,
    order_env = excluded.order_env, pool = excluded.pool,
    max_concurrent_runs = excluded.max_concurrent_runs, max_stacks = excluded.max_stacks,
    max_stacks_per_requester = excluded.max_stacks_per_requester, variable_sets = excluded.variable_sets, settings = excluded.settings,
    labels = excluded.labels, required_labels = excluded.required_labels, item_versions = excluded.item_versions,
    approvals_required = excluded.approvals_required, revision = excluded.revision
RETURNING created_at;

-- name: NoteFormerWorkspaces :one
UPDATE workspaces w SET former_ids = ARRAY(
    SELECT f.id FROM workspaces f WHERE f.tenant_id = w.tenant_id AND f.name = w.name AND f.deleted_at IS NOT NULL AND f.was_trusted ORDER BY f.id)
WHERE w.tenant_id = @tenant_id AND w.id = @id
RETURNING former_ids;

-- name: MarkTrusted :exec
UPDATE workspaces SET was_trusted = true WHERE tenant_id = @tenant_id AND id = @id AND NOT was_trusted;

-- name: MarkTrustedWithSet :exec
UPDATE workspaces SET was_trusted = true WHERE tenant_id = @tenant_id AND @set_name::text = ANY(variable_sets) AND NOT was_trusted;

-- name: GetWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND id = @id;

-- name: FindWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND name = @name AND deleted_at IS NULL;

-- name: LockWorkspace :one
SELECT * FROM workspaces WHERE tenant_id = @tenant_id AND name = @name AND deleted_at IS NULL FOR NO KEY UPDATE;

-- name: HoldWorkspace :one
-- Until the transaction ends, the workspace can be changed but not deleted.
SELECT sqlc.embed(w), sqlc.embed(t) FROM workspaces w, tenants t WHERE w.tenant_id = @tenant_id AND w.id = @id AND t.id = @tenant_id FOR KEY SHARE OF w;

-- name: SeizeWorkspace :exec
-- Waits for the orders that hold the workspace, and keeps out the rest.
SELECT FROM workspaces WHERE tenant_id = @tenant_id AND id = @id FOR UPDATE;

-- name: DeleteWorkspace :exec
WITH ungranted AS (DELETE FROM grants g WHERE g.tenant_id = @tenant_id AND g.workspace_id = @id::text),
     unpoliced AS (DELETE FROM policies p WHERE p.tenant_id = @tenant_id AND p.workspace_id = @id::text)
UPDATE workspaces w SET deleted_at = now(), variable_sets = '{}', settings = @settings WHERE w.tenant_id = @tenant_id AND w.id = @id::text;

-- name: ListWorkspaces :many
SELECT * FROM workspaces
WHERE tenant_id = @tenant_id AND name > @after AND deleted_at IS NULL
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR id = ANY(sqlc.narg(workspace_ids)::text[]))
ORDER BY name LIMIT @max_rows;

-- name: NameWorkspaces :many
-- A deleted one still limits an item, which would otherwise seem to be offered everywhere.
SELECT id, (name || CASE WHEN deleted_at IS NULL THEN '' ELSE ' (deleted)' END)::text AS name
FROM workspaces WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]) ORDER BY 2;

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

-- name: NoteChangedValues :exec
-- In one workspace, or in all that have a variable set.
WITH changed AS (
    UPDATE workspaces w SET values_changed_at = clock_timestamp()
    WHERE w.tenant_id = @tenant_id AND (w.id = @workspace_id OR @set_name::text = ANY(w.variable_sets))
    RETURNING w.id
)
INSERT INTO rechecks (tenant_id, stack_id)
SELECT s.tenant_id, s.id FROM stacks s WHERE s.tenant_id = @tenant_id AND s.workspace_id = ANY(ARRAY(SELECT id FROM changed)) AND s.status <> 'destroyed';

-- name: IsOffered :one
SELECT EXISTS (SELECT FROM versions WHERE tenant_id = @tenant_id AND item = @item AND name = @name AND status = 'ready' AND availability <> 'retired');
