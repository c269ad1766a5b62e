CREATE TYPE worker_status AS ENUM ('ready', 'draining', 'low_disk');

CREATE TABLE workers (
    id         text COLLATE "C" PRIMARY KEY,
    host       text NOT NULL,
    pool       text NOT NULL,
    slots      integer NOT NULL,
    status     worker_status NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at    timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

-- A worker's hold on a run. Each write of that worker checks that this row still has its fence.
CREATE TABLE leases (
    tenant_id    text COLLATE "C" NOT NULL,
    run_id       text COLLATE "C" NOT NULL,
    stack_id     text COLLATE "C" NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    worker_id    text COLLATE "C" NOT NULL,
    fence        integer NOT NULL,
    background   boolean NOT NULL, -- of a drift check
    expires_at   timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, run_id),
    UNIQUE (tenant_id, stack_id),
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs
);

-- When each tenant last had a run started. The row lock makes the concurrency limits exact.
CREATE TABLE turns (
    tenant_id text COLLATE "C" PRIMARY KEY REFERENCES tenants,
    taken_at  timestamptz NOT NULL
);

-- A pool with rows here works for these tenants alone. Any other pool works for all.
CREATE TABLE pool_tenants (
    pool      text COLLATE "C" NOT NULL,
    tenant_id text COLLATE "C" NOT NULL REFERENCES tenants,
    PRIMARY KEY (pool, tenant_id)
);

CREATE FUNCTION pool_admits(pool_name text, tenant text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(bool_or(tenant_id = tenant), true) FROM pool_tenants WHERE pool = pool_name
$$;

CREATE VIEW full_tenants AS
SELECT t.id
FROM tenants t JOIN leases l ON l.tenant_id = t.id
WHERE t.max_concurrent_runs > 0
GROUP BY t.id
HAVING count(*) >= t.max_concurrent_runs;

CREATE VIEW full_workspaces AS
SELECT w.id
FROM workspaces w JOIN leases l ON l.tenant_id = w.tenant_id AND l.workspace_id = w.id
WHERE w.max_concurrent_runs > 0
GROUP BY w.tenant_id, w.id
HAVING count(*) >= w.max_concurrent_runs;

-- The runs that lack nothing but a free worker in their pool.
CREATE VIEW startable_runs AS
SELECT r.tenant_id, r.id, r.stack_id, (r.action = 'drift')::boolean AS background, w.pool
FROM runs r JOIN workspaces w ON w.tenant_id = r.tenant_id AND w.id = r.workspace_id
WHERE r.status = 'queued'
  AND pool_admits(w.pool, w.tenant_id)
  AND (NOT w.frozen OR r.preview OR r.action = 'drift')
  AND r.stack_id NOT IN (SELECT stack_id FROM leases)
  AND r.tenant_id NOT IN (SELECT id FROM full_tenants)
  AND w.id NOT IN (SELECT id FROM full_workspaces);
