-- name: ListLinks :many
SELECT sqlc.embed(c), s.item, s.shared_key, s.status
FROM components c JOIN stacks s ON s.tenant_id = c.tenant_id AND s.id = c.component_id
WHERE c.tenant_id = @tenant_id AND c.stack_id = @stack_id ORDER BY c.address, c.component_id;

-- name: HasLinks :one
SELECT EXISTS (SELECT FROM components WHERE tenant_id = @tenant_id AND stack_id = @stack_id);

-- name: PutLink :exec
INSERT INTO components (tenant_id, stack_id, address, component_id, name, after, added_by)
VALUES (@tenant_id, @stack_id, @address, @component_id, @name, coalesce(@after::text[], '{}'), @added_by)
ON CONFLICT (tenant_id, stack_id, address, component_id) DO UPDATE
SET after = excluded.after, added_by = CASE WHEN components.added_by = '' OR EXISTS (
    SELECT FROM runs r WHERE r.tenant_id = components.tenant_id AND r.id = components.added_by AND r.id <> excluded.added_by AND r.apply_started_at IS NOT NULL
) THEN '' ELSE excluded.added_by END;

-- name: RetainComponents :exec
UPDATE stacks s SET retained = c.name || '/' || s.item = ANY(coalesce(@retained::text[], '{}')) OR s.shared_key <> '' AND s.retained
FROM components c
WHERE c.tenant_id = @tenant_id AND c.stack_id = @stack_id AND s.tenant_id = c.tenant_id AND s.id = c.component_id AND c.name || '/' || s.item = ANY(@declared::text[]);

-- name: ConfirmLinks :exec
UPDATE components SET added_by = '' WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND added_by <> '';

-- name: DeleteLink :exec
DELETE FROM components WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND address = @address AND component_id = @component_id;

-- name: DisownComponents :execrows
WITH disowned AS (
    UPDATE stacks s SET parent_id = '' FROM components c
    WHERE c.tenant_id = @tenant_id AND c.stack_id = @stack_id AND s.tenant_id = c.tenant_id AND s.id = c.component_id AND s.parent_id = c.stack_id
)
DELETE FROM components c WHERE c.tenant_id = @tenant_id AND c.stack_id = @stack_id;

-- name: FindOtherUser :one
SELECT stack_id FROM components
WHERE tenant_id = @tenant_id AND component_id = @component_id AND NOT (stack_id = @stack_id AND address = @address)
  AND stack_id <> ALL(coalesce(@but::text[], '{}'))
LIMIT 1;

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

-- name: Wake :exec
INSERT INTO wakeups (tenant_id, workspace_id, run_id) VALUES (@tenant_id, @workspace_id, @run_id);

-- name: WakeUsers :exec
INSERT INTO wakeups (tenant_id, workspace_id, run_id)
SELECT DISTINCT r.tenant_id, r.workspace_id, CASE WHEN r.root_id = '' THEN r.id ELSE r.root_id END
FROM components c
JOIN runs r ON r.tenant_id = c.tenant_id AND r.stack_id = c.stack_id AND r.finished_at IS NULL AND NOT r.aside
WHERE c.tenant_id = @tenant_id AND c.component_id = @component_id;

-- name: ListWakeups :many
SELECT tenant_id, workspace_id, run_id FROM (SELECT * FROM wakeups ORDER BY id LIMIT @max_rows) oldest
GROUP BY tenant_id, workspace_id, run_id ORDER BY min(id);

-- name: TakeWakeups :execrows
DELETE FROM wakeups WHERE tenant_id = @tenant_id AND run_id = @run_id;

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
