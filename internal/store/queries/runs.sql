-- name: CreateRun :one
INSERT INTO runs (tenant_id, id, stack_id, workspace_id, action, status, message, version, inputs, stack_was, requested_by, requested_for)
VALUES (@tenant_id, @id, @stack_id, @workspace_id, @action, 'queued', @message, @version, @inputs, @stack_was, @requested_by, @requested_for)
RETURNING *;

-- name: GetRun :one
SELECT * FROM runs WHERE tenant_id = @tenant_id AND id = @id;

-- name: SaveRun :exec
UPDATE runs
SET status = @status, message = @message, fence = @fence, lost_leases = @lost_leases,
    plan_digest = @plan_digest, planned_state = @planned_state, changes = @changes, needs_approval = @needs_approval,
    leftovers = @leftovers, approved_by = @approved_by, approved_for = @approved_for,
    cancelled_by = @cancelled_by, cancel_forced = @cancel_forced,
    apply_started_at = @apply_started_at, finished_at = @finished_at
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRuns :many
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (@before::text = '' OR id < @before)
ORDER BY id DESC LIMIT @max_rows;

-- name: IsOvertaken :one
-- Whether a later run has started an apply, other than one that succeeded and left the state as it was;
-- or the stack is destroyed, and another has taken its name.
SELECT (EXISTS (
    SELECT FROM runs this JOIN runs later ON later.tenant_id = this.tenant_id AND later.stack_id = this.stack_id
    WHERE this.tenant_id = @tenant_id AND this.stack_id = @stack_id AND this.id = @run_id
      AND later.created_at > this.created_at AND later.apply_started_at IS NOT NULL
      AND (later.status <> 'succeeded' OR EXISTS (
          SELECT FROM states s WHERE s.tenant_id = later.tenant_id AND s.stack_id = later.stack_id AND s.run_id = later.id))
) OR EXISTS (
    SELECT FROM stacks own JOIN stacks other
        ON other.tenant_id = own.tenant_id AND other.workspace_id = own.workspace_id AND other.name = own.name
    WHERE own.tenant_id = @tenant_id AND own.id = @stack_id AND other.id <> own.id AND other.status <> 'destroyed'
))::boolean;

-- name: FindIdempotencyKey :one
SELECT * FROM idempotency_keys WHERE tenant_id = @tenant_id AND key = @key;

-- name: CreateIdempotencyKey :exec
INSERT INTO idempotency_keys (tenant_id, key, run_id, fingerprint) VALUES (@tenant_id, @key, @run_id, @fingerprint);
