package httpapi

import (
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/stackyard/stackyard/internal/fault"
)

// A throttle keeps a token bucket for each key, in this process.
type throttle[Key comparable] struct {
	rate  rate.Limit // 0 for no limit
	burst int

	mu      sync.Mutex
	buckets map[Key]*bucket
	sweptAt time.Time
}

type bucket struct {
	*rate.Limiter

	usedAt time.Time
}

// forgetAfter is longer than any bucket takes to fill.
const forgetAfter = 10 * time.Minute

// take uses up one of key's requests if there is one, and otherwise says how long that will take.
func (t *throttle[Key]) take(key Key) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.buckets == nil {
		t.buckets = map[Key]*bucket{}
	}
	if now.Sub(t.sweptAt) > time.Minute {
		t.sweptAt = now
		maps.DeleteFunc(t.buckets, func(_ Key, b *bucket) bool { return now.Sub(b.usedAt) > forgetAfter })
	}
	b := t.buckets[key]
	if b == nil {
		b = &bucket{Limiter: rate.NewLimiter(t.rate, t.burst)}
		t.buckets[key] = b
	}
	if b.usedAt = now; t.rate == 0 || b.AllowN(now, 1) {
		return 0
	}
	return t.wait(b)
}

// peek is take without using anything up. It also reports whether key has been seen of late.
func (t *throttle[Key]) peek(key Key) (wait time.Duration, seen bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.buckets[key]
	if b == nil || t.rate == 0 || b.Tokens() >= 1 {
		return 0, b != nil
	}
	return t.wait(b), true
}

func (t *throttle[Key]) wait(b *bucket) time.Duration {
	return max(1, time.Duration(math.Ceil((1-b.Tokens())/float64(t.rate)))) * time.Second
}

func errTooFast(wait time.Duration, what string) error {
	f := fault.New(fault.TooFast, "Too many %s. Try again in %s.", what, wait)
	f.RetryAfter = wait
	return f
}
