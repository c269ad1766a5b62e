package outbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

const (
	lookEvery    = 250 * time.Millisecond
	triesAtOnce  = 4 // for each receiver, in each process
	giveUpAfter  = 72 * time.Hour
	keptAttempts = 20
)

// A courier has this process's tries. Each receiver has room for its own, so a slow one holds up no other.
type courier struct {
	*Service
	log   *slog.Logger
	ended chan struct{}
	tries sync.WaitGroup

	mu   sync.Mutex
	busy map[string]int32 // by receiver
}

// Run dispatches and delivers until ctx ends. Any number of processes may run it at once.
func (s *Service) Run(ctx context.Context, log *slog.Logger) {
	c := &courier{Service: s, log: log, ended: make(chan struct{}, 1), busy: map[string]int32{}}
	defer c.tries.Wait()
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(ctx, time.Minute)
		var mailErr error
		if s.channels[Mail] != nil {
			mailErr = s.GiveToAll(round, Mail)
		}
		more, err := s.dispatch(round, log)
		err = errors.Join(mailErr, err, c.setOut(ctx, round))
		cancel()
		pause := lookEvery
		if err != nil && ctx.Err() == nil {
			log.Warn("delivering failed", "error", err)
			pause = 2 * time.Second
		} else if more {
			pause = lookEvery / 10
		}
		select {
		case <-ctx.Done():
		case <-c.ended:
		case <-time.After(pause):
		}
	}
}

// setOut starts as many of the tries that are due as there is room for. They last until ctx ends.
func (c *courier) setOut(ctx, round context.Context) error {
	var kinds []string
	for kind := range c.channels {
		kinds = append(kinds, string(kind))
	}
	due, err := c.db.ListDueReceivers(round, kinds)
	errs := []error{err}
	for _, row := range due {
		room := triesAtOnce - c.count(row.ID, 0)
		to, err := c.open(row)
		var taken []db.Delivery
		if err == nil && room > 0 {
			taken, err = c.db.TakeDeliveries(round, 2*c.config.Timeout, row.TenantID, row.ID, room)
		}
		errs = append(errs, err)
		for _, d := range taken {
			c.count(row.ID, 1)
			c.tries.Go(func() {
				if err := c.try(ctx, to, d); err != nil {
					c.log.Warn("try not recorded, so it will be repeated", "tenant", d.TenantID, "delivery", d.ID, "error", err)
				}
				c.count(row.ID, -1)
				select {
				case c.ended <- struct{}{}:
				default:
				}
			})
		}
	}
	return errors.Join(errs...)
}

func (c *courier) count(receiverID string, more int32) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy[receiverID] += more; c.busy[receiverID] == 0 {
		delete(c.busy, receiverID)
	}
	return c.busy[receiverID]
}

// try sends a delivery that this process has taken, and records how that went.
func (s *Service) try(ctx context.Context, to Receiver, d db.Delivery) error {
	var attempts []Attempt
	p := Parcel{ID: d.ID, Message: Message{Lane: d.Lane}}
	err := json.Unmarshal(d.Attempts, &attempts)
	if p.Repeated = d.Tries > 1 || len(attempts) > 0; err == nil {
		p.Body, err = s.keys.Open(bodyAt(d.TenantID, d.ID), d.Body)
	}
	if err == nil && p.Repeated && p.Lane != "" {
		p.Overtaken, err = s.db.IsDeliveryOvertaken(ctx, d.TenantID, d.ReceiverID, d.Lane, d.EventID)
	}
	if err != nil {
		return err
	}

	sending, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	end := db.EndTryParams{TenantID: d.TenantID, ID: d.ID, Tries: d.Tries, Status: Delivered}
	refusal := &Refusal{}
	if err := s.send(sending, to, p); err != nil {
		refusal = Explain(err)
		if slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusGatewayTimeout}, refusal.Status) { // it is under load
			refusal.RetryAfter = cmp.Or(refusal.RetryAfter, s.config.Backoff)
		}
		end.Status, end.Wait = Pending, max(refusal.RetryAfter, s.backoff(d.Tries))
		if d.EventID == 0 || time.Since(d.AskedAt) > giveUpAfter || refusal.Tries > 0 && d.Tries >= refusal.Tries {
			end.Status = Failed
		}
	}
	attempts = append(attempts, Attempt{At: time.Now().UTC(), Error: fault.Sentence(refusal.Why), Status: refusal.Status})
	end.Attempts, _ = json.Marshal(attempts[max(0, len(attempts)-keptAttempts):]) // an Attempt always encodes

	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if refusal.RetryAfter > 0 || refusal.Gone {
		if err := s.db.HoldOffReceiver(recording, refusal.RetryAfter, refusal.Gone, to.TenantID, to.ID); err != nil {
			return err
		}
	}
	if _, err = s.db.EndTry(recording, end); store.IsMissing(err) { // it has been deleted, or asked for again
		err = nil
	}
	return err
}

func (s *Service) send(ctx context.Context, to Receiver, p Parcel) error {
	if len(p.Body) == 0 {
		return &Refusal{Why: "the message could not be written; the server's log says why", Tries: 1}
	}
	return s.channels[to.Kind].Send(ctx, to, p)
}

// backoff adds up to a fifth at random, so that what failed together is not tried together.
func (s *Service) backoff(tries int32) time.Duration {
	wait := time.Duration(min(float64(s.config.Backoff)*math.Pow(3, float64(tries-1)), float64(time.Hour)))
	return wait + rand.N(wait/5+1)
}

// Explain words a failed call to a receiver. It leaves out the URL, which may be secret, and whatever a private server has answered.
func Explain(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	timeout, _ := errors.AsType[net.Error](err)
	_, unnamed := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, egress.ErrRefused):
		return &Refusal{Why: egress.ErrRefused.Error()}
	case unnamed:
		return &Refusal{Why: "its host name is not known"}
	case untrusted:
		return &Refusal{Why: "its certificate is not trusted"}
	case timeout != nil && timeout.Timeout():
		return &Refusal{Why: "it did not answer in time"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Refusal{Why: "it refused the connection"}
	default:
		return &Refusal{Why: "the connection broke, or the answer was not HTTP"}
	}
}
