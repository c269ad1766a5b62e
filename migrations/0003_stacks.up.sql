CREATE TYPE stack_status AS ENUM
    ('provisioning', 'ready', 'updating', 'destroying', 'failed', 'interrupted', 'destroyed');

-- A stack's row lock guards the stack and all of its runs.
CREATE TABLE stacks (
    tenant_id    text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    name         text NOT NULL,
    item         text COLLATE "C" NOT NULL,
    version      text COLLATE "C" NOT NULL,
    external_ref text NOT NULL,
    owner        text NOT NULL, -- the requester: the person it was ordered for, or else who ordered it
    ordered_by   text NOT NULL,
    status       stack_status NOT NULL,
    inputs       bytea NOT NULL, -- sealed
    lineage      text NOT NULL,
    engine_name  text NOT NULL, -- what its module sees as terraform.workspace
    state_number integer NOT NULL DEFAULT 0, -- the current state; 0 is the empty one
    folder       text NOT NULL DEFAULT '', -- where it must run, if its module depends on that
    run_id       text COLLATE "C" NOT NULL, -- the latest
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, workspace_id) REFERENCES workspaces,
    FOREIGN KEY (tenant_id, item, version) REFERENCES versions (tenant_id, item, name)
);
CREATE UNIQUE INDEX live_stack_name_is_unique ON stacks (tenant_id, workspace_id, name) WHERE status <> 'destroyed';
CREATE INDEX stacks_by_workspace ON stacks (tenant_id, workspace_id, id);
CREATE INDEX live_stacks_by_owner ON stacks (tenant_id, owner, workspace_id) WHERE status <> 'destroyed';
CREATE INDEX stacks_by_item ON stacks (tenant_id, item, id);
CREATE INDEX stacks_by_status ON stacks (tenant_id, status, id);
CREATE INDEX stacks_by_external_ref ON stacks (tenant_id, external_ref, id);

CREATE TYPE run_action AS ENUM ('create', 'update', 'destroy', 'drift', 'refresh');
CREATE TYPE run_status AS ENUM (
    'queued', 'planning', 'awaiting_approval', 'applying', 'waiting',
    'succeeded', 'failed', 'rejected', 'cancelled', 'superseded', 'interrupted'
);

CREATE TABLE runs (
    tenant_id        text COLLATE "C" NOT NULL,
    id               text COLLATE "C" NOT NULL,
    stack_id         text COLLATE "C" NOT NULL,
    workspace_id     text COLLATE "C" NOT NULL,
    parent_id        text COLLATE "C", -- for a component's run, the run that waits on it
    action           run_action NOT NULL,
    status           run_status NOT NULL,
    message          text NOT NULL,
    version          text COLLATE "C" NOT NULL,
    inputs           bytea NOT NULL, -- sealed; the stack takes them when the apply starts
    stack_was        stack_status NOT NULL, -- what the stack is left as if no apply starts
    fence            integer NOT NULL DEFAULT 0, -- rises with each lease
    lost_leases      integer NOT NULL DEFAULT 0,
    plan_digest      text NOT NULL DEFAULT '',
    planned_state    integer NOT NULL DEFAULT 0, -- the state number that the plan starts from
    changes          jsonb NOT NULL DEFAULT '{}',
    needs_approval   boolean NOT NULL DEFAULT false,
    leftovers        bytea, -- sealed: what an apply that was cut short may have left outside the state
    requested_by     text NOT NULL,
    requested_for    text NOT NULL,
    approved_by      text NOT NULL DEFAULT '',
    approved_for     text NOT NULL DEFAULT '',
    cancelled_by     text NOT NULL DEFAULT '',
    cancel_forced    boolean NOT NULL DEFAULT false,
    created_at       timestamptz NOT NULL DEFAULT clock_timestamp(), -- taken under the stack's lock, so it orders a stack's runs
    apply_started_at timestamptz,
    finished_at      timestamptz,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks,
    FOREIGN KEY (tenant_id, parent_id) REFERENCES runs,
    CONSTRAINT run_is_finished_when_done CHECK (
        (finished_at IS NULL) = (status IN ('queued', 'planning', 'awaiting_approval', 'applying', 'waiting'))),
    CONSTRAINT plan_starts_once CHECK (
        apply_started_at IS NULL OR status NOT IN ('queued', 'planning', 'awaiting_approval')),
    CONSTRAINT apply_was_approved CHECK (apply_started_at IS NULL OR NOT needs_approval OR approved_by <> '')
);
CREATE UNIQUE INDEX one_active_run_per_stack ON runs (tenant_id, stack_id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_stack ON runs (tenant_id, stack_id, id);
CREATE INDEX runs_in_line ON runs (tenant_id, (action = 'drift'), id) WHERE status = 'queued';

CREATE TABLE idempotency_keys (
    tenant_id   text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    run_id      text COLLATE "C" NOT NULL,
    fingerprint bytea NOT NULL, -- sealed, because a weak secret can be guessed from its hash
    PRIMARY KEY (tenant_id, key),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

CREATE TABLE plans (
    tenant_id      text COLLATE "C" NOT NULL,
    run_id         text COLLATE "C" NOT NULL,
    engine_version text NOT NULL,
    review         bytea NOT NULL, -- sealed: the plan as people see it
    variables      bytea NOT NULL, -- sealed: the inputs and workspace variables it was made with
    secrets        bytea NOT NULL, -- sealed: what to mask in its log, and in later runs
    folder         bytea, -- sealed tar with the plan file, while the run is between workers
    PRIMARY KEY (tenant_id, run_id),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

CREATE TABLE states (
    tenant_id  text COLLATE "C" NOT NULL,
    stack_id   text COLLATE "C" NOT NULL,
    number     integer NOT NULL CHECK (number > 0),
    run_id     text COLLATE "C" NOT NULL,
    serial     bigint NOT NULL,
    late       boolean NOT NULL, -- it arrived after its run had ended
    file       bytea NOT NULL, -- sealed
    outputs    bytea NOT NULL, -- sealed
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, stack_id, number),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks,
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

-- The newest good state of an apply that is under way.
CREATE TABLE checkpoints (
    tenant_id text COLLATE "C" NOT NULL,
    run_id    text COLLATE "C" NOT NULL,
    serial    bigint NOT NULL,
    file      bytea NOT NULL, -- sealed
    PRIMARY KEY (tenant_id, run_id),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

-- Which resources an apply began and finished. Unlike the log, this is never cut.
CREATE TABLE steps (
    tenant_id text COLLATE "C" NOT NULL,
    run_id    text COLLATE "C" NOT NULL,
    id        bigint GENERATED ALWAYS AS IDENTITY,
    batch     bytea NOT NULL, -- sealed
    PRIMARY KEY (tenant_id, run_id, id),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

CREATE TABLE logs (
    tenant_id text COLLATE "C" NOT NULL,
    run_id    text COLLATE "C" NOT NULL,
    last_line integer NOT NULL,
    lines     bytea NOT NULL, -- sealed
    PRIMARY KEY (tenant_id, run_id, last_line),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);
