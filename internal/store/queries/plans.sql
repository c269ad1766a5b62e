-- name: SavePlan :exec
INSERT INTO plans (tenant_id, run_id, engine_version, review, variables, secrets)
VALUES (@tenant_id, @run_id, @engine_version, @review, @variables, @secrets)
ON CONFLICT (tenant_id, run_id) DO UPDATE
SET engine_version = excluded.engine_version, review = excluded.review, variables = excluded.variables,
    secrets = excluded.secrets, folder = NULL;

-- name: SetPlanFolder :exec
UPDATE plans SET folder = @folder WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlan :one
SELECT * FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanReview :one
SELECT p.review, r.plan_digest
FROM plans p JOIN runs r ON r.tenant_id = p.tenant_id AND r.id = p.run_id
WHERE p.tenant_id = @tenant_id AND p.run_id = @run_id;

-- name: DeletePlan :exec
DELETE FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanSecrets :one
SELECT secrets FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: SetPlanSecrets :exec
UPDATE plans SET secrets = @secrets WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: LastPlannedRun :one
SELECT r.* FROM runs r JOIN plans p ON p.tenant_id = r.tenant_id AND p.run_id = r.id
WHERE r.tenant_id = @tenant_id AND r.stack_id = @stack_id AND (NOT @applied::boolean OR r.apply_started_at IS NOT NULL)
ORDER BY r.id DESC LIMIT 1;
