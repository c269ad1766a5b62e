-- Why the run was asked to stop. cancelled_by says who or what has asked, in words for people.
ALTER TABLE runs ADD COLUMN stop_reason text NOT NULL DEFAULT '';
UPDATE runs r SET stop_reason = CASE
    WHEN r.cancelled_by = '' THEN 'plan_expired'
    WHEN r.cancelled_by = 'a newer run' THEN 'newer_run'
    WHEN r.cancelled_by = 'the failure of another component' THEN 'failure'
    WHEN r.cancelled_by = 'the restore of a backup' THEN 'restore'
    WHEN r.cancelled_by LIKE 'the end of run %' THEN 'parent'
    WHEN r.cancelled_by = (SELECT p.cancelled_by FROM runs p WHERE p.tenant_id = r.tenant_id AND p.id = r.parent_id) THEN 'parent'
    ELSE 'person' END
WHERE r.cancelled_by <> '' OR r.status = 'cancelled' AND r.message LIKE 'The plan expired before %';

-- On a shared component's run: the turn has come of a user that waits for it.
ALTER TABLE runs ADD COLUMN needed boolean NOT NULL DEFAULT false;

-- On a run that coordinates: what had been applied beneath it when it last asked for approval, in sentences.
ALTER TABLE runs ADD COLUMN done_so_far text NOT NULL DEFAULT '';

CREATE INDEX queued_runs_by_root ON runs (root_id, tenant_id) WHERE status = 'queued' AND root_id <> '';

-- A routine wakeup only tells of progress. After a round that fails, a wakeup is due later with each try.
ALTER TABLE wakeups
    ADD COLUMN routine boolean NOT NULL DEFAULT false,
    ADD COLUMN tries integer NOT NULL DEFAULT 0,
    ADD COLUMN due_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX wakeups_by_tenant ON wakeups (tenant_id, id);

-- Trees that wait for each other go on once they are looked at again.
INSERT INTO wakeups (tenant_id, workspace_id, run_id)
SELECT tenant_id, workspace_id, id FROM runs WHERE coordinates AND root_id = '' AND finished_at IS NULL;

-- A run that has applied anything confirms its links as it ends.
UPDATE components c SET added_by = '' FROM runs r
WHERE r.tenant_id = c.tenant_id AND r.id = c.added_by AND r.apply_started_at IS NOT NULL AND r.finished_at IS NOT NULL;

-- The components of an abandoned stack, and a stack that a late state has reopened, get their drift checks and expiry.
UPDATE stacks s SET drift_due_at = now() + random() * w.drift_interval FROM workspaces w
WHERE w.tenant_id = s.tenant_id AND w.id = s.workspace_id AND w.drift_interval > '0'
  AND s.status <> 'destroyed' AND s.parent_id = '' AND s.drift_due_at IS NULL;
UPDATE stacks SET expiry_due_at = expires_at WHERE status <> 'destroyed' AND expires_at > now() AND expiry_due_at IS NULL;
