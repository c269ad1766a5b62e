-- name: CreateRollout :one
INSERT INTO rollouts (tenant_id, id, workspace_ids, workspaces, item, version, outdated, change, wait, requested_by, requested_for)
VALUES (@tenant_id, @id, coalesce(@workspace_ids::text[], '{}'), coalesce(@workspaces::text[], '{}'), @item, @version, @outdated, @change, @wait, @requested_by, @requested_for)
RETURNING *;

-- name: FillRollout :exec
-- With a change of inputs, also the stacks that have the version already.
INSERT INTO rollout_stacks (tenant_id, rollout_id, stack_id, from_version, stage)
SELECT s.tenant_id, r.id, s.id, s.version, coalesce(array_position(r.workspace_ids, s.workspace_id::text COLLATE "default") - 1, 0)
FROM rollouts r JOIN stacks s ON s.tenant_id = r.tenant_id AND s.item = r.item
WHERE r.tenant_id = @tenant_id AND r.id = @id AND (r.workspace_ids = '{}' OR s.workspace_id = ANY(r.workspace_ids))
  AND (s.version <> r.version OR r.change IS NOT NULL) AND s.status <> 'destroyed' AND s.parent_id = '';

-- name: FillOutdatedRollout :exec
-- With the stacks that may be outdated. Previewing drops those that are not.
INSERT INTO rollout_stacks (tenant_id, rollout_id, stack_id, from_version, stage)
SELECT s.tenant_id, r.id, s.id, s.version, coalesce(array_position(r.workspace_ids, s.workspace_id::text COLLATE "default") - 1, 0)
FROM rollouts r JOIN stacks s ON s.tenant_id = r.tenant_id AND r.item IN ('', s.item)
WHERE r.tenant_id = @tenant_id AND r.id = @id AND (r.workspace_ids = '{}' OR s.workspace_id = ANY(r.workspace_ids))
  AND s.status <> 'destroyed' AND s.parent_id = ''
  AND s.id IN (
      SELECT o.id FROM stacks o WHERE o.tenant_id = @tenant_id AND o.outdated_by <> '{}'
      UNION SELECT c.stack_id FROM rechecks c WHERE c.tenant_id = @tenant_id);

-- name: AddRolloutFollowers :exec
-- The dependents of one of its stacks, which that stack's update may make outdated.
INSERT INTO rollout_stacks (tenant_id, rollout_id, stack_id, from_version, stage, follows)
SELECT s.tenant_id, r.id, s.id, s.version, coalesce(array_position(r.workspace_ids, s.workspace_id::text COLLATE "default") - 1, 0), true
FROM rollouts r JOIN stacks s ON s.tenant_id = r.tenant_id AND r.item IN ('', s.item)
WHERE r.tenant_id = @tenant_id AND r.id = @id AND (r.workspace_ids = '{}' OR s.workspace_id = ANY(r.workspace_ids))
  AND s.status <> 'destroyed' AND s.parent_id = ''
  AND s.id IN (SELECT d.stack_id FROM dependencies d WHERE d.tenant_id = @tenant_id AND d.dependency_id = @dependency_id)
ON CONFLICT (tenant_id, rollout_id, stack_id) DO UPDATE SET follows = true;

-- name: RetryRolloutStacks :exec
-- A failed apply has given the stack the rollout's version already.
UPDATE rollout_stacks SET outcome = 'pending', is_retry = is_retry OR outcome = 'failed'
WHERE tenant_id = @tenant_id AND rollout_id = @rollout_id AND outcome IN ('failed', 'skipped');

-- name: DropRolloutStack :execrows
DELETE FROM rollout_stacks WHERE tenant_id = @tenant_id AND rollout_id = @rollout_id AND stack_id = @stack_id AND NOT follows;

-- name: GetRollout :one
SELECT * FROM rollouts WHERE tenant_id = @tenant_id AND id = @id;

-- name: LockRollout :one
SELECT * FROM rollouts WHERE tenant_id = @tenant_id AND id = @id FOR NO KEY UPDATE;

-- name: SaveRollout :exec
UPDATE rollouts
SET status = @status, message = @message, batch_size = @batch_size, include_destructive = @include_destructive,
    requested_by = @requested_by, requested_for = @requested_for, stage = @stage, resumes_at = @resumes_at, announced = @announced
WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListRollouts :many
SELECT * FROM rollouts
WHERE tenant_id = @tenant_id AND (@before::text = '' OR id < @before)
  AND (sqlc.narg(workspace_ids)::text[] IS NULL OR workspace_ids <> '{}' AND workspace_ids <@ sqlc.narg(workspace_ids)::text[])
ORDER BY id DESC LIMIT @max_rows;

-- name: ListActiveRollouts :many
SELECT tenant_id, id FROM rollouts WHERE status IN ('previewing', 'running') ORDER BY id;

-- name: CountRolloutStacks :many
SELECT verdict, outcome, count(*)::integer AS stacks FROM rollout_stacks WHERE tenant_id = @tenant_id AND rollout_id = @rollout_id GROUP BY verdict, outcome;

-- name: ListRolloutStacks :many
SELECT sqlc.embed(m), s.name, w.name AS workspace,
    coalesce((SELECT r.status::text FROM runs r WHERE r.tenant_id = m.tenant_id AND r.id = m.run_id), '')::text AS run_status
FROM rollout_stacks m
JOIN stacks s ON s.tenant_id = m.tenant_id AND s.id = m.stack_id
JOIN workspaces w ON w.tenant_id = s.tenant_id AND w.id = s.workspace_id
WHERE m.tenant_id = @tenant_id AND m.rollout_id = @rollout_id AND m.stack_id > @after
ORDER BY m.stack_id LIMIT @max_rows;

-- name: NextRolloutStacks :many
SELECT * FROM rollout_stacks
WHERE tenant_id = @tenant_id AND rollout_id = @rollout_id AND verdict::text = ANY(@verdicts::text[]) AND outcome = @outcome
ORDER BY stack_id LIMIT @max_rows;

-- name: NextRolloutBatch :many
-- A stack waits for its dependencies that the rollout has still to update, but for those in a later workspace.
SELECT m.* FROM rollout_stacks m
WHERE m.tenant_id = @tenant_id AND m.rollout_id = @rollout_id AND m.verdict::text = ANY(@verdicts::text[]) AND m.outcome = 'pending'
  AND NOT EXISTS (
      SELECT FROM dependencies d
      JOIN rollout_stacks u ON u.tenant_id = d.tenant_id AND u.rollout_id = m.rollout_id AND u.stack_id = d.dependency_id
      WHERE d.tenant_id = m.tenant_id AND d.stack_id = m.stack_id AND u.verdict::text = ANY(@verdicts::text[]) AND u.outcome = 'pending'
        AND u.stage <= m.stage)
ORDER BY m.stage, m.stack_id LIMIT @max_rows;

-- name: SaveRolloutStack :exec
UPDATE rollout_stacks SET verdict = @verdict, outcome = @outcome, preview_id = @preview_id, run_id = @run_id, message = @message
WHERE tenant_id = @tenant_id AND rollout_id = @rollout_id AND stack_id = @stack_id;
