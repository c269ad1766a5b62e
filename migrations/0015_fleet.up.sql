-- Pinned versions, several approvers, rollouts by stage, the audit trail by workspace, and trials of policies.

ALTER TYPE run_action ADD VALUE 'edit_state';

ALTER TABLE workspaces
    ADD COLUMN item_versions jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN approvals_required integer NOT NULL DEFAULT 1 CHECK (approvals_required > 0),
    ADD COLUMN revision bigint NOT NULL DEFAULT 1, -- rises with each change
    ADD COLUMN values_changed_at timestamptz NOT NULL DEFAULT now(); -- its variables or labels, or those of one of its sets

ALTER TABLE runs ADD COLUMN passes_freeze boolean NOT NULL DEFAULT false;

CREATE INDEX runs_by_workspace ON runs (workspace_id, tenant_id, id) WHERE parent_id IS NULL;
CREATE INDEX unsuccessful_runs ON runs (tenant_id, status, id) WHERE status IN ('failed', 'rejected', 'cancelled', 'superseded', 'interrupted');

CREATE OR REPLACE VIEW startable_runs AS
SELECT r.tenant_id, r.id, r.stack_id, (r.action = 'drift')::boolean AS background, w.pool
FROM runs r JOIN workspaces w ON w.tenant_id = r.tenant_id AND w.id = r.workspace_id
WHERE r.status = 'queued'
  AND pool_admits(w.pool, w.tenant_id)
  AND (r.preview OR r.action = 'drift' OR (r.passes_freeze OR NOT w.frozen) AND NOT (SELECT is_paused()))
  AND r.stack_id NOT IN (SELECT stack_id FROM leases)
  AND r.tenant_id NOT IN (SELECT id FROM full_tenants)
  AND w.id NOT IN (SELECT id FROM full_workspaces);

ALTER TABLE plans ADD COLUMN policy_input bytea; -- sealed: what a policy gets, for trying another

-- A workspace's values may have changed since its stacks were applied.
INSERT INTO rechecks (tenant_id, stack_id) SELECT tenant_id, id FROM stacks WHERE status <> 'destroyed';

ALTER TABLE rollouts
    ADD COLUMN workspace_ids text[] NOT NULL DEFAULT '{}', -- in order; empty for the whole tenant, like the next
    ADD COLUMN workspaces text[] NOT NULL DEFAULT '{}',
    ADD COLUMN change bytea, -- sealed: the inputs that it gives and unsets
    ADD COLUMN wait text NOT NULL DEFAULT '', -- between workspaces: a length of time, or manual
    ADD COLUMN stage integer NOT NULL DEFAULT 0, -- the position of the workspace that it has reached
    ADD COLUMN resumes_at timestamptz,
    ADD COLUMN announced boolean NOT NULL DEFAULT false; -- an event has said that its batch awaits approval

UPDATE rollouts SET workspace_ids = ARRAY[workspace_id], workspaces = ARRAY[workspace] WHERE workspace_id <> '';

ALTER TABLE rollouts DROP COLUMN workspace_id, DROP COLUMN workspace;

ALTER TABLE rollout_stacks
    ADD COLUMN stage integer NOT NULL DEFAULT 0,
    ADD COLUMN is_retry boolean NOT NULL DEFAULT false;

ALTER TABLE audit
    ADD COLUMN workspace_id text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN object_name text NOT NULL DEFAULT ''; -- of a stack

ALTER TABLE audit DISABLE TRIGGER audit_is_append_only;

UPDATE audit a SET workspace_id = s.workspace_id, object_name = s.name FROM stacks s WHERE s.tenant_id = a.tenant_id AND s.id = a.object COLLATE "C";

UPDATE audit a SET workspace_id = w.id FROM workspaces w
WHERE a.workspace_id = '' AND w.tenant_id = a.tenant_id
  AND w.name = CASE WHEN starts_with(a.action, 'workspace.') THEN a.object ELSE a.details ->> 'workspace' END COLLATE "C"
  AND a.created_at BETWEEN w.created_at AND coalesce(w.deleted_at, 'infinity');

ALTER TABLE audit ENABLE TRIGGER audit_is_append_only;

CREATE INDEX audit_by_workspace ON audit (workspace_id, tenant_id, id) WHERE workspace_id <> '';

ALTER TABLE receivers ADD COLUMN wants_audit boolean NOT NULL DEFAULT false;

-- The entries that have yet to be turned into deliveries. They do not go through the feed, which any viewer reads.
CREATE TABLE unsent_audit (
    tenant_id text COLLATE "C" NOT NULL,
    audit_id  bigint PRIMARY KEY
);

-- A rotated token works beside its successor until it expires.
ALTER TABLE tokens ADD COLUMN replaced boolean NOT NULL DEFAULT false;

DROP INDEX token_name_is_unique;

CREATE UNIQUE INDEX token_name_is_unique ON tokens (tenant_id, name) WHERE revoked_at IS NULL AND NOT replaced;
