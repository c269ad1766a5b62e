-- name: CreateSession :exec
WITH expired AS (DELETE FROM sessions WHERE hash IN (SELECT hash FROM sessions WHERE expires_at < now() FOR UPDATE SKIP LOCKED))
INSERT INTO sessions (hash, tenant_id, subject, groups, token_id, link, expires_at, ends_at)
VALUES (@hash, @tenant_id, @subject, coalesce(@groups::text[], '{}'), @token_id, @link, least(@expires_at::timestamptz, sqlc.narg(ends_at)::timestamptz), sqlc.narg(ends_at));

-- name: FindSession :one
SELECT sqlc.embed(s), t.name AS tenant
FROM sessions s JOIN tenants t ON t.id = s.tenant_id LEFT JOIN tokens k ON k.id = s.token_id
WHERE s.hash = @hash AND NOT s.link AND s.expires_at > now() AND k.revoked_at IS NULL AND coalesce(k.expires_at > now(), true);

-- name: RedeemLink :execrows
UPDATE sessions SET hash = @new_hash, link = false, expires_at = least(@expires_at::timestamptz, ends_at) WHERE hash = @hash AND link AND expires_at > now();

-- name: DeleteSession :exec
DELETE FROM sessions WHERE hash = @hash;

-- name: DeleteUserSessions :exec
DELETE FROM sessions WHERE tenant_id = @tenant_id AND token_id IS NULL;

-- name: CreateLogin :exec
WITH expired AS (DELETE FROM logins WHERE hash IN (SELECT hash FROM logins WHERE expires_at < now() FOR UPDATE SKIP LOCKED))
INSERT INTO logins (hash, code, origin, expires_at) VALUES (@hash, @code, @origin, @expires_at);

-- name: FindLogin :one
SELECT * FROM logins WHERE code = @code AND expires_at > now();

-- name: TakeLogin :one
DELETE FROM logins WHERE code = @code AND expires_at > now() RETURNING hash;

-- name: IsLoginPending :one
SELECT EXISTS (SELECT FROM logins WHERE hash = @hash AND expires_at > now());
