package httpapi

import (
	"context"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/broker"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/tenant"
)

type (
	actorKey  struct{}
	clientKey struct{}
)

// clientOf returns the address that the request came from.
func clientOf(ctx context.Context) netip.Addr {
	client, _ := ctx.Value(clientKey{}).(netip.Addr)
	return client
}

// actorOf returns who made the request. Without a token that is the zero Actor, who may do nothing.
func actorOf(ctx context.Context) access.Actor {
	actor, _ := ctx.Value(actorKey{}).(access.Actor)
	return actor
}

// authenticate comes before anything reads a body.
func (s *Server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		r = r.WithContext(context.WithValue(r.Context(), clientKey{}, s.Proxies.Client(r)))
		if needsNoToken(r) {
			next.ServeHTTP(w, r)
			return
		}
		actor, err := s.signIn(r)
		switch user := r.Header.Get("On-Behalf-Of"); {
		case err != nil, user == "":
		case strings.HasPrefix(user, "user:"):
			err = fault.New(fault.Invalid, `On-Behalf-Of takes the name alone, without "user:".`)
		default:
			actor, err = actor.For(user)
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		edge.Note(r.Context(), "tenant", actor.TenantID)
		edge.Note(r.Context(), "actor", actor.Name)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), actorKey{}, actor)))
	})
}

func needsNoToken(r *http.Request) bool {
	path := r.URL.Path
	isAPI := strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, broker.PathPrefix)
	return !isAPI || path == "/v1/logins" || strings.HasPrefix(path, issuer.PathPrefix) || isPush(r)
}

// isPush reports whether a request is for a source's hook, which has a secret of its own.
func isPush(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/v1/hooks/") }

// signIn authenticates within the rate limits. An address that has failed too often gets no more guesses.
// But many clients may share it, so tokens that are no guess are still tried:
// those that Stackyard issues, those that a provider signs, and those that have worked of late.
func (s *Server) signIn(r *http.Request) (access.Actor, error) {
	token := tokenOf(r)
	id := sha256.Sum256([]byte(token))
	wait, hasWorked := s.requests.Peek(id)
	if wait > 0 {
		return access.Actor{}, edge.TooFast(wait, "requests with this token")
	}
	from := networkOf(clientOf(r.Context()))
	authenticate := s.Tenants.Authenticate
	if wait, _ := s.failures.Peek(from); wait > 0 && !hasWorked && !tenant.IsIssued(token) {
		if !tenant.IsOIDCToken(token) {
			return access.Actor{}, edge.TooFast(wait, "failed sign-ins from this address")
		}
		authenticate = s.Tenants.AuthenticateUser // which does not try it as the operator's
	}
	actor, err := authenticate(r.Context(), token, r.Header.Get("Stackyard-Tenant"))
	if err == nil {
		if wait := s.requests.Take(id); wait > 0 {
			err = edge.TooFast(wait, "requests with this token")
		}
	} else if fault.Is(err, fault.Unauthenticated) && token != "" {
		if wait := s.failures.Take(from); wait > 0 {
			err = edge.TooFast(wait, "failed sign-ins from this address")
		}
	}
	return actor, err
}

// networkOf returns a client's address, or for IPv6 its /64, since one client has all of that.
func networkOf(client netip.Addr) netip.Prefix {
	network, _ := client.Prefix(min(client.BitLen(), 64))
	return network
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
