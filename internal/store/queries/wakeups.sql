-- name: Wake :exec
INSERT INTO wakeups (tenant_id, workspace_id, run_id, routine) VALUES (@tenant_id, @workspace_id, @run_id, @routine);

-- name: WakeUsers :execrows
-- Wakes the trees, but for one, that have an open run on a user of the component.
INSERT INTO wakeups (tenant_id, workspace_id, run_id)
SELECT DISTINCT r.tenant_id, r.workspace_id, coalesce(nullif(r.root_id, ''), r.id)
FROM components c
JOIN runs r ON r.tenant_id = c.tenant_id AND r.stack_id = c.stack_id AND r.finished_at IS NULL AND NOT r.aside
WHERE c.tenant_id = @tenant_id AND c.component_id = @component_id AND coalesce(nullif(r.root_id, ''), r.id) <> @but::text;

-- name: NextWakeup :one
-- The oldest wakeup of the first tenant after one.
SELECT tenant_id, workspace_id, run_id FROM wakeups
WHERE tenant_id > @after::text AND tenant_id <> ALL(coalesce(@busy::text[], '{}')) AND due_at <= now()
ORDER BY tenant_id, id LIMIT 1;

-- name: TakeWakeups :many
DELETE FROM wakeups WHERE tenant_id = @tenant_id AND run_id = @run_id RETURNING routine;

-- name: PostponeWakeups :exec
UPDATE wakeups SET tries = tries + 1, due_at = now() + least(interval '100 ms' * 2 ^ least(tries, 20), interval '5 min')
WHERE tenant_id = @tenant_id AND run_id = @run_id;
