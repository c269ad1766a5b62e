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

-- name: RevokeToken :many
-- With those that it has replaced.
UPDATE tokens SET revoked_at = now() WHERE tenant_id = @tenant_id AND name = @name AND revoked_at IS NULL RETURNING *;

-- name: ReplaceToken :one
WITH current AS (SELECT c.* FROM tokens c WHERE c.tenant_id = @tenant_id AND c.name = @name AND c.revoked_at IS NULL AND NOT c.replaced FOR UPDATE),
ended AS (UPDATE tokens t SET replaced = true, expires_at = least(t.expires_at, @ends_at::timestamptz) FROM current WHERE t.id = current.id)
SELECT current.acts_on_behalf, current.preapproves, current.created_at, current.expires_at FROM current;

-- name: IsIntegration :one
SELECT EXISTS (SELECT FROM tokens WHERE tenant_id = @tenant_id AND 'token:' || name = @subject::text AND revoked_at IS NULL AND acts_on_behalf);

-- name: IsKnownSubject :one
SELECT (EXISTS (SELECT FROM grants g WHERE g.tenant_id = @tenant_id AND g.subject = @subject::text)
    OR EXISTS (SELECT FROM audit a WHERE a.tenant_id = @tenant_id AND a.actor = @subject::text)
    OR EXISTS (SELECT FROM stacks s WHERE s.tenant_id = @tenant_id AND s.owner = @subject::text)
    OR EXISTS (SELECT FROM contacts c WHERE c.tenant_id = @tenant_id AND (c.subject = @subject::text OR @subject::text = ANY(c.seen_groups))))::boolean;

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
    WHERE g.tenant_id = @tenant_id AND g.role = 'admin' AND g.workspace_id IS NULL AND g.subject !~ '^[a-z]+:\s|\s$' -- which names nobody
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
-- The object may be a stack's id. Of the workspaces that have had a name, the newest is meant.
WITH entry AS (
    INSERT INTO audit (tenant_id, actor, on_behalf_of, action, object, details, object_name, workspace_id)
    VALUES (@tenant_id, @actor, @on_behalf_of, @action, @object, @details,
        coalesce((SELECT s.name FROM stacks s WHERE s.tenant_id = @tenant_id AND s.id = @stack_id::text), ''),
        coalesce((SELECT s.workspace_id FROM stacks s WHERE s.tenant_id = @tenant_id AND s.id = @stack_id::text),
                 (SELECT max(w.id) FROM workspaces w WHERE w.tenant_id = @tenant_id AND w.name = @workspace::text), ''))
    RETURNING audit.id
)
INSERT INTO unsent_audit (tenant_id, audit_id)
SELECT @tenant_id, entry.id FROM entry WHERE EXISTS (SELECT FROM receivers r WHERE r.tenant_id = @tenant_id AND r.wants_audit);

-- name: ListUnsentAudit :many
SELECT sqlc.embed(a), coalesce((SELECT w.name FROM workspaces w WHERE w.tenant_id = a.tenant_id AND w.id = a.workspace_id), '')::text AS workspace
FROM (SELECT o.tenant_id, o.audit_id FROM unsent_audit o ORDER BY o.audit_id LIMIT @max_rows) u JOIN audit a ON a.tenant_id = u.tenant_id AND a.id = u.audit_id
ORDER BY a.id;

-- name: TakeUnsentAudit :execrows
DELETE FROM unsent_audit WHERE tenant_id = @tenant_id AND audit_id = @audit_id;

-- name: ListAudit :many
SELECT sqlc.embed(a), coalesce((SELECT w.name FROM workspaces w WHERE w.tenant_id = a.tenant_id AND w.id = a.workspace_id), '')::text AS workspace,
    coalesce((SELECT r.status::text FROM runs r WHERE r.tenant_id = a.tenant_id AND r.id = (a.details ->> 'run_id') COLLATE "C"), '')::text AS run_status
FROM audit a
WHERE a.tenant_id = @tenant_id
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR a.workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (@workspace::text = '' OR a.workspace_id <> '' AND a.workspace_id = ANY(ARRAY(SELECT w.id FROM workspaces w WHERE w.tenant_id = @tenant_id AND w.name = @workspace)))
  AND (@actor::text = '' OR a.actor = @actor)
  AND (@on_behalf_of::text = '' OR a.on_behalf_of = @on_behalf_of)
  AND (@action::text = '' OR a.action = @action)
  AND (@object::text = '' OR a.object = ANY(ARRAY(SELECT s.id::text COLLATE "default" FROM stacks s WHERE s.tenant_id = @tenant_id AND s.name = @object) || @object::text))
  AND (sqlc.narg(since)::timestamptz IS NULL OR a.created_at >= sqlc.narg(since))
  AND (sqlc.narg(until)::timestamptz IS NULL OR a.created_at < sqlc.narg(until))
  AND (@before::bigint = 0 OR a.id < @before)
ORDER BY a.id DESC LIMIT @max_rows;

-- name: ListGrantsOf :many
SELECT sqlc.embed(g), coalesce(w.name, '')::text AS workspace
FROM grants g LEFT JOIN workspaces w ON w.tenant_id = g.tenant_id AND w.id = g.workspace_id
WHERE g.tenant_id = @tenant_id AND g.subject = ANY(@subjects::text[]) ORDER BY workspace, g.role;
