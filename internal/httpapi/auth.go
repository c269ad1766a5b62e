package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/stackyard/stackyard/internal/tenant"
)

type actorKey struct{}

// actorOf returns who made the request. Without a token that is the zero Actor, who may do nothing.
func actorOf(ctx context.Context) tenant.Actor {
	actor, _ := ctx.Value(actorKey{}).(tenant.Actor)
	return actor
}

// authenticate comes before anything reads a body.
func (s *Server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !strings.HasPrefix(r.URL.Path, "/v1/") {
			next.ServeHTTP(w, r)
			return
		}
		actor, err := s.Tenants.Authenticate(r.Context(), tokenOf(r))
		if err != nil {
			s.fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), actorKey{}, actor)))
	})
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
