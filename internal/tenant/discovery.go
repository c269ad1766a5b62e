package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
)

const (
	// keysTerm is how long an issuer's keys are believed, and so how long one that it has withdrawn still works.
	keysTerm = time.Minute

	// outageTerm is how long they are believed while the issuer is out of reach.
	outageTerm = time.Hour
)

// An issuer is what a provider publishes of itself. It never changes: a newer one takes its place.
type issuer struct {
	*oidc.Provider

	url      string
	keys     jose.JSONWebKeySet
	readAt   time.Time
	metadata struct {
		KeysURL     string   `json:"jwks_uri"`
		Scopes      []string `json:"scopes_supported"`
		NamesItself bool     `json:"authorization_response_iss_parameter_supported"` // in each answer, as RFC 9207 has it
	}
}

// issuers keeps each issuer's discovery document and keys. go-oidc's own key set never forgets a key.
type issuers struct {
	client *http.Client
	byURL  sync.Map // of *issuerEntry
}

type issuerEntry struct {
	latest  atomic.Pointer[issuer]
	reading singleflight.Group
	tries   *rate.Limiter // since anyone can send a token that names an unknown key
}

func (all *issuers) entry(url string) *issuerEntry {
	entry, _ := all.byURL.LoadOrStore(url, &issuerEntry{tries: rate.NewLimiter(rate.Every(5*time.Second), 10)})
	return entry.(*issuerEntry)
}

// get reads the issuer again if what is known of it is old, or lacks the named key. The key's id may be empty.
func (all *issuers) get(ctx context.Context, url, keyID string) (*issuer, error) {
	entry := all.entry(url)
	known := entry.latest.Load()
	isFresh := known != nil && time.Since(known.readAt) < keysTerm
	hasKey := known != nil && (keyID == "" || len(known.keys.Key(keyID)) > 0)
	if isFresh && hasKey {
		return known, nil
	}
	err := errUnread
	if entry.tries.Allow() {
		_, err, _ = entry.reading.Do("", func() (any, error) { return nil, all.refresh(context.WithoutCancel(ctx), url) })
	} else if isFresh {
		return known, nil
	}
	if err == nil || hasKey && time.Since(known.readAt) < outageTerm {
		return entry.latest.Load(), nil
	}
	return nil, fault.New(fault.Unavailable, "The tenant's OIDC provider is out of reach: %v. Try again shortly.", err)
}

var errUnread = errors.New("its /.well-known/openid-configuration or its keys cannot be read; check the URL, the certificate and the network")

// refresh words its own errors: the library's quote the answer, which would let a tenant read private servers.
func (all *issuers) refresh(ctx context.Context, url string) error {
	found, err := all.read(ctx, url)
	_, isMismatch := errors.AsType[*oidc.IssuerMismatchError](err)
	switch {
	case errors.Is(err, egress.ErrRefused):
		return egress.ErrRefused
	case isMismatch:
		return errors.New("its discovery document names another issuer; the two must be the same to the letter")
	case err != nil:
		return errUnread
	}
	all.entry(url).latest.Store(found)
	return nil
}

func (all *issuers) read(ctx context.Context, url string) (*issuer, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, all.client), url)
	if err != nil {
		return nil, err
	}
	found := &issuer{Provider: provider, url: url, readAt: time.Now()}
	if err := provider.Claims(&found.metadata); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, found.metadata.KeysURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := all.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errUnread
	}
	var published struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&published); err != nil {
		return nil, err
	}
	for _, text := range published.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" { // a set may have keys of kinds that are of no use here
			found.keys.Keys = append(found.keys.Keys, key)
		}
	}
	return found, nil
}
