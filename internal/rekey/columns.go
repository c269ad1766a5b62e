package rekey

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
)

// A column holds sealed values, each bound to its row's primary key.
type column struct {
	table, name string
	key         []string
	serial      bool // the key's last part is made by Postgres, and so is no part of the place
}

var (
	byID  = []string{"tenant_id", "id"}
	byRun = []string{"tenant_id", "run_id"}

	columns = []column{
		{table: "workspaces", name: "settings", key: byID},
		{table: "variable_sets", name: "settings", key: []string{"tenant_id", "name"}},
		{table: "identity_providers", name: "secret", key: []string{"tenant_id"}},
		{table: "items", name: "origin", key: []string{"tenant_id", "name"}},
		{table: "sources", name: "secrets", key: []string{"tenant_id", "name"}},
		{table: "signing_keys", name: "private_key", key: byID},
		{table: "kept_files", name: "files", key: []string{"tenant_id", "stack_id"}},
		{table: "version_files", name: "files", key: []string{"tenant_id", "version_id"}},
		{table: "receivers", name: "settings", key: byID},
		{table: "deliveries", name: "body", key: byID},
		{table: "stacks", name: "inputs", key: byID},
		{table: "stacks", name: "outputs", key: byID},
		{table: "stacks", name: "dependencies", key: byID},
		{table: "debug_logs", name: "text", key: []string{"tenant_id", "run_id", "fence"}},
		{table: "runs", name: "inputs", key: byID},
		{table: "runs", name: "options", key: byID},
		{table: "runs", name: "leftovers", key: byID},
		{table: "idempotency_keys", name: "fingerprint", key: []string{"tenant_id", "key"}},
		{table: "plans", name: "review", key: byRun},
		{table: "plans", name: "variables", key: byRun},
		{table: "plans", name: "secrets", key: byRun},
		{table: "plans", name: "effects", key: byRun},
		{table: "plans", name: "folder", key: byRun},
		{table: "plans", name: "policy_input", key: byRun},
		{table: "rollouts", name: "change", key: byID},
		{table: "checkpoints", name: "file", key: byRun},
		{table: "states", name: "file", key: []string{"tenant_id", "stack_id", "number"}},
		{table: "states", name: "outputs", key: []string{"tenant_id", "stack_id", "number"}},
		{table: "steps", name: "batch", key: []string{"tenant_id", "run_id", "id"}, serial: true},
		{table: "logs", name: "lines", key: []string{"tenant_id", "run_id", "last_line"}},
	}
)

// rotate walks the table by its key, and returns how many values it found under another key.
func (c column) rotate(ctx context.Context, db *store.Store, keys *seal.Keys) (int, error) {
	found, header := 0, keys.Header()
	for after := []string(nil); ; {
		where, args := "true", []any{header}
		if after != nil {
			where, args = c.compare(">", after, args)
		}
		rows, _ := db.Pool.Query(ctx, fmt.Sprintf(`SELECT ARRAY[%s::text] FROM %s WHERE substr(%s, 1, %d) <> $1 AND %s ORDER BY %s LIMIT 200`,
			strings.Join(c.key, "::text, "), c.table, c.name, len(header), where, strings.Join(c.key, ", ")), args...)
		batch, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
		if err != nil || len(batch) == 0 {
			return found, err
		}
		for _, after = range batch {
			if err := c.reseal(ctx, db, keys, after); err != nil {
				return found, err
			}
			found++
		}
	}
}

// reseal holds no lock while it works, and leaves alone a value that has changed meanwhile.
func (c column) reseal(ctx context.Context, db *store.Store, keys *seal.Keys, key []string) error {
	where, args := c.compare("=", key, nil)
	var old []byte
	err := db.Pool.QueryRow(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", c.name, c.table, where), args...).Scan(&old)
	if store.IsMissing(err) || err == nil && old == nil {
		return nil
	}
	if err != nil {
		return err
	}
	place := seal.At(c.table+"."+c.name, key...)
	if c.serial {
		place = seal.At(c.table+"."+c.name, key[:len(key)-1]...)
	}
	plain, err := keys.Open(place, old)
	if err != nil {
		return err
	}
	where, args = c.compare("=", key, []any{keys.Seal(place, plain), old})
	_, err = db.Pool.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s = $1 WHERE %[2]s = $2 AND %s", c.table, c.name, where), args...)
	return err
}

// compare returns a comparison of the row's key with this one, whose parts it adds to args.
func (c column) compare(operator string, key []string, args []any) (string, []any) {
	var parameters []string
	for _, part := range key {
		args = append(args, part)
		parameters = append(parameters, fmt.Sprintf("$%d", len(args)))
	}
	return fmt.Sprintf("(%s) %s (%s)", strings.Join(c.key, ", "), operator, strings.Join(parameters, ", ")), args
}
