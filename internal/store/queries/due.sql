-- name: ListDueDriftChecks :many
SELECT tenant_id, id FROM stacks WHERE drift_due_at <= now() ORDER BY drift_due_at LIMIT @max_rows;

-- name: ListDueExpiries :many
SELECT tenant_id, id FROM stacks WHERE expiry_due_at <= now() ORDER BY expiry_due_at LIMIT @max_rows;

-- name: ListExpiredPlans :many
SELECT r.tenant_id, r.stack_id AS id FROM runs r
WHERE r.expires_at <= now() AND r.status IN ('queued', 'awaiting_approval') AND r.id NOT IN (SELECT run_id FROM leases)
ORDER BY r.expires_at LIMIT @max_rows;

-- name: SpreadDriftChecks :exec
UPDATE stacks SET drift_due_at = CASE WHEN @every::interval > '0' THEN now() + random() * @every::interval END
WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND status <> 'destroyed' AND parent_id = '';

-- name: ReviewHeldExpiries :exec
UPDATE stacks SET expiry_due_at = now() WHERE tenant_id = @tenant_id AND workspace_id = @workspace_id AND expiry_held <> '' AND NOT expiry_stopped;

-- name: ListDueSchedules :many
SELECT tenant_id, id FROM stacks WHERE schedule_due_at <= now() ORDER BY schedule_due_at LIMIT @max_rows;
