-- The address in the issuer of every run's token. Servers write it, since workers have none.
CREATE TABLE public_url (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    url      text NOT NULL,
    is_given boolean NOT NULL -- by --public-url, so that no server's default replaces it
);

-- A tenant's next key is published before it signs, and a retired one until its last token has expired.
CREATE TYPE signing_key_stage AS ENUM ('next', 'current', 'retired');

CREATE TABLE signing_keys (
    tenant_id    text COLLATE "C" NOT NULL REFERENCES tenants,
    id           text COLLATE "C" NOT NULL,
    stage        signing_key_stage NOT NULL,
    public_key   json NOT NULL, -- a JSON Web Key
    private_key  bytea NOT NULL, -- sealed
    needed_until timestamptz NOT NULL DEFAULT now(), -- when the last token that it has signed expires
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (tenant_id, id)
);
CREATE UNIQUE INDEX one_signing_key_per_stage ON signing_keys (stage, tenant_id) WHERE stage <> 'retired';

-- The workspace has had dynamic credentials, so a cloud may trust its name.
ALTER TABLE workspaces ADD COLUMN was_trusted boolean NOT NULL DEFAULT false;

-- The deleted workspaces that had this one's name, and that a cloud may have trusted.
ALTER TABLE workspaces ADD COLUMN former_ids text[] NOT NULL DEFAULT '{}';
