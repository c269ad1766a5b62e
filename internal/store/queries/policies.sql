-- name: SavePolicy :one
INSERT INTO policies (tenant_id, workspace_id, name, files, digest) VALUES (@tenant_id, @workspace_id, @name, @files, @digest)
ON CONFLICT (tenant_id, workspace_id, name) DO UPDATE SET files = excluded.files, digest = excluded.digest, updated_at = now()
RETURNING *;

-- name: DeletePolicy :one
DELETE FROM policies WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND name = @name RETURNING *;

-- name: PoliciesFor :many
SELECT * FROM policies WHERE tenant_id = @tenant_id AND workspace_id IN ('', @workspace_id::text) ORDER BY workspace_id, name;
