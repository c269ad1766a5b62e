package store

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pingEvery = time.Second

	// silenceLimit is how long Postgres may take over a ping before it counts as out of reach.
	silenceLimit = 8 * time.Second
)

// Listen passes announcements to this process's watchers until ctx ends. On the same connection it keeps watch over Postgres itself.
func (s *Store) Listen(ctx context.Context) {
	lastAnswer := time.Now()
	for ctx.Err() == nil {
		err := s.listenOnce(ctx, func() {
			lastAnswer = time.Now()
			s.links.isSilent.Store(false)
		})
		// Watchers poll meanwhile, and report an outage themselves.
		switch {
		case !isTimeout(err): // a refusal is an answer too, and needs no help to be quick
			lastAnswer = time.Now()
			s.links.isSilent.Store(false)
		case time.Since(lastAnswer) >= silenceLimit:
			s.links.cut()
		}
		s.links.hasNoWriter.Store(errors.Is(err, pgconn.ErrReadOnlyConnection))
		select {
		case <-ctx.Done():
		case <-time.After(pingEvery / 2):
		}
	}
}

func isTimeout(err error) bool {
	network, isNetwork := errors.AsType[net.Error](err)
	return errors.Is(err, context.DeadlineExceeded) || isNetwork && network.Timeout()
}

func (s *Store) listenOnce(ctx context.Context, answered func()) error {
	config := s.Pool.Config().ConnConfig
	config.DialFunc = s.links.dial
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.PgConn().Conn().Close() // and not conn, which would wait to say goodbye
	s.links.hasNoWriter.Store(false)
	s.links.metReadOnly.Store(false)
	for query := "LISTEN " + watchChannel; ; query = "-- ping" {
		if err := execWithin(ctx, conn, query, silenceLimit); err != nil {
			return err
		}
		answered()
		if isReadOnly(conn.PgConn()) || s.links.metReadOnly.Load() {
			return nil // the next connection shows whether any server takes writes
		}
		if err := s.passOn(ctx, conn); err != nil {
			return err
		}
	}
}

func execWithin(ctx context.Context, conn *pgx.Conn, query string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := conn.Exec(ctx, query)
	return err
}

// passOn passes announcements on until the next ping is due.
func (s *Store) passOn(ctx context.Context, conn *pgx.Conn) error {
	turn, cancel := context.WithTimeout(ctx, pingEvery)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(turn)
		if notification != nil {
			s.watchers.signal(notification.Payload)
		}
		if turn.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}
