-- name: CreateRun :one
INSERT INTO runs (tenant_id, id, stack_id, workspace_id, action, status, message, version, inputs, stack_was, requested_by)
VALUES (@tenant_id, @id, @stack_id, @workspace_id, @action, 'queued', @message, @version, @inputs, @stack_was, @requested_by)
RETURNING *;

-- name: GetRun :one
SELECT * FROM runs WHERE tenant_id = @tenant_id AND id = @id;

-- name: SaveRun :exec
UPDATE runs
SET status = @status, message = @message, fence = @fence, lost_leases = @lost_leases,
    plan_digest = @plan_digest, planned_state = @planned_state, changes = @changes, needs_approval = @needs_approval,
    leftovers = @leftovers, approved_by = @approved_by, cancelled_by = @cancelled_by, cancel_forced = @cancel_forced,
    apply_started_at = @apply_started_at, finished_at = @finished_at
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRuns :many
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (@before::text = '' OR id < @before)
ORDER BY id DESC LIMIT @max_rows;

-- name: HasAppliedSince :one
SELECT EXISTS (
    SELECT FROM runs this JOIN runs later USING (tenant_id, stack_id)
    WHERE this.tenant_id = @tenant_id AND this.stack_id = @stack_id AND this.id = @run_id
      AND later.id <> this.id AND later.created_at > this.created_at AND later.apply_started_at IS NOT NULL
);

-- name: LockIdempotencyKey :exec
SELECT pg_advisory_xact_lock(hashtextextended(@tenant_id::text || '/' || @key::text, 0));

-- name: FindIdempotencyKey :one
SELECT * FROM idempotency_keys WHERE tenant_id = @tenant_id AND key = @key;

-- name: CreateIdempotencyKey :exec
INSERT INTO idempotency_keys (tenant_id, key, run_id, fingerprint) VALUES (@tenant_id, @key, @run_id, @fingerprint);
