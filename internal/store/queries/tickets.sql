-- name: CreateTicket :exec
INSERT INTO tickets (tenant_id, sys_id, number, action, stack_id, run_id) VALUES (@tenant_id, @sys_id, @number, @action, @stack_id, @run_id);

-- name: GetTicket :one
SELECT * FROM tickets WHERE tenant_id = @tenant_id AND sys_id = @sys_id;

-- name: ListTicketsOf :many
SELECT * FROM tickets WHERE tenant_id = @tenant_id AND stack_id = @stack_id ORDER BY created_at;
