// Package outbox tells other systems of a tenant's events, at least once each, and apart from the runs that they are about.
//
// It follows the feed, so a transaction that records an event does nothing more. A Channel turns each event into messages
// for its receivers, which are stored as deliveries together with the feed's new position, and then tried until they arrive.
package outbox

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Kind names a Channel.
type Kind = db.ReceiverKind

// The kinds.
const (
	Webhook    = db.ReceiverKindWebhook
	Mail       = db.ReceiverKindMail
	ServiceNow = db.ReceiverKindServicenow
)

// A Channel is one way to tell a receiver.
type Channel interface {
	// Compose returns what to tell a receiver of an event, which may be nothing.
	Compose(ctx context.Context, to Receiver, e event.Event) ([]Message, error)
	// Send makes one try. Its error is shown to the tenant's admins, and may be a *Refusal.
	Send(ctx context.Context, to Receiver, p Parcel) error
}

// A Message is what one delivery carries.
type Message struct {
	Lane string // messages of one lane arrive in order; empty for none
	Body []byte
}

// A Parcel is a message on one of its tries.
type Parcel struct {
	Message
	ID        string // the same at each try
	Repeated  bool   // an earlier try may have arrived
	Overtaken bool   // it is being delivered again, after a later one of its lane
}

// A Refusal is a receiver's answer that says more than that it failed.
type Refusal struct {
	Why        string
	Status     int           // of HTTP
	RetryAfter time.Duration // nothing is sent to the receiver for this long
	Tries      int32         // if set, it is not worth more than this many
	Gone       bool          // the receiver wants nothing more
}

func (r *Refusal) Error() string { return r.Why }

// Refuse returns the Refusal for an answer that is no success.
func Refuse(response *http.Response) *Refusal {
	r := &Refusal{Status: response.StatusCode, Why: fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		r.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		r.RetryAfter = time.Until(at)
	}
	r.RetryAfter = min(max(r.RetryAfter, 0), 24*time.Hour)
	return r
}

// Config says how deliveries are tried.
type Config struct {
	Timeout time.Duration // of one try
	Backoff time.Duration // before the second try; each later wait is three times the last, up to an hour
	Guard   egress.Guard
}

// A Service keeps receivers and their deliveries.
type Service struct {
	db       *store.Store
	keys     *seal.Keys
	config   Config
	channels map[Kind]Channel

	// Client is for channels to call receivers with. It follows no redirect, which could take credentials elsewhere.
	Client *http.Client
}

// NewService returns a Service with no channel.
func NewService(db *store.Store, keys *seal.Keys, config Config) *Service {
	client := config.Guard.Client(config.Timeout, 16<<20)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Service{db: db, keys: keys, config: config, channels: map[Kind]Channel{}, Client: client}
}

// Use adds a channel. All are added before Run.
func (s *Service) Use(kind Kind, c Channel) { s.channels[kind] = c }
