-- name: CreateToken :one
INSERT INTO tokens (tenant_id, id, name, hash, acts_on_behalf, preapproves, expires_at)
VALUES (@tenant_id, @id, @name, @hash, @acts_on_behalf, @preapproves, @expires_at)
RETURNING *;

-- name: FindToken :one
SELECT sqlc.embed(t), coalesce((
    SELECT json_agg(json_build_object('Role', g.role, 'WorkspaceID', g.workspace_id, 'OwnStacks', g.own_stacks))
    FROM grants g WHERE g.tenant_id = t.tenant_id AND g.subject = 'token:' || t.name), '[]')::json AS grants
FROM tokens t WHERE t.hash = @hash;

-- name: HasToken :one
SELECT EXISTS (SELECT FROM tokens WHERE tenant_id = @tenant_id AND name = @name AND revoked_at IS NULL FOR SHARE);

-- name: TouchToken :exec
UPDATE tokens SET last_used_at = now() WHERE id = @id;

-- name: RevokeToken :one
UPDATE tokens SET revoked_at = now() WHERE tenant_id = @tenant_id AND name = @name AND revoked_at IS NULL RETURNING *;

-- name: ListTokens :many
SELECT * FROM tokens WHERE tenant_id = @tenant_id AND id > @after ORDER BY id LIMIT @max_rows;

-- name: CreateGrant :one
-- Granting the same again returns the grant that exists.
INSERT INTO grants (tenant_id, id, subject, role, workspace_id, own_stacks)
VALUES (@tenant_id, @id, @subject, @role, @workspace_id, @own_stacks)
ON CONFLICT (tenant_id, subject, role, workspace_id, own_stacks) DO UPDATE SET role = grants.role
RETURNING *;

-- name: GrantsOf :many
SELECT * FROM grants WHERE tenant_id = @tenant_id AND subject = ANY(@subjects::text[]);

-- name: DeleteGrant :one
DELETE FROM grants WHERE tenant_id = @tenant_id AND id = @id RETURNING *;

-- name: DeleteGrantsOf :exec
DELETE FROM grants WHERE tenant_id = @tenant_id AND subject = @subject;

-- name: ListGrants :many
SELECT sqlc.embed(g), coalesce(w.name, '')::text AS workspace
FROM grants g LEFT JOIN workspaces w ON w.tenant_id = g.tenant_id AND w.id = g.workspace_id
WHERE g.tenant_id = @tenant_id AND g.id > @after
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR g.workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
ORDER BY g.id LIMIT @max_rows;

-- name: HasAdmin :one
-- Whether someone could still sign in as an admin of the whole tenant.
SELECT EXISTS (
    SELECT FROM grants g
    WHERE g.tenant_id = @tenant_id AND g.role = 'admin' AND g.workspace_id IS NULL
      AND CASE WHEN starts_with(g.subject, 'token:') THEN EXISTS (
              SELECT FROM tokens t WHERE t.tenant_id = g.tenant_id AND 'token:' || t.name = g.subject
              AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > now()))
          ELSE EXISTS (SELECT FROM identity_providers p WHERE p.tenant_id = g.tenant_id) END
);

-- name: SaveIdentityProvider :exec
INSERT INTO identity_providers (tenant_id, issuer, audience, user_claim, groups_claim, secret, api_issuers, api_audiences, required_claims, own_callback)
VALUES (@tenant_id, @issuer, @audience, @user_claim, @groups_claim, @secret,
        coalesce(@api_issuers::text[], '{}'), coalesce(@api_audiences::text[], '{}'), @required_claims, @own_callback)
ON CONFLICT (tenant_id) DO UPDATE
SET issuer = excluded.issuer, audience = excluded.audience, user_claim = excluded.user_claim, groups_claim = excluded.groups_claim, secret = excluded.secret,
    api_issuers = excluded.api_issuers, api_audiences = excluded.api_audiences, required_claims = excluded.required_claims, own_callback = excluded.own_callback;

-- name: IsPlainCallbackTaken :one
SELECT EXISTS (SELECT FROM identity_providers WHERE NOT own_callback AND tenant_id <> @tenant_id AND issuer <> @issuer);

-- name: GetIdentityProvider :one
SELECT * FROM identity_providers WHERE tenant_id = @tenant_id;

-- name: FindIdentityProvider :one
SELECT p.* FROM identity_providers p JOIN tenants t ON t.id = p.tenant_id WHERE t.name = @tenant_name;

-- name: DeleteIdentityProvider :one
DELETE FROM identity_providers WHERE tenant_id = @tenant_id RETURNING *;

-- name: AppendAudit :exec
INSERT INTO audit (tenant_id, actor, on_behalf_of, action, object, details)
VALUES (@tenant_id, @actor, @on_behalf_of, @action, @object, @details);

-- name: ListAudit :many
SELECT * FROM audit
WHERE tenant_id = @tenant_id
  AND (@actor::text = '' OR actor = @actor)
  AND (@on_behalf_of::text = '' OR on_behalf_of = @on_behalf_of)
  AND (@action::text = '' OR action = @action)
  AND (@object::text = '' OR object = @object)
  AND (sqlc.narg(since)::timestamptz IS NULL OR created_at >= sqlc.narg(since))
  AND (sqlc.narg(until)::timestamptz IS NULL OR created_at < sqlc.narg(until))
  AND (@before::bigint = 0 OR id < @before)
ORDER BY id DESC LIMIT @max_rows;
