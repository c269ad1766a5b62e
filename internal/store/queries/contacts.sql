-- name: SetContact :exec
INSERT INTO contacts (tenant_id, subject, email) VALUES (@tenant_id, @subject, @email)
ON CONFLICT (tenant_id, subject) DO UPDATE SET email = excluded.email;

-- name: DeleteContact :one
DELETE FROM contacts WHERE tenant_id = @tenant_id AND subject = @subject RETURNING *;

-- name: NoteSignIn :exec
INSERT INTO contacts (tenant_id, subject, seen_email, seen_groups, signed_in_at)
VALUES (@tenant_id, @subject, @seen_email, coalesce(@seen_groups::text[], '{}'), now())
ON CONFLICT (tenant_id, subject) DO UPDATE SET seen_email = excluded.seen_email, seen_groups = excluded.seen_groups, signed_in_at = now();

-- name: ListContacts :many
SELECT * FROM contacts WHERE tenant_id = @tenant_id AND subject > @after ORDER BY subject LIMIT @max_rows;

-- name: FindContacts :many
-- The subjects themselves, and whoever was in one of the groups at a recent sign-in.
SELECT * FROM contacts
WHERE tenant_id = @tenant_id AND (subject = ANY(@subjects::text[]) OR seen_groups && @subjects::text[] AND signed_in_at > @since::timestamptz)
ORDER BY subject;

-- name: ListApprovers :many
SELECT DISTINCT g.subject, g.role FROM grants g
WHERE g.tenant_id = @tenant_id AND g.role IN ('approver', 'admin') AND (g.workspace_id IS NULL OR g.workspace_id = @workspace_id::text);
