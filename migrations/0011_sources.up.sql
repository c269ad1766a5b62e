CREATE TABLE sources (
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    name       text COLLATE "C" NOT NULL,
    url_prefix text NOT NULL,
    secrets    bytea NOT NULL, -- sealed
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, name)
);

ALTER TABLE versions ADD COLUMN warnings text[] NOT NULL DEFAULT '{}';

ALTER TABLE items
    ADD COLUMN discover_interval interval NOT NULL DEFAULT '0', -- 0 for no schedule
    ADD COLUMN discover_at timestamptz, -- when its origin is next searched for new versions
    ADD COLUMN discover_error text NOT NULL DEFAULT '', -- of the last search that nobody waited for
    ADD COLUMN refused_tags text[] NOT NULL DEFAULT '{}'; -- which such a search does not try again
CREATE INDEX items_to_discover ON items (discover_at) WHERE discover_at IS NOT NULL;

-- The files that a stack's runs have made in its module's folder.
CREATE TABLE kept_files (
    tenant_id text COLLATE "C" NOT NULL,
    stack_id  text COLLATE "C" NOT NULL,
    files     bytea NOT NULL, -- sealed tar
    size      bigint NOT NULL,
    PRIMARY KEY (tenant_id, stack_id),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks ON DELETE CASCADE
);
