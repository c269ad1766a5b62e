-- One row, by which the service notices that it has been restored from a backup.
CREATE TABLE installation (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    location    text NOT NULL, -- what database_location returned when the service was set up, or last resumed
    beat        bigint NOT NULL, -- only rises, so a process that remembers a higher one knows that the database has gone back
    beat_at     timestamptz NOT NULL, -- stays as the backup has it while the service is paused
    restored_at timestamptz -- when the restore was noticed; null again once the operator has resumed the service
);

-- A dump that is restored lands in another cluster, database or table. A standby has the same three as its primary.
CREATE FUNCTION database_location() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN concat_ws('/', (pg_control_system()).system_identifier,
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'installation'::regclass::oid);
END $$;

-- pg_restore makes tables in the order of their names, and loads each in one transaction.
-- That shows a dump from before this table existed, which has been restored and not used since. It comes before any write to runs.
INSERT INTO installation (location, beat, beat_at, restored_at)
SELECT database_location(), extract(epoch FROM now()) * 1000, coalesce((SELECT max(created_at) FROM audit), now()),
       CASE WHEN 'audit'::regclass::oid < 'tenants'::regclass::oid AND (SELECT count(DISTINCT xmin::text) FROM runs) = 1 THEN now() END;

-- A policy denies the run's plan.
ALTER TABLE runs ADD COLUMN denied boolean NOT NULL DEFAULT false;
UPDATE runs SET denied = true WHERE message LIKE '%: the plan is denied by the policy %';

-- After an apply that did not succeed, the number of the state whose outputs the stack still shows.
ALTER TABLE stacks ADD COLUMN outputs_state integer;
UPDATE stacks s SET outputs_state = (
    SELECT coalesce(max(v.number), 0) FROM states v JOIN runs r ON r.tenant_id = v.tenant_id AND r.id = v.run_id
    WHERE v.tenant_id = s.tenant_id AND v.stack_id = s.id AND r.status = 'succeeded' AND r.action <> 'refresh')
WHERE s.status IN ('failed', 'interrupted')
  AND EXISTS (SELECT FROM runs r WHERE r.tenant_id = s.tenant_id AND r.stack_id = s.id AND r.apply_started_at IS NOT NULL);

-- The destroy of the expired stack was rejected or cancelled. Only a new expiry starts it again.
ALTER TABLE stacks ADD COLUMN expiry_stopped boolean NOT NULL DEFAULT false;
UPDATE stacks SET expiry_stopped = true WHERE expiry_held LIKE 'Its destroy, run %, is rejected;%';

CREATE INDEX live_stacks_by_lineage ON stacks (lineage, tenant_id) WHERE status <> 'destroyed';

-- Other systems spell one person's name in several letter cases.
DROP INDEX live_stacks_by_owner;
CREATE INDEX live_stacks_by_owner ON stacks (tenant_id, lower(owner), workspace_id) WHERE status <> 'destroyed';

-- The inputs that reach a provider's address. Null until the version's files have been read for that.
ALTER TABLE versions ADD COLUMN address_inputs text[];
CREATE INDEX untraced_versions ON versions (created_at) WHERE address_inputs IS NULL AND status = 'ready';

-- The claim is on a place inside the object, such as a namespace, and not on the object itself.
ALTER TABLE claims ADD COLUMN inside boolean NOT NULL DEFAULT false;

-- Stacks whose claims are to be made again from their states, because the rules for claims have changed.
CREATE TABLE outdated_claims (
    tenant_id text COLLATE "C" NOT NULL,
    stack_id  text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, stack_id),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks
);
INSERT INTO outdated_claims
SELECT DISTINCT tenant_id, stack_id FROM resources
WHERE type ~ '^(aws|azurerm|google|helm|kubectl|kubernetes|postgresql|vault|vsphere)_';

-- A restore under running processes pauses them before any of them has noticed it.
CREATE FUNCTION is_paused() RETURNS boolean LANGUAGE plpgsql STABLE COST 1 AS $$
BEGIN
    RETURN (SELECT restored_at IS NOT NULL OR location <> database_location() FROM installation);
END $$;

CREATE OR REPLACE VIEW startable_runs AS
SELECT r.tenant_id, r.id, r.stack_id, (r.action = 'drift')::boolean AS background, w.pool
FROM runs r JOIN workspaces w ON w.tenant_id = r.tenant_id AND w.id = r.workspace_id
WHERE r.status = 'queued'
  AND pool_admits(w.pool, w.tenant_id)
  AND (r.preview OR r.action = 'drift' OR NOT w.frozen AND NOT (SELECT is_paused()))
  AND r.stack_id NOT IN (SELECT stack_id FROM leases)
  AND r.tenant_id NOT IN (SELECT id FROM full_tenants)
  AND w.id NOT IN (SELECT id FROM full_workspaces);
