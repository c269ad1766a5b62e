// Package store is the way to Postgres: the pool, transactions, migrations and job insertion.
// The queries themselves are in queries/, from which sqlc generates package db.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Store runs each query on its own. Use InTx for several that belong together.
type Store struct {
	*db.Queries
	Pool *pgxpool.Pool

	// Vital has connections of its own, for the quick queries by which workers keep their leases.
	Vital     *db.Queries
	vitalPool *pgxpool.Pool

	jobs     *river.Client[pgx.Tx]
	watchers watchers
	links    links
	shares   *budget.Budget // of the pool, among tenants' transactions
}

// Open connects to Postgres. The pool has conns connections unless the URL sets pool_max_conns.
func Open(ctx context.Context, url, processName string, conns int32, log *slog.Logger) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's message can quote the URL, password and all.
		return nil, errors.New("the database URL is not valid: write it as postgres://user:password@host/database")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = conns
	}
	config.ConnConfig.RuntimeParams["application_name"] = processName

	// A third of the pool is always left to the other tenants, and to the service itself.
	s := &Store{shares: budget.New(int64(config.MaxConns), max(1, int64(config.MaxConns)*2/3), 0)}
	s.links.attach(config)
	if err := s.open(ctx, config, log); err != nil {
		s.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, config *pgxpool.Config, log *slog.Logger) (err error) {
	s.Pool, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	s.Queries = db.New(planner{s.Pool})

	vital := config.Copy()
	vital.MinConns = 0
	vital.MinIdleConns = 0
	vital.MaxConns = 2
	s.vitalPool, err = pgxpool.NewWithConfig(ctx, vital)
	if err != nil {
		return err
	}
	s.Vital = db.New(planner{s.vitalPool})

	s.jobs, err = river.NewClient(riverpgxv5.New(s.Pool), &river.Config{FetchCooldown: FetchCooldown, Logger: log})
	if err != nil {
		return err
	}
	err = s.Pool.Ping(ctx)
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		s.links.hasNoWriter.Store(true)
		return s.Pool.Ping(ctx)
	}
	return err
}

// Close waits for the connections in use, and closes all.
func (s *Store) Close() {
	for _, pool := range []*pgxpool.Pool{s.Pool, s.vitalPool} {
		if pool != nil {
			pool.Close()
		}
	}
}

// Connections returns the size of the pool.
func (s *Store) Connections() int64 { return int64(s.Pool.Config().MaxConns) }

// A Tx is an open transaction.
type Tx struct {
	*db.Queries

	tx   pgx.Tx
	jobs *river.Client[pgx.Tx]
}

// InTx runs do in a transaction, which commits if do returns nil.
// Within do, use tx alone: waiting for a second connection can deadlock the pool.
func (s *Store) InTx(ctx context.Context, do func(tx *Tx) error) error {
	// What is read after a lock must be current, whatever the database's default. A process that freezes must not keep its locks.
	options := pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'"}
	err := pgx.BeginTxFunc(ctx, s.Pool, options, func(tx pgx.Tx) error {
		return do(&Tx{Queries: db.New(planner{tx}), tx: tx, jobs: s.jobs})
	})
	failure, isFromPostgres := errors.AsType[*pgconn.PgError](err)
	if isFromPostgres && failure.Code == pgerrcode.ReadOnlySQLTransaction && !s.links.hasNoWriter.Load() {
		s.Pool.Reset() // a proxy may hide from links that the server has changed
		s.vitalPool.Reset()
	}
	return err
}

// InTxFor is InTx for what a tenant asks. A transaction may wait long for a lock, so a tenant's have only a share of the pool.
func (s *Store) InTxFor(ctx context.Context, tenantID string, do func(tx *Tx) error) error {
	share := s.shares.For(tenantID)
	defer share.Release()
	if err := share.Need(ctx, 1); err != nil {
		return err
	}
	return s.InTx(ctx, do)
}

// IsMissing reports whether a query for one row found none. Text that Postgres cannot hold, such as a NUL, names no row either.
func IsMissing(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return errors.Is(err, pgx.ErrNoRows) || ok && e.Code == pgerrcode.CharacterNotInRepertoire
}

// Violates reports whether err is a violation of the named constraint or unique index.
func Violates(err error, constraint string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.ConstraintName == constraint
}

// IsOutage reports whether err came from the database being out of reach, so that trying again may help.
func IsOutage(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgerrcode.IsConnectionException(e.Code) || pgerrcode.IsOperatorIntervention(e.Code) ||
			pgerrcode.IsInsufficientResources(e.Code) || pgerrcode.IsTransactionRollback(e.Code) ||
			e.Code == pgerrcode.IdleInTransactionSessionTimeout || e.Code == pgerrcode.ReadOnlySQLTransaction
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || pgconn.SafeToRetry(err) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
}
