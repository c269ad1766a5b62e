-- name: NextStateNumber :one
SELECT (coalesce(max(number), 0) + 1)::integer FROM states WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: CreateState :exec
INSERT INTO states (tenant_id, stack_id, number, run_id, serial, late, file, size, outputs)
VALUES (@tenant_id, @stack_id, @number, @run_id, @serial, @late, @file, @size, @outputs);

-- name: GetStateSize :one
SELECT coalesce(max(coalesce(nullif(size, 0), 8 * octet_length(file)::bigint)), 0)::bigint FROM states
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND number = @number;

-- name: GetStateFile :one
SELECT file FROM states WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND number = @number;

-- name: GetStateOutputs :one
SELECT outputs FROM states WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND number = @number;

-- name: ListShownOutputs :many
SELECT v.stack_id, v.number, v.outputs FROM stacks s
JOIN states v ON v.tenant_id = s.tenant_id AND v.stack_id = s.id AND v.number = coalesce(s.outputs_state, s.state_number)
WHERE s.tenant_id = @tenant_id AND s.id = ANY(@stack_ids::text[]);

-- name: HighestSerial :one
-- Among the states that a run stored and the one that it started from.
SELECT coalesce(max(serial), 0)::bigint FROM states
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (run_id = @run_id OR number = @planned_state);

-- name: LastSerial :one
SELECT coalesce(max(serial), 0)::bigint FROM states WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: ListStates :many
SELECT number, run_id, serial, late, created_at FROM states
WHERE tenant_id = @tenant_id AND stack_id = @stack_id AND (@before::bigint = 0 OR number < @before)
ORDER BY number DESC LIMIT @max_rows;

-- name: SaveCheckpoint :exec
INSERT INTO checkpoints (tenant_id, run_id, serial, file) VALUES (@tenant_id, @run_id, @serial, @file)
ON CONFLICT (tenant_id, run_id) DO UPDATE SET serial = excluded.serial, file = excluded.file
WHERE excluded.serial >= checkpoints.serial;

-- name: TakeCheckpoint :one
DELETE FROM checkpoints WHERE tenant_id = @tenant_id AND run_id = @run_id RETURNING file;

-- name: DeleteCheckpoint :exec
DELETE FROM checkpoints WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: LastWholeState :one
-- Up to a number, the last state that is not of an apply that went wrong, nor of a refresh since one; or 0.
WITH made AS (
    SELECT s.number, r.action, r.status = 'succeeded' OR r.apply_started_at IS NULL AS whole
    FROM states s JOIN runs r ON r.tenant_id = s.tenant_id AND r.id = s.run_id
    WHERE s.tenant_id = @tenant_id AND s.stack_id = @stack_id AND s.number <= @number
)
SELECT coalesce(max(m.number), 0)::integer FROM made m
WHERE m.whole AND (SELECT a.whole FROM made a WHERE a.number <= m.number AND a.action NOT IN ('refresh', 'invoke') ORDER BY a.number DESC LIMIT 1);

-- name: SaveKeptFiles :exec
INSERT INTO kept_files (tenant_id, stack_id, files, size) VALUES (@tenant_id, @stack_id, @files, @size)
ON CONFLICT (tenant_id, stack_id) DO UPDATE SET files = excluded.files, size = excluded.size;

-- name: DeleteKeptFiles :exec
DELETE FROM kept_files WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: GetKeptSize :one
SELECT size FROM kept_files WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: GetKeptFiles :one
SELECT files FROM kept_files WHERE tenant_id = @tenant_id AND stack_id = @stack_id;

-- name: DeleteStates :exec
DELETE FROM states WHERE tenant_id = @tenant_id AND stack_id = @stack_id;
