-- name: SetPublicURL :exec
INSERT INTO public_url (url, is_given) VALUES (@url, @is_given)
ON CONFLICT (only_row) DO UPDATE SET url = excluded.url, is_given = excluded.is_given
WHERE excluded.is_given OR NOT public_url.is_given;

-- name: GetPublicURL :one
SELECT url FROM public_url;

-- name: ListSigningKeys :many
SELECT id, stage, public_key, needed_until, created_at FROM signing_keys
WHERE tenant_id = @tenant_id AND (stage <> 'retired' OR needed_until > now())
ORDER BY created_at DESC;

-- name: AddSigningKey :exec
INSERT INTO signing_keys (tenant_id, id, stage, public_key, private_key) VALUES (@tenant_id, @id, @stage, @public_key, @private_key);

-- name: UseSigningKey :one
UPDATE signing_keys SET needed_until = greatest(needed_until, @until::timestamptz)
WHERE tenant_id = @tenant_id AND stage = 'current'
RETURNING id, private_key;

-- name: MoveSigningKey :exec
UPDATE signing_keys SET stage = @to_stage WHERE tenant_id = @tenant_id AND stage = @from_stage;

-- name: DeleteSigningKeys :exec
DELETE FROM signing_keys WHERE tenant_id = @tenant_id;

-- name: PruneSigningKeys :exec
DELETE FROM signing_keys WHERE tenant_id = @tenant_id AND stage = 'retired' AND needed_until < now();
