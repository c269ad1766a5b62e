package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/stackyard/stackyard/migrations"
)

// Migrate brings River's schema and Stackyard's up to date. Any number of processes may call it at once.
func (s *Store) Migrate(ctx context.Context) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer conn.Close(ctx) // and so release the lock

	if err := lockMigrations(ctx, conn); err != nil {
		return fmt.Errorf("wait for other migrations: %w", err)
	}
	if err := s.migrateRiver(ctx); err != nil {
		return fmt.Errorf("migrate River: %w", err)
	}
	if err := s.migrateOwn(); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// connect opens a connection outside the pool, for what lasts as long as a session.
func (s *Store) connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, s.Pool.Config().ConnConfig)
}

// lockMigrations is needed because River's migrations take no lock. It polls, because a session
// that waits in Postgres can deadlock the holder's CREATE INDEX CONCURRENTLY.
func lockMigrations(ctx context.Context, conn *pgx.Conn) error {
	for {
		var locked bool
		err := conn.QueryRow(ctx, "SELECT pg_try_advisory_lock(hashtext('stackyard'), hashtext('migrate'))").Scan(&locked)
		if locked || err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *Store) migrateRiver(ctx context.Context) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(s.Pool), nil)
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func (s *Store) migrateOwn() error {
	source, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return err
	}
	conns := stdlib.OpenDB(*s.Pool.Config().ConnConfig)
	defer conns.Close()
	driver, err := migratepgx.WithInstance(conns, &migratepgx.Config{})
	if err != nil {
		return err
	}
	migrator, err := migrate.NewWithInstance("iofs", source, "pgx", driver)
	if err != nil {
		return err
	}
	defer migrator.Close()

	err = migrator.Up()
	if failed, ok := errors.AsType[database.Error](err); ok { // its own text quotes the whole file
		version, _, _ := migrator.Version()
		return fmt.Errorf("migration %d failed: %w; see Upgrading in docs/guides/backup-and-upgrade.md", version, failed.OrigErr)
	}
	switch dirty, isDirty := errors.AsType[migrate.ErrDirty](err); {
	case isDirty:
		return fmt.Errorf("migration %d failed or was cut short: see Upgrading in docs/guides/backup-and-upgrade.md", dirty.Version)
	case errors.Is(err, migrate.ErrNoChange):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("a newer release of Stackyard has migrated this database: run that release")
	default:
		return err
	}
}
