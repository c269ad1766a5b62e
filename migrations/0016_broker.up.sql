-- The stack of each of a platform's service instances. No label or reference holds this, since a user could set those.
CREATE TABLE broker_instances (
    tenant_id text COLLATE "C" NOT NULL,
    id        text COLLATE "C" NOT NULL,
    stack_id  text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, stack_id) REFERENCES stacks
);

CREATE INDEX broker_instances_by_stack ON broker_instances (stack_id, tenant_id);

CREATE TABLE broker_bindings (
    tenant_id   text COLLATE "C" NOT NULL,
    instance_id text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, instance_id, id),
    FOREIGN KEY (tenant_id, instance_id) REFERENCES broker_instances
);
