-- name: FindStacksByName :many
-- IS TRUE has the names hashed once. As a join, a table without statistics would be read again for each name.
SELECT * FROM stacks
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND (lower(name) IN (SELECT lower(unnest(@names::text[])))) IS TRUE
  AND status <> 'destroyed' AND NOT component;

-- name: CreateBulkOrder :exec
INSERT INTO bulk_orders (tenant_id, id, workspace_id, report, run_ids) VALUES (@tenant_id, @id, @workspace_id, @report, coalesce(@run_ids::text[], '{}'));

-- name: GetBulkOrder :one
SELECT * FROM bulk_orders WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRunStatuses :many
SELECT id, status, message FROM runs WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]);

-- name: LastBulkKey :one
SELECT (report ->> 'key')::text FROM bulk_orders
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND report ->> 'item' = @item::text ORDER BY id DESC LIMIT 1;
