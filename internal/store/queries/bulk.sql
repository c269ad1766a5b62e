-- name: FindStacksByName :many
-- IS TRUE has the names hashed once. As a join, a table without statistics would be read again for each name.
SELECT * FROM stacks
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND (lower(name) IN (SELECT lower(unnest(@names::text[])))) IS TRUE
  AND status <> 'destroyed' AND NOT component;

-- name: FindStacksByFirstName :many
SELECT * FROM stacks
WHERE tenant_id = @tenant_id AND first_workspace_id = @workspace_id AND first_name <> '' AND status <> 'destroyed' AND NOT component
  AND (lower(first_name) IN (SELECT lower(unnest(@names::text[])))) IS TRUE;

-- name: CreateBulkOrder :exec
INSERT INTO bulk_orders (tenant_id, id, workspace_id, report, run_ids, requester, announced)
VALUES (@tenant_id, @id, @workspace_id, @report, coalesce(@run_ids::text[], '{}'), @requester, @announced);

-- name: ListOpenBulkOrders :many
SELECT b.tenant_id, b.id, b.requester, b.announced, (b.report ->> 'item')::text AS item, (b.report ->> 'workspace')::text AS workspace
FROM bulk_orders b WHERE b.announced <> 'done' ORDER BY b.id;

-- name: AnnounceBulkOrder :execrows
UPDATE bulk_orders SET announced = @announced WHERE tenant_id = @tenant_id AND id = @id AND announced = @was;

-- name: GetBulkOrder :one
SELECT * FROM bulk_orders WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRunStatuses :many
SELECT id, status, message FROM runs WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]);

-- name: LastBulkKey :one
SELECT (report ->> 'key')::text FROM bulk_orders
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND report ->> 'item' = @item::text ORDER BY id DESC LIMIT 1;
