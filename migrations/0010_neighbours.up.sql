-- Each engine is as "tofu 1.11.5". The guards are what the worker's sandbox enforces.
ALTER TABLE workers
    ADD COLUMN engines text[] NOT NULL DEFAULT '{}',
    ADD COLUMN guards text[] NOT NULL DEFAULT '{}';

-- What a ready version needs of a worker: its engine, and after a semicolon each constraint on that engine's version.
ALTER TABLE versions ADD COLUMN needs text NOT NULL DEFAULT '';
UPDATE versions v SET needs = array_to_string(
    v.engine || ARRAY(SELECT json_array_elements_text(replace(v.schema::text, '\u0000', '\u0020')::json -> 'required_versions')), ';')
WHERE v.status = 'ready';

-- The bytes before sealing, so that memory can be set aside for a read. 0 where they were not noted.
ALTER TABLE version_files ADD COLUMN size bigint NOT NULL DEFAULT 0;
ALTER TABLE states ADD COLUMN size bigint NOT NULL DEFAULT 0;

CREATE INDEX runs_that_applied_nothing ON runs (tenant_id, id) WHERE parent_id IS NULL AND apply_started_at IS NULL AND finished_at IS NOT NULL;
CREATE INDEX tickets_by_run ON tickets (run_id) WHERE run_id <> '';
CREATE INDEX rollout_stacks_by_stack ON rollout_stacks (stack_id, tenant_id);

ALTER TABLE identity_providers
    ADD COLUMN api_issuers text[] NOT NULL DEFAULT '{}',
    ADD COLUMN api_audiences text[] NOT NULL DEFAULT '{}',
    ADD COLUMN required_claims jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN own_callback boolean NOT NULL DEFAULT false; -- the plain callback address serves one issuer alone
UPDATE identity_providers SET own_callback = true WHERE issuer <> (SELECT issuer FROM identity_providers ORDER BY tenant_id LIMIT 1);

-- Of a session that another has let in: nothing that it lets in lasts longer.
ALTER TABLE sessions ADD COLUMN ends_at timestamptz;

-- A command line that waits for someone to confirm its code. It then becomes a session with the same hash.
CREATE TABLE logins (
    hash       bytea PRIMARY KEY,
    code       text COLLATE "C" NOT NULL UNIQUE,
    origin     text NOT NULL, -- the address that it came from
    expires_at timestamptz NOT NULL
);
CREATE INDEX logins_by_expiry ON logins (expires_at);
