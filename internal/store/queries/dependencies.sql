-- name: PutDependency :exec
INSERT INTO dependencies (tenant_id, stack_id, name, dependency_id, outputs, added_by)
VALUES (@tenant_id, @stack_id, @name, @dependency_id, coalesce(@outputs::text[], '{}'), @added_by)
ON CONFLICT (tenant_id, stack_id, name, dependency_id) DO UPDATE
SET outputs = ARRAY(SELECT DISTINCT unnest(dependencies.outputs || excluded.outputs) ORDER BY 1);

-- name: DropDependencies :exec
-- All of a stack's, or those that one run has added. The stacks that are let go of may now be free to expire.
WITH dropped AS (
    DELETE FROM dependencies d WHERE d.tenant_id = @tenant_id AND d.stack_id = @stack_id AND @added_by::text IN ('', d.added_by)
    RETURNING d.tenant_id, d.dependency_id
)
INSERT INTO rechecks (tenant_id, stack_id) SELECT DISTINCT dropped.tenant_id, dropped.dependency_id FROM dropped;

-- name: ListDependencies :many
SELECT d.name, d.outputs, s.id, s.name AS stack_name, s.item, s.status, w.name AS workspace, s.workspace_id
FROM dependencies d
JOIN stacks s ON s.tenant_id = d.tenant_id AND s.id = d.dependency_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE d.tenant_id = @tenant_id AND d.stack_id = @stack_id ORDER BY d.name, s.id;

-- name: ListDependents :many
-- An owned component is left out, since its parent has the same dependency.
SELECT d.name, d.outputs, s.id, s.name AS stack_name, s.item, s.status, w.name AS workspace, s.workspace_id
FROM dependencies d
JOIN stacks s ON s.tenant_id = d.tenant_id AND s.id = d.stack_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE d.tenant_id = @tenant_id AND d.dependency_id = @dependency_id AND s.status <> 'destroyed' AND s.parent_id = ''
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR s.workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (sqlc.narg(outputs)::text[] IS NULL OR d.outputs && sqlc.narg(outputs)::text[])
  AND (d.stack_id, d.name) > (@after_stack::text, @after_name::text)
ORDER BY d.stack_id, d.name LIMIT @max_rows;

-- name: CountDependents :many
SELECT s.workspace_id, count(DISTINCT s.id)::integer AS stacks
FROM dependencies d JOIN stacks s ON s.tenant_id = d.tenant_id AND s.id = d.stack_id
WHERE d.tenant_id = @tenant_id AND d.dependency_id = @dependency_id AND s.status <> 'destroyed' AND s.parent_id = ''
  AND (sqlc.narg(outputs)::text[] IS NULL OR d.outputs && sqlc.narg(outputs)::text[])
GROUP BY s.workspace_id;

-- name: DependsOn :one
-- At any depth.
WITH RECURSIVE upstream AS (
    SELECT d.dependency_id FROM dependencies d WHERE d.tenant_id = @tenant_id AND d.stack_id = @stack_id
    UNION
    SELECT d.dependency_id FROM dependencies d JOIN upstream ON d.tenant_id = @tenant_id AND d.stack_id = upstream.dependency_id
)
SELECT EXISTS (SELECT FROM upstream WHERE upstream.dependency_id = @other_id::text);

-- name: ListCandidates :many
SELECT s.id, s.name, s.item, s.status, w.name AS workspace
FROM stacks s JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE s.tenant_id = @tenant_id AND s.item = @item AND s.status NOT IN ('destroyed', 'destroying', 'provisioning')
  AND s.parent_id = '' AND s.shared_key = ''
  AND (s.workspace_id = @workspace_id OR @workspace_id = ANY(s.visible_to)) AND s.id > @after
ORDER BY s.id LIMIT @max_rows;

-- name: FindLiveStack :one
SELECT s.* FROM stacks s JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE s.tenant_id = @tenant_id AND w.name = @workspace AND w.deleted_at IS NULL AND s.name = @name AND s.status <> 'destroyed'
ORDER BY s.component LIMIT 1;

-- name: AskRecheck :exec
INSERT INTO rechecks (tenant_id, stack_id) VALUES (@tenant_id, @stack_id);

-- name: AskRecheckOfDependents :exec
INSERT INTO rechecks (tenant_id, stack_id)
SELECT d.tenant_id, d.stack_id FROM dependencies d WHERE d.tenant_id = @tenant_id AND d.dependency_id = @dependency_id;

-- name: AskRecheckOfDependencies :exec
INSERT INTO rechecks (tenant_id, stack_id)
SELECT d.tenant_id, d.dependency_id FROM dependencies d WHERE d.tenant_id = @tenant_id AND d.stack_id = @stack_id;

-- name: ListDueRechecks :many
-- The newest first, so that a change of a large workspace holds up no later one.
SELECT DISTINCT newest.tenant_id, newest.stack_id AS id FROM (SELECT r.tenant_id, r.stack_id FROM rechecks r ORDER BY r.id DESC LIMIT @max_rows) newest;

-- name: TakeRechecks :exec
DELETE FROM rechecks WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: ListOutputsRead :many
SELECT DISTINCT s.workspace_id, unnest(d.outputs)::text AS output
FROM dependencies d JOIN stacks s ON s.tenant_id = d.tenant_id AND s.id = d.stack_id
WHERE d.tenant_id = @tenant_id AND d.dependency_id = @dependency_id;
