-- name: AppendLog :execrows
-- A batch that is sent again after a lost answer is stored once.
INSERT INTO logs (tenant_id, run_id, last_line, lines) VALUES (@tenant_id, @run_id, @last_line, @lines)
ON CONFLICT DO NOTHING;

-- name: LastLogLine :one
SELECT coalesce(max(last_line), 0)::integer FROM logs WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: ListLogs :many
SELECT last_line, lines FROM logs
WHERE tenant_id = @tenant_id AND run_id = @run_id AND last_line > @after
ORDER BY last_line LIMIT @max_rows;

-- name: AppendSteps :exec
INSERT INTO steps (tenant_id, run_id, batch) VALUES (@tenant_id, @run_id, @batch);

-- name: ListSteps :many
SELECT batch FROM steps WHERE tenant_id = @tenant_id AND run_id = @run_id ORDER BY id;

-- name: DeleteSteps :exec
DELETE FROM steps WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: Notify :exec
SELECT pg_notify(@channel::text, @subject::text);

-- name: SaveDebugLog :exec
INSERT INTO debug_logs (tenant_id, run_id, fence, text) VALUES (@tenant_id, @run_id, @fence, @text)
ON CONFLICT (tenant_id, run_id, fence) DO UPDATE SET text = excluded.text;

-- name: ListDebugLogs :many
SELECT fence, text FROM debug_logs WHERE tenant_id = @tenant_id AND run_id = @run_id ORDER BY fence;
