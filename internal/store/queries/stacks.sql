-- name: CreateStack :one
INSERT INTO stacks (
    tenant_id, id, workspace_id, name, item, version, external_ref, owner, ordered_by, status, inputs, lineage, engine_name, run_id,
    preview, adopting, component, parent_id, shared_key, retained, drift_due_at, expires_at, expiry_due_at, dependencies, own_labels, labels
) VALUES (
    @tenant_id, @id, @workspace_id, @name, @item, @version, @external_ref, @owner, @ordered_by, @status, @inputs, @lineage, @engine_name, @run_id,
    @preview, @adopting, @component, @parent_id, @shared_key, @retained, @drift_due_at, @expires_at, @expiry_due_at, @dependencies, @own_labels, @labels
)
RETURNING created_at;

-- name: GetStack :one
SELECT * FROM stacks WHERE tenant_id = @tenant_id AND id = @id;

-- name: LockStack :one
SELECT * FROM stacks WHERE tenant_id = @tenant_id AND id = @id FOR NO KEY UPDATE;

-- name: LockStacks :many
SELECT * FROM stacks WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]) ORDER BY id FOR NO KEY UPDATE;

-- name: TryLockStack :one
SELECT * FROM stacks WHERE tenant_id = @tenant_id AND id = @id FOR NO KEY UPDATE SKIP LOCKED;

-- name: SaveStack :exec
UPDATE stacks
SET version = @version, status = @status, inputs = @inputs, state_number = @state_number, folder = @folder, run_id = @run_id,
    adopting = @adopting, protected_by = @protected_by, outputs = @outputs, parent_id = @parent_id, retained = @retained, leaving = @leaving,
    drift = @drift, drift_run_id = @drift_run_id, drift_at = @drift_at, drift_due_at = @drift_due_at,
    expires_at = @expires_at, expiry_due_at = @expiry_due_at, expiry_held = @expiry_held, expiry_stopped = @expiry_stopped,
    outputs_state = @outputs_state, dependencies = @dependencies, visible_to = coalesce(@visible_to::text[], '{}'),
    outdated_by = coalesce(@outdated_by::text[], '{}'), schedules = @schedules, schedule_due_at = @schedule_due_at,
    workspace_id = @workspace_id, name = @name, first_name = @first_name, first_workspace_id = @first_workspace_id,
    external_ref = @external_ref, owner = @owner, ordered_by = @ordered_by, own_labels = @own_labels, labels = @labels
WHERE tenant_id = @tenant_id AND id = @id;

-- name: CountLiveStacks :one
SELECT count(*) FROM stacks
WHERE tenant_id = @tenant_id AND status <> 'destroyed' AND (@with_components::boolean OR NOT component)
  AND (@workspace_id::text = '' OR workspace_id = @workspace_id) AND (@owner::text = '' OR lower(owner) = lower(@owner));

-- name: DescribeStack :one
-- Both rows are named by their keys, which leaves no join to be planned badly.
SELECT sqlc.embed(s), sqlc.embed(r), (SELECT w.name FROM workspaces w WHERE w.tenant_id = s.tenant_id AND w.id = s.workspace_id)::text AS workspace,
    EXISTS (SELECT FROM rechecks c WHERE c.tenant_id = s.tenant_id AND c.stack_id = s.id) AS needs_recheck
FROM stacks s, runs r
WHERE s.tenant_id = @tenant_id AND s.id = @id
  AND r.tenant_id = @tenant_id AND r.id = (SELECT own.run_id FROM stacks own WHERE own.tenant_id = @tenant_id AND own.id = @id);

-- name: ListStacks :many
SELECT sqlc.embed(s), (SELECT w.name FROM workspaces w WHERE w.tenant_id = s.tenant_id AND w.id = s.workspace_id)::text AS workspace,
    (SELECT EXISTS (SELECT FROM rechecks c WHERE c.tenant_id = s.tenant_id AND c.stack_id = s.id LIMIT 1))::boolean AS needs_recheck
FROM stacks s
WHERE s.tenant_id = @tenant_id AND NOT s.preview
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR s.workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (@workspace_id::text = '' OR s.workspace_id = @workspace_id)
  AND (sqlc.narg(drift)::drift_status IS NULL OR s.drift = sqlc.narg(drift))
  AND (@item::text = '' OR s.item = @item)
  AND (sqlc.narg(status)::stack_status IS NULL OR s.status = sqlc.narg(status))
  AND (@external_ref::text = '' OR s.external_ref = @external_ref)
  AND (@name::text = '' OR s.name = @name)
  AND (@name_pattern::text = '' OR lower(s.name) LIKE lower(@name_pattern))
  AND (sqlc.narg(owners)::text[] IS NULL OR s.owner = ANY(sqlc.narg(owners)::text[]))
  AND (sqlc.narg(labels)::jsonb IS NULL OR s.labels @> sqlc.narg(labels)::jsonb)
  AND (sqlc.narg(expires_before)::timestamptz IS NULL OR s.expires_at < sqlc.narg(expires_before) AND s.status <> 'destroyed')
  AND (NOT @live::boolean OR s.status <> 'destroyed')
  AND (NOT @outdated::boolean OR s.outdated_by <> '{}')
  AND (@ticket::text = '' OR s.id = ANY(ARRAY(SELECT t.stack_id FROM tickets t WHERE t.tenant_id = @tenant_id AND t.number = @ticket)))
  AND (NOT @awaiting_approval::boolean OR s.id = ANY(ARRAY(SELECT r.stack_id FROM runs r WHERE r.tenant_id = @tenant_id AND r.status = 'awaiting_approval')))
  AND (@before::text = '' OR s.id < @before)
ORDER BY s.id DESC LIMIT @max_rows;

-- name: ListStacksOfLineage :many
SELECT * FROM stacks WHERE tenant_id = @tenant_id AND lineage = @lineage AND status <> 'destroyed' ORDER BY id;

-- name: ListOwnedStacks :many
-- An owned component goes with its parent.
SELECT id FROM stacks
WHERE tenant_id = @tenant_id AND owner = @owner AND status <> 'destroyed' AND parent_id = '' AND shared_key = ''
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
ORDER BY workspace_id, id;

-- name: ApplyWorkspaceLabels :exec
UPDATE stacks SET labels = own_labels || @labels::jsonb
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND status <> 'destroyed' AND labels <> own_labels || @labels::jsonb;
