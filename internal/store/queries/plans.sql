-- name: SavePlan :exec
INSERT INTO plans (tenant_id, run_id, engine_version, policies, review, variables, secrets, effects, policy_input)
VALUES (@tenant_id, @run_id, @engine_version, @policies, @review, @variables, @secrets, @effects, @policy_input)
ON CONFLICT (tenant_id, run_id) DO UPDATE
SET engine_version = excluded.engine_version, policies = excluded.policies, review = excluded.review, variables = excluded.variables,
    secrets = excluded.secrets, effects = excluded.effects, policy_input = excluded.policy_input, folder = NULL;

-- name: SetPlanFolder :exec
UPDATE plans SET folder = @folder WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlan :one
SELECT engine_version, variables, effects FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanFolder :one
SELECT folder FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanReview :one
SELECT p.review, r.plan_digest
FROM plans p JOIN runs r ON r.tenant_id = p.tenant_id AND r.id = p.run_id
WHERE p.tenant_id = @tenant_id AND p.run_id = @run_id;

-- name: PoliciesHaveChanged :one
-- The aggregate is what policy.Digest returns.
SELECT (p.policies <> coalesce((
    SELECT string_agg(c.digest, ' ' ORDER BY c.digest COLLATE "C") FROM policies c
    WHERE c.tenant_id = p.tenant_id AND c.workspace_id IN ('', @workspace_id::text)), ''))::boolean
FROM plans p WHERE p.tenant_id = @tenant_id AND p.run_id = @run_id;

-- name: DeletePlan :exec
DELETE FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanEffects :one
SELECT effects FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: GetPlanSecrets :one
SELECT secrets FROM plans WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: SetPlanSecrets :exec
UPDATE plans SET secrets = @secrets WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: LastPlannedRun :one
SELECT r.* FROM runs r JOIN plans p ON p.tenant_id = r.tenant_id AND p.run_id = r.id
WHERE r.tenant_id = @tenant_id AND r.stack_id = @stack_id AND NOT r.coordinates
  AND (NOT @applied::boolean OR r.apply_started_at IS NOT NULL AND r.action NOT IN ('refresh', 'invoke', 'edit_state'))
ORDER BY r.id DESC LIMIT 1;

-- name: SetPlanEffects :exec
UPDATE plans SET effects = @effects WHERE tenant_id = @tenant_id AND run_id = @run_id;

-- name: ListRecentPolicyInputs :many
SELECT r.id, p.policy_input FROM runs r JOIN plans p ON p.tenant_id = r.tenant_id AND p.run_id = r.id
WHERE r.tenant_id = @tenant_id AND p.policy_input IS NOT NULL AND (@workspace_id::text = '' OR r.workspace_id = @workspace_id)
ORDER BY r.id DESC LIMIT @max_rows;
