package store

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// links are the pools' connections to Postgres, as the network has them. The listener judges whether Postgres answers,
// and links act on that: neither TCP nor pgx notices a server that has fallen silent or become a standby.
type links struct {
	dial pgconn.DialFunc

	isSilent    atomic.Bool // no server answers
	hasNoWriter atomic.Bool // those that do are read-only, and that is better than none
	metReadOnly atomic.Bool // since the listener last looked

	mu   sync.Mutex
	open map[*link]bool
}

type link struct {
	net.Conn

	owner *links
}

func (l *link) Close() error {
	l.owner.mu.Lock()
	delete(l.owner.open, l)
	l.owner.mu.Unlock()
	return l.Conn.Close()
}

var errSilent = errors.New("the database has stopped answering")

// attach makes a pool connect through the links.
func (l *links) attach(config *pgxpool.Config) {
	const connectTimeout = 5 * time.Second // for each of the URL's hosts
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	l.dial = conn.DialFunc
	l.open = map[*link]bool{}
	conn.DialFunc = l.connect
	if conn.ValidateConnect == nil { // unless the URL has target_session_attrs
		conn.ValidateConnect = func(_ context.Context, conn *pgconn.PgConn) error { return l.check(conn) }
	}
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) { return l.check(conn.PgConn()) == nil, nil }
}

func (l *links) connect(ctx context.Context, network, address string) (net.Conn, error) {
	if l.isSilent.Load() {
		return nil, errSilent
	}
	conn, err := l.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	opened := &link{Conn: conn, owner: l}
	l.open[opened] = true
	if l.isSilent.Load() { // it has been judged so meanwhile
		conn.Close()
	}
	return opened, nil
}

// check refuses a read-only connection, as long as there may be a better one.
func (l *links) check(conn *pgconn.PgConn) error {
	if l.hasNoWriter.Load() || !isReadOnly(conn) {
		return nil
	}
	l.metReadOnly.Store(true)
	return pgconn.ErrReadOnlyConnection
}

// isReadOnly asks nothing: Postgres reports these two whenever they change.
func isReadOnly(conn *pgconn.PgConn) bool {
	return conn.ParameterStatus("in_hot_standby") == "on" || conn.ParameterStatus("default_transaction_read_only") == "on"
}

// cut fails every query that waits for an answer, and until the listener has one, every new one at once.
func (l *links) cut() {
	l.isSilent.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for opened := range l.open {
		opened.Conn.Close()
	}
}
