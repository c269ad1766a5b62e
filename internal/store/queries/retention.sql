-- Each query that prunes looks at one batch after a cursor, and returns the next cursor, or '' at the end.

-- name: ListAllTenants :many
SELECT * FROM tenants ORDER BY deleted DESC, id;

-- name: PruneLogs :one
-- A live stack keeps the log of its latest run.
WITH batch AS (
    SELECT DISTINCT l.run_id FROM logs l WHERE l.tenant_id = @tenant_id AND l.run_id > @after AND l.run_id < @begun_before ORDER BY l.run_id LIMIT 200
), pruned AS (
    DELETE FROM logs l WHERE l.tenant_id = @tenant_id AND l.run_id = ANY(ARRAY(
        SELECT r.id FROM runs r JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
        WHERE r.tenant_id = @tenant_id AND r.id = ANY(ARRAY(SELECT run_id FROM batch)) AND r.finished_at < @cutoff::timestamptz
          AND (s.run_id <> r.id OR s.status = 'destroyed')))
)
SELECT coalesce(max(run_id), '')::text FROM batch;

-- name: PrunePlans :one
-- A plan masks its run's log, and settles an interrupted run's late state. A stack's last plan hands on its secrets,
-- and its last applied one has the variables for an export.
WITH batch AS (
    SELECT p.run_id FROM plans p WHERE p.tenant_id = @tenant_id AND p.run_id > @after AND p.run_id < @begun_before ORDER BY p.run_id LIMIT 200
), pruned AS (
    DELETE FROM plans p WHERE p.tenant_id = @tenant_id AND p.run_id = ANY(ARRAY(
        SELECT r.id FROM runs r JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
        WHERE r.tenant_id = @tenant_id AND r.id = ANY(ARRAY(SELECT run_id FROM batch)) AND r.finished_at < @cutoff::timestamptz AND r.status <> 'interrupted'
          AND NOT EXISTS (SELECT FROM logs l WHERE l.tenant_id = r.tenant_id AND l.run_id = r.id)
          AND NOT EXISTS (SELECT FROM runs root WHERE root.tenant_id = r.tenant_id AND root.id = r.root_id AND root.finished_at IS NULL)
          AND (s.preview OR r.id NOT IN (s.run_id, s.drift_run_id) AND (r.coordinates OR EXISTS (
              SELECT FROM runs later JOIN plans q ON q.tenant_id = later.tenant_id AND q.run_id = later.id
              WHERE later.tenant_id = r.tenant_id AND later.stack_id = r.stack_id AND later.id > r.id AND NOT later.coordinates AND later.finished_at IS NOT NULL
                AND (r.apply_started_at IS NULL OR r.action IN ('refresh', 'invoke', 'edit_state') OR later.apply_started_at IS NOT NULL AND later.action NOT IN ('refresh', 'invoke', 'edit_state')))))))
)
SELECT coalesce(max(run_id), '')::text FROM batch;

-- name: PruneRuns :one
-- A tree of runs goes whole, once its logs and plans have. An audit needs each order, and whatever was applied, approved, rejected or denied.
-- The stack that only carried a preview goes with it.
WITH batch AS (
    SELECT r.id, r.finished_at FROM runs r
    WHERE r.tenant_id = @tenant_id AND r.id > @after AND r.id < @begun_before
      AND r.parent_id IS NULL AND r.apply_started_at IS NULL AND r.finished_at IS NOT NULL
    ORDER BY r.id LIMIT 200
), members AS (
    SELECT b.id AS root, b.id FROM batch b WHERE b.finished_at < @cutoff::timestamptz
    UNION ALL
    SELECT b.id, r.id FROM batch b JOIN runs r ON r.tenant_id = @tenant_id AND r.root_id = b.id AND r.root_id <> ''
    WHERE b.finished_at < @cutoff::timestamptz
), needed AS (
    SELECT m.root FROM members m
    JOIN runs r ON r.tenant_id = @tenant_id AND r.id = m.id
    JOIN stacks s ON s.tenant_id = r.tenant_id AND s.id = r.stack_id
    WHERE r.finished_at IS NULL OR r.apply_started_at IS NOT NULL OR r.approved_by <> '' OR r.status = 'rejected'
       OR NOT r.preview AND (r.denied OR r.action IN ('create', 'rollback', 'abandon'))
       OR NOT s.preview AND r.id IN (s.run_id, s.drift_run_id)
       OR EXISTS (SELECT FROM logs l WHERE l.tenant_id = r.tenant_id AND l.run_id = r.id)
       OR EXISTS (SELECT FROM plans p WHERE p.tenant_id = r.tenant_id AND p.run_id = r.id)
       OR EXISTS (SELECT FROM states v WHERE v.run_id = r.id)
       OR EXISTS (SELECT FROM tickets t WHERE t.run_id = r.id AND t.run_id <> '')
       OR EXISTS (SELECT FROM rollout_stacks o WHERE o.stack_id = r.stack_id AND o.tenant_id = r.tenant_id AND r.id IN (o.preview_id, o.run_id))
), old AS (
    SELECT m.id FROM members m WHERE m.root NOT IN (SELECT root FROM needed)
), keys AS (
    DELETE FROM idempotency_keys k WHERE k.tenant_id = @tenant_id AND k.run_id = ANY(ARRAY(SELECT id FROM old))
), progress AS (
    DELETE FROM steps p WHERE p.tenant_id = @tenant_id AND p.run_id = ANY(ARRAY(SELECT id FROM old))
), pruned AS (
    DELETE FROM runs r WHERE r.tenant_id = @tenant_id AND r.id = ANY(ARRAY(SELECT id FROM old)) RETURNING r.stack_id
), carriers AS (
    DELETE FROM stacks s WHERE s.tenant_id = @tenant_id AND s.preview AND s.id = ANY(ARRAY(SELECT stack_id FROM pruned))
      AND NOT EXISTS (SELECT FROM runs r WHERE r.tenant_id = s.tenant_id AND r.stack_id = s.id AND r.id NOT IN (SELECT id FROM old))
    RETURNING s.id
), links AS (
    DELETE FROM components c WHERE c.tenant_id = @tenant_id
      AND (c.stack_id = ANY(ARRAY(SELECT id FROM carriers)) OR c.component_id = ANY(ARRAY(SELECT id FROM carriers)))
)
SELECT coalesce(max(id), '')::text FROM batch;

-- name: PruneStates :one
-- A state's age counts from when another took its place. A late one may name resources that no other does.
-- After a failed apply, a stack shows an earlier state's outputs. What an apply leaves outside the state is found against the state that it was planned from.
WITH batch AS (
    SELECT s.id, s.state_number, s.outputs_state FROM stacks s WHERE s.tenant_id = @tenant_id AND s.id > @after ORDER BY s.id LIMIT 200
), pruned AS (
    DELETE FROM states old USING batch
    WHERE old.tenant_id = @tenant_id AND old.stack_id = batch.id AND NOT old.late AND old.number IS DISTINCT FROM batch.outputs_state AND old.number < (
        SELECT max(n.number) FROM states n
        WHERE n.tenant_id = @tenant_id AND n.stack_id = batch.id AND n.number <= batch.state_number AND NOT n.late AND n.created_at < @cutoff::timestamptz)
      AND NOT EXISTS (
        SELECT FROM runs r WHERE r.tenant_id = @tenant_id AND r.stack_id = batch.id AND r.planned_state = old.number AND r.status IN ('applying', 'interrupted'))
)
SELECT coalesce(max(id), '')::text FROM batch;

-- name: PruneEvents :execrows
-- Only from the feed's start, so that it has no gap, and only what has been turned into deliveries.
WITH head AS (
    SELECT e.id, bool_and(e.created_at < @cutoff::timestamptz) OVER (ORDER BY e.position) AS old FROM events e
    WHERE e.tenant_id = @tenant_id AND e.position IS NOT NULL
      AND e.position <= coalesce((SELECT d.position FROM dispatches d WHERE d.tenant_id = @tenant_id), e.position)
    ORDER BY e.position LIMIT 2000
), unread AS (
    SELECT e.id, e.created_at < @cutoff::timestamptz AS old FROM events e
    WHERE e.tenant_id = @tenant_id AND e.position IS NULL AND NOT EXISTS (SELECT FROM dispatches d WHERE d.tenant_id = @tenant_id)
    ORDER BY e.id LIMIT 2000
)
DELETE FROM events WHERE id = ANY(ARRAY(SELECT id FROM head WHERE old UNION ALL SELECT id FROM unread WHERE old));

-- name: PruneDeliveries :execrows
DELETE FROM deliveries d WHERE d.tenant_id = @tenant_id AND d.status <> 'pending' AND d.id = ANY(ARRAY(
    SELECT old.id FROM deliveries old
    WHERE old.tenant_id = @tenant_id AND old.id < @made_before AND old.status <> 'pending' AND old.asked_at < @cutoff::timestamptz ORDER BY old.id LIMIT 2000));

-- name: PruneDebugLogs :execrows
DELETE FROM debug_logs WHERE tenant_id = @tenant_id AND created_at < @cutoff::timestamptz;
