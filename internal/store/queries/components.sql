-- name: ListLinks :many
SELECT * FROM components WHERE tenant_id = @tenant_id AND stack_id = @stack_id ORDER BY address, component_id;

-- name: HasLinks :one
SELECT EXISTS (SELECT FROM components WHERE tenant_id = @tenant_id AND stack_id = @stack_id);

-- name: PutLink :exec
INSERT INTO components (tenant_id, stack_id, address, component_id, name, after, added_by)
VALUES (@tenant_id, @stack_id, @address, @component_id, @name, coalesce(@after::text[], '{}'), @added_by)
ON CONFLICT (tenant_id, stack_id, address, component_id) DO UPDATE
SET after = excluded.after, added_by = excluded.added_by;

-- name: DeleteLink :exec
DELETE FROM components WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND address = @address AND component_id = @component_id;

-- name: FindUser :one
SELECT stack_id FROM components WHERE tenant_id = @tenant_id AND component_id = @component_id LIMIT 1;

-- name: CountUsers :one
SELECT count(*) FROM (SELECT FROM components WHERE tenant_id = @tenant_id AND component_id = @component_id LIMIT @up_to) users;

-- name: FindProtectedComponent :one
-- A protected stack that would be destroyed with this one, at any depth.
WITH RECURSIVE owned AS (
    SELECT c.component_id, c.address::text AS address FROM components c WHERE c.tenant_id = @tenant_id AND c.stack_id = @stack_id
    UNION ALL
    SELECT c.component_id, (owned.address || '.' || c.address)::text COLLATE "C"
    FROM owned
    JOIN stacks p ON p.tenant_id = @tenant_id AND p.id = owned.component_id AND p.shared_key = '' AND NOT p.retained
    JOIN components c ON c.tenant_id = @tenant_id AND c.stack_id = p.id
)
SELECT owned.address::text AS address, s.id, s.protected_by
FROM owned JOIN stacks s ON s.tenant_id = @tenant_id AND s.id = owned.component_id
WHERE s.protected_by <> '' AND s.shared_key = '' AND NOT s.retained AND s.status <> 'destroyed'
ORDER BY owned.address LIMIT 1;

-- name: HaveUserInCommon :one
SELECT EXISTS (
    SELECT FROM components a JOIN components b ON b.tenant_id = a.tenant_id AND b.stack_id = a.stack_id
    WHERE a.tenant_id = @tenant_id AND a.component_id = @one AND b.component_id = @other
);

-- name: FindShared :one
SELECT id FROM stacks WHERE tenant_id = @tenant_id AND shared_key = @shared_key AND shared_key <> '' AND status <> 'destroyed';

-- name: HasApplied :one
SELECT EXISTS (SELECT FROM runs WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND apply_started_at IS NOT NULL);

-- name: ListRunsUnder :many
SELECT * FROM runs WHERE tenant_id = @tenant_id AND root_id = @root_id AND root_id <> '' ORDER BY id;

-- name: ListTreeStacks :many
SELECT DISTINCT stack_id FROM runs WHERE tenant_id = @tenant_id AND root_id = @root_id AND root_id <> '';

-- name: ListTreePlans :many
SELECT run_id, review, secrets, effects FROM plans WHERE tenant_id = @tenant_id AND run_id = ANY(@run_ids::text[]);

-- name: ListLeasedRuns :many
SELECT run_id FROM leases WHERE tenant_id = @tenant_id AND run_id = ANY(@run_ids::text[]);

-- name: HasQueuedRunUnder :one
SELECT EXISTS (SELECT FROM runs WHERE tenant_id = @tenant_id AND root_id = @root_id AND root_id <> '' AND status = 'queued');

-- name: ListComponents :many
SELECT c.stack_id, p.name AS stack_name, c.address, c.component_id, s.name, s.item, s.version, s.status, (s.shared_key <> '')::boolean AS shared
FROM components c
JOIN stacks p ON p.tenant_id = c.tenant_id AND p.id = c.stack_id
JOIN stacks s ON s.tenant_id = c.tenant_id AND s.id = c.component_id
JOIN workspaces w ON w.tenant_id = p.tenant_id AND w.id = p.workspace_id
WHERE c.tenant_id = @tenant_id AND s.status <> 'destroyed'
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR w.id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (@workspace::text = '' OR w.name = @workspace)
  AND (@stack_id::text = '' OR c.stack_id = @stack_id)
  AND (@component_id::text = '' OR c.component_id = @component_id)
  AND (c.stack_id, c.component_id, c.address) > (@after_stack::text, @after_component::text, @after_address::text)
ORDER BY c.stack_id, c.component_id, c.address LIMIT @max_rows;

-- name: HasProtectedUser :one
-- Whether a protected stack has this one as a component, at any depth.
WITH RECURSIVE users AS (
    SELECT c.stack_id FROM components c WHERE c.tenant_id = @tenant_id AND c.component_id = @component_id
    UNION
    SELECT c.stack_id FROM components c JOIN users ON c.tenant_id = @tenant_id AND c.component_id = users.stack_id
)
SELECT EXISTS (SELECT FROM stacks s WHERE s.tenant_id = @tenant_id AND s.id = ANY(ARRAY(SELECT stack_id FROM users)) AND s.protected_by <> '');
