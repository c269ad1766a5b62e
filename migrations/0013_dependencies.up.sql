-- Dependencies between stacks, named operations with their schedules, and debug logs.

ALTER TYPE run_action ADD VALUE 'invoke';

ALTER TABLE stacks
    ADD COLUMN dependencies bytea, -- sealed: the stacks and outputs of its last apply
    ADD COLUMN visible_to text[] NOT NULL DEFAULT '{}', -- the other workspaces whose stacks may depend on it
    ADD COLUMN outdated_by text[] NOT NULL DEFAULT '{}', -- the values that have changed since its last apply
    ADD COLUMN schedules jsonb NOT NULL DEFAULT '{}', -- by operation
    ADD COLUMN schedule_due_at timestamptz;
CREATE INDEX stacks_by_schedule_due ON stacks (schedule_due_at) WHERE schedule_due_at IS NOT NULL;
CREATE INDEX outdated_stacks ON stacks (tenant_id, id) WHERE outdated_by <> '{}';

-- A row keeps its dependency from being destroyed for as long as its stack lives.
CREATE TABLE dependencies (
    tenant_id     text COLLATE "C" NOT NULL,
    stack_id      text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL, -- of the block in the manifest
    dependency_id text COLLATE "C" NOT NULL,
    outputs       text[] NOT NULL, -- the names of those that are read
    added_by      text COLLATE "C" NOT NULL, -- the run that first asked for it
    PRIMARY KEY (tenant_id, stack_id, name, dependency_id),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks,
    FOREIGN KEY (tenant_id, dependency_id) REFERENCES stacks
);
CREATE INDEX dependencies_by_use ON dependencies (dependency_id, tenant_id, stack_id);

-- A row says that something which a stack relies on may have changed. Rows are only added and deleted, so asking takes no lock.
CREATE TABLE rechecks (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    stack_id  text COLLATE "C" NOT NULL
);
CREATE INDEX rechecks_by_stack ON rechecks (stack_id, tenant_id);

CREATE TABLE debug_logs (
    tenant_id  text COLLATE "C" NOT NULL,
    run_id     text COLLATE "C" NOT NULL,
    fence      integer NOT NULL, -- of the lease that it was written under
    text       bytea NOT NULL, -- sealed
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, run_id, fence),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs ON DELETE CASCADE
);

-- A rollout of outdated stacks has no version, and may have no item.
ALTER TABLE rollouts DROP CONSTRAINT rollouts_tenant_id_item_version_fkey;
ALTER TABLE rollouts ADD COLUMN outdated boolean NOT NULL DEFAULT false;
ALTER TABLE rollout_stacks ADD COLUMN follows boolean NOT NULL DEFAULT false; -- it depends on another of the rollout's stacks
