CREATE TABLE items (
    tenant_id        text COLLATE "C" NOT NULL REFERENCES tenants,
    name             text COLLATE "C" NOT NULL,
    latest_version   text COLLATE "C" NOT NULL DEFAULT '', -- empty while no version is offered
    workspace_ids    text[] NOT NULL, -- where it may be ordered; empty for everywhere
    default_lifetime interval NOT NULL DEFAULT '0', -- of its stacks; 0 for none, like the next
    max_lifetime     interval NOT NULL DEFAULT '0',
    origin           bytea, -- sealed: the git repository that it was last published from, with its credentials
    created_at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, name)
);

CREATE TYPE version_status AS ENUM ('preparing', 'ready', 'failed');
CREATE TYPE version_availability AS ENUM ('available', 'deprecated', 'retired');

CREATE TABLE versions (
    tenant_id    text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    item         text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    status       version_status NOT NULL DEFAULT 'preparing',
    error        text NOT NULL DEFAULT '',
    engine       text NOT NULL, -- empty until a worker chooses, if the publisher did not
    title        text NOT NULL,
    category     text NOT NULL,
    subdir       text NOT NULL,
    digest       text NOT NULL,
    schema       json NOT NULL, -- not jsonb, which refuses \u0000
    git_url      text NOT NULL, -- empty for an archive, like the next
    git_commit   text NOT NULL,
    readme       text NOT NULL,
    availability version_availability NOT NULL DEFAULT 'available',
    notice       text NOT NULL DEFAULT '',
    unmarked     text[] NOT NULL DEFAULT '{}', -- outputs that plans found to hold secrets, and that runs mark sensitive
    worker_id    text COLLATE "C", -- who is preparing it
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, id),
    UNIQUE (tenant_id, item, name),
    FOREIGN KEY (tenant_id, item) REFERENCES items,
    CHECK (status <> 'ready' OR engine <> '')
);
CREATE INDEX versions_preparing ON versions (worker_id) WHERE status = 'preparing';

CREATE TABLE version_files (
    tenant_id  text COLLATE "C" NOT NULL,
    version_id text COLLATE "C" NOT NULL,
    files      bytea NOT NULL, -- sealed tar; once ready, with child modules and the lock file
    PRIMARY KEY (tenant_id, version_id),
    FOREIGN KEY (tenant_id, version_id) REFERENCES versions ON DELETE CASCADE
);
