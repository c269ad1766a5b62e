-- name: DeleteResources :exec
DELETE FROM resources WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: CreateResources :copyfrom
INSERT INTO resources (tenant_id, stack_id, position, address, type, id, name) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: ListResources :many
SELECT sqlc.embed(r), s.name AS stack_name, w.name AS workspace
FROM resources r
JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE r.tenant_id = @tenant_id
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR s.workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (@workspace::text = '' OR w.name = @workspace)
  AND (@stack_id::text = '' OR r.stack_id = @stack_id)
  AND (@type::text = '' OR r.type = @type)
  AND (@search::text = '' OR strpos(lower(concat_ws(' ', r.address, r.id, r.name)), lower(@search)) > 0)
  AND (r.stack_id, r.position) > (@after_stack::text, @after_position::integer)
ORDER BY r.stack_id, r.position LIMIT @max_rows;
