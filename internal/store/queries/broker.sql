-- name: CreateBrokerInstance :exec
INSERT INTO broker_instances (tenant_id, id, stack_id) VALUES (@tenant_id, @id, @stack_id);

-- name: GetBrokerInstance :one
SELECT stack_id FROM broker_instances WHERE tenant_id = @tenant_id AND id = @id;

-- name: CreateBrokerBinding :execrows
INSERT INTO broker_bindings (tenant_id, instance_id, id) VALUES (@tenant_id, @instance_id, @id) ON CONFLICT DO NOTHING;

-- name: HasBrokerBinding :one
SELECT EXISTS (SELECT FROM broker_bindings WHERE tenant_id = @tenant_id AND instance_id = @instance_id AND id = @id);

-- name: DeleteBrokerBinding :execrows
DELETE FROM broker_bindings WHERE tenant_id = @tenant_id AND instance_id = @instance_id AND id = @id;
