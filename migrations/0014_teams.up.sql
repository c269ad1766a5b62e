-- Labels, search, hand-overs and moves, and notices by mail.

ALTER TABLE workspaces
    ADD COLUMN labels jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN required_labels text[] NOT NULL DEFAULT '{}';

ALTER TABLE stacks
    ADD COLUMN own_labels jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN labels jsonb NOT NULL DEFAULT '{}', -- its own, and over those its workspace's
    ADD COLUMN first_name text NOT NULL DEFAULT '', -- set at its first rename or move, like the next
    ADD COLUMN first_workspace_id text COLLATE "C" NOT NULL DEFAULT '';

CREATE INDEX stacks_by_label ON stacks USING gin (labels jsonb_path_ops) WITH (gin_pending_list_limit = 64);
CREATE INDEX stacks_by_owner ON stacks (owner, tenant_id, id);
CREATE INDEX stacks_by_expiry ON stacks (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX renamed_stacks ON stacks (tenant_id, first_workspace_id) WHERE first_name <> '';

-- Some hosts allow extensions only on request. Without this one, a search by name works, and is slower.
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX stacks_by_name_part ON stacks USING gin (lower(name) gin_trgm_ops) WITH (gin_pending_list_limit = 64);
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'stack names are not indexed for search: %', SQLERRM;
END $$;

ALTER TABLE runs
    ADD COLUMN batch_id text COLLATE "C" NOT NULL DEFAULT '', -- the rollout or bulk order that has started it
    ADD COLUMN approvals jsonb NOT NULL DEFAULT '[]';

UPDATE runs r SET batch_id = m.rollout_id FROM rollout_stacks m WHERE r.tenant_id = m.tenant_id AND r.id = m.run_id;
UPDATE runs r SET batch_id = b.id FROM bulk_orders b, unnest(b.run_ids) run_id WHERE r.tenant_id = b.tenant_id AND r.id = run_id;

CREATE INDEX runs_by_batch ON runs (batch_id, tenant_id, id) WHERE batch_id <> '';

ALTER TABLE bulk_orders
    ADD COLUMN requester text NOT NULL DEFAULT '',
    ADD COLUMN announced text NOT NULL DEFAULT 'done'; -- what its last event has said: nothing, awaiting_approval or done

CREATE INDEX open_bulk_orders ON bulk_orders (id) WHERE announced <> 'done';

ALTER TYPE receiver_kind ADD VALUE 'mail';

-- Where mail for a subject goes. An admin sets an address, and a sign-in tells a person's address and groups.
CREATE TABLE contacts (
    tenant_id    text COLLATE "C" NOT NULL REFERENCES tenants,
    subject      text COLLATE "C" NOT NULL,
    email        text NOT NULL DEFAULT '',
    seen_email   text NOT NULL DEFAULT '',
    seen_groups  text[] NOT NULL DEFAULT '{}',
    signed_in_at timestamptz,
    PRIMARY KEY (tenant_id, subject)
);
