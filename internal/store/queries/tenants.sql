-- name: CreateTenant :exec
INSERT INTO tenants (id, name) VALUES (@id, @name);

-- name: LimitTenant :one
UPDATE tenants SET max_concurrent_runs = @max_concurrent_runs WHERE name = @name RETURNING *;

-- name: CreateToken :exec
INSERT INTO tokens (tenant_id, id, name, role, hash) VALUES (@tenant_id, @id, @name, @role, @hash);

-- name: FindToken :one
SELECT * FROM tokens WHERE hash = @hash;
