package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/internal/store/db"
)

// A planner has Postgres keep the plan of each query, but for some. A kept plan
// cannot drop a filter that was left empty, and would scan instead of using an index.
type planner struct{ db.DBTX }

func (p planner) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.DBTX.Query(ctx, sql, withMode(sql, args)...)
}

func (p planner) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.DBTX.QueryRow(ctx, sql, withMode(sql, args)...)
}

// plannedAfresh names the queries with a filter that may be left empty, and those whose best plan depends on their arguments.
var plannedAfresh = map[string]bool{
	"CountDependents":        true,
	"SearchRuns":             true,
	"ListOwnedStacks":        true,
	"ListRecentPolicyInputs": true,
	"FindContacts":           true,
	"ListApprovers":          true,
	"NoteChangedValues":      true,
	"IsKnownSubject":         true,
	"ListDependents":         true,
	"CountLiveStacks":        true,
	"FindRivalClaims":        true,
	"FindRivalResources":     true,
	"FindRunByDigest":        true,
	"HighestSerial":          true,
	"HoldOffReceiver":        true,
	"IsOvertaken":            true,
	"LastPlannedRun":         true,
	"ListAudit":              true,
	"ListCategories":         true,
	"ListComponents":         true,
	"ListDeliveries":         true,
	"ListDispatchesWithNews": true,
	"ListGrants":             true,
	"ListItems":              true,
	"ListResources":          true,
	"ListRollouts":           true,
	"ListRuns":               true,
	"ListStacks":             true,
	"ListStates":             true,
	"ListWorkers":            true,
	"ListWorkspaces":         true,
	"NextRun":                true,
	"PruneLogs":              true,
	"PruneRuns":              true,
	"PrunePlans":             true,
	"RunsFreedByLimit":       true,
	"TakeDeliveries":         true,
}

// withMode takes a query as sqlc writes it, which begins with "-- name: NAME :KIND".
func withMode(sql string, args []any) []any {
	name, _, _ := strings.Cut(strings.TrimPrefix(sql, "-- name: "), " ")
	if !plannedAfresh[name] {
		return args
	}
	return append([]any{pgx.QueryExecModeCacheDescribe}, args...)
}
