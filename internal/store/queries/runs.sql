-- name: CreateRun :one
INSERT INTO runs (
    tenant_id, id, stack_id, workspace_id, parent_id, root_id, path, coordinates, action, preview, aside, scheduled,
    status, message, version, inputs, options, stack_was, requested_by, requested_for, preapproved_by, batch_id, passes_freeze
) VALUES (
    @tenant_id, @id, @stack_id, @workspace_id, @parent_id, @root_id, @path, @coordinates, @action, @preview, @aside, @scheduled,
    @status, @message, @version, @inputs, @options, @stack_was, @requested_by, @requested_for, @preapproved_by, @batch_id, @passes_freeze
)
RETURNING created_at;

-- name: SetLeftovers :exec
UPDATE runs SET leftovers = @leftovers WHERE tenant_id = @tenant_id AND id = @id;

-- name: GetLeftovers :one
SELECT leftovers FROM runs WHERE tenant_id = @tenant_id AND id = @id;

-- name: FindRunByDigest :one
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (plan_digest = @digest OR former_digests ? @digest)
ORDER BY id DESC LIMIT 1;

-- name: ListOpenRuns :many
SELECT r.* FROM runs r WHERE r.tenant_id = @tenant_id AND r.stack_id = @stack_id AND r.finished_at IS NULL AND r.aside
UNION ALL
SELECT r.* FROM runs r WHERE r.tenant_id = @tenant_id AND r.stack_id = @stack_id AND r.finished_at IS NULL AND NOT r.aside;

-- name: LastChange :one
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND action IN ('create', 'update') AND NOT aside
ORDER BY id DESC LIMIT 1;

-- name: GetRun :one
SELECT * FROM runs WHERE tenant_id = @tenant_id AND id = @id;

-- name: GetRuns :many
SELECT * FROM runs WHERE tenant_id = @tenant_id AND id = ANY(@ids::text[]);

-- name: SaveRun :exec
UPDATE runs
SET status = @status, message = @message, fence = @fence, lost_leases = @lost_leases,
    plan_digest = @plan_digest, planned_state = @planned_state, changes = @changes, needs_approval = @needs_approval,
    released = @released, failure = @failure, denied = @denied,
    former_digests = @former_digests, expires_at = @expires_at, approved_by = @approved_by, approved_for = @approved_for,
    stop_reason = @stop_reason, cancelled_by = @cancelled_by, cancel_forced = @cancel_forced, needed = @needed, done_so_far = @done_so_far,
    approvals = @approvals, workspace_id = @workspace_id, queued_at = @queued_at, apply_started_at = @apply_started_at, finished_at = @finished_at
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRuns :many
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (@before::text = '' OR id < @before)
ORDER BY id DESC LIMIT @max_rows;

-- name: IsOvertaken :one
-- Whether a later run has started an apply, other than one that succeeded and left the state as it was;
-- or has abandoned the stack; or the stack is destroyed, and another has taken its name or its place as a shared component, or its workspace is deleted.
SELECT (EXISTS (
    SELECT FROM runs this JOIN runs later ON later.tenant_id = this.tenant_id AND later.stack_id = this.stack_id
    WHERE this.tenant_id = @tenant_id AND this.stack_id = @stack_id AND this.id = @run_id
      AND later.created_at > this.created_at AND later.apply_started_at IS NOT NULL AND NOT later.coordinates
      AND (later.status <> 'succeeded' OR later.action = 'abandon' OR EXISTS (
          SELECT FROM states s WHERE s.tenant_id = later.tenant_id AND s.stack_id = later.stack_id AND s.run_id = later.id))
) OR EXISTS (
    SELECT FROM stacks own JOIN stacks other
        ON other.tenant_id = own.tenant_id AND other.workspace_id = own.workspace_id AND other.name = own.name AND NOT other.component
    WHERE own.tenant_id = @tenant_id AND own.id = @stack_id AND NOT own.component AND other.id <> own.id AND other.status <> 'destroyed'
) OR EXISTS (
    SELECT FROM stacks own JOIN stacks other ON other.tenant_id = own.tenant_id AND other.shared_key = own.shared_key AND other.shared_key <> ''
    WHERE own.tenant_id = @tenant_id AND own.id = @stack_id AND other.id <> own.id AND other.status <> 'destroyed'
) OR EXISTS (
    SELECT FROM stacks own JOIN workspaces w ON w.tenant_id = own.tenant_id AND w.id = own.workspace_id
    WHERE own.tenant_id = @tenant_id AND own.id = @stack_id AND w.deleted_at IS NOT NULL
))::boolean;

-- name: FindIdempotencyKey :one
SELECT * FROM idempotency_keys WHERE tenant_id = @tenant_id AND key = @key;

-- name: CreateIdempotencyKey :exec
INSERT INTO idempotency_keys (tenant_id, key, run_id, fingerprint) VALUES (@tenant_id, @key, @run_id, @fingerprint);

-- name: ListOpenPreviews :many
SELECT id, stack_id FROM runs
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND finished_at IS NULL AND aside AND parent_id IS NULL ORDER BY id;

-- name: SaveRunOptions :exec
UPDATE runs SET options = @options WHERE tenant_id = @tenant_id AND id = @id;

-- name: MoveRuns :exec
UPDATE runs SET workspace_id = @workspace_id WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND workspace_id <> @workspace_id;

-- name: SearchRuns :many
-- Ids sort by time, so they stand in for it. A component's run is a part of its root. A denied order is not among the failures.
SELECT * FROM runs
WHERE tenant_id = @tenant_id AND parent_id IS NULL
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR workspace_id = ANY(sqlc.narg(workspace_ids)::text[]))
  AND (@workspace_id::text = '' OR workspace_id = @workspace_id)
  AND (sqlc.narg(status)::run_status IS NULL OR status = sqlc.narg(status) AND NOT (denied AND action = 'create'))
  AND (sqlc.narg(actions)::text[] IS NULL OR action = ANY(sqlc.narg(actions)::text[]::run_action[]))
  AND (@batch_id::text = '' OR batch_id = @batch_id AND batch_id <> '')
  AND id >= @since::text AND (@before::text = '' OR id < @before)
ORDER BY id DESC LIMIT @max_rows;

-- name: DescribeRuns :many
SELECT r.id, s.name AS stack_name, s.item, s.external_ref, w.name AS workspace,
    coalesce((SELECT t.number FROM tickets t WHERE t.tenant_id = r.tenant_id AND t.stack_id = r.stack_id AND t.run_id = r.id LIMIT 1), '')::text AS ticket
FROM runs r
JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
JOIN workspaces w ON w.tenant_id = r.tenant_id AND w.id = r.workspace_id
WHERE r.tenant_id = @tenant_id AND r.id = ANY(@ids::text[]);

-- name: CountBatch :many
SELECT workspace_id, status, count(*)::integer AS runs FROM runs
WHERE tenant_id = @tenant_id AND batch_id = @batch_id AND batch_id <> '' AND parent_id IS NULL AND NOT preview
GROUP BY workspace_id, status;
