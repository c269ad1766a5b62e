-- name: ListClaims :many
SELECT * FROM claims WHERE tenant_id = @tenant_id AND stack_id = @stack_id ORDER BY address, id;

-- name: PutClaims :exec
INSERT INTO claims (tenant_id, stack_id, id, key, place, object, address, imported, inside, doubted_by, created_at)
SELECT @tenant_id, @stack_id, c->>'id', c->>'key', c->'place', c->>'object', c->>'address', (c->>'imported')::boolean, (c->>'inside')::boolean,
       c->>'doubted_by', coalesce((c->>'created_at')::timestamptz, clock_timestamp())
FROM jsonb_array_elements(@claims::jsonb) c
ON CONFLICT (tenant_id, stack_id, id) DO UPDATE SET address = excluded.address, doubted_by = excluded.doubted_by;

-- name: DeleteClaimsBut :exec
DELETE FROM claims WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND id <> ALL(coalesce(@kept::text[], '{}'));

-- name: ReleaseDoubtedClaims :many
DELETE FROM claims WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND address = @address AND doubted_by <> '' RETURNING object;

-- name: FindRivalClaims :many
SELECT sqlc.embed(c), s.name AS stack_name, s.status AS stack_status
FROM claims c
JOIN stacks s ON s.tenant_id = c.tenant_id AND s.id = c.stack_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE c.tenant_id = @tenant_id AND c.key = ANY(@keys::text[]) AND c.stack_id <> @stack_id
  AND (w.id = @workspace_id OR w.deleted_at IS NULL AND (@whole_tenant::boolean OR @scope::text <> '' AND w.claim_scope = @scope))
ORDER BY c.created_at;

-- name: FindRivalResources :many
SELECT r.type, r.id, r.address, r.stack_id, s.name AS stack_name, s.status AS stack_status
FROM resources r
JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE r.tenant_id = @tenant_id AND r.type = ANY(@types::text[]) AND r.id = ANY(@ids::text[]) AND r.stack_id <> @stack_id
  AND (w.id = @workspace_id OR @scope::text <> '' AND w.claim_scope = @scope);

-- name: ListOverrides :many
SELECT * FROM claim_overrides WHERE tenant_id = @tenant_id AND stack_id = ANY(@stack_ids::text[]) ORDER BY other_id, address;

-- name: CreateOverride :execrows
INSERT INTO claim_overrides (tenant_id, stack_id, other_id, address) VALUES (@tenant_id, @stack_id, @other_id, @address) ON CONFLICT DO NOTHING;

-- name: DeleteOverride :execrows
DELETE FROM claim_overrides WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND other_id = @other_id AND address = @address;

-- name: ListOutdatedClaims :many
SELECT tenant_id, stack_id FROM outdated_claims ORDER BY random() LIMIT @max_rows;

-- name: TakeOutdatedClaims :execrows
DELETE FROM outdated_claims WHERE tenant_id = @tenant_id AND stack_id = @stack_id;
