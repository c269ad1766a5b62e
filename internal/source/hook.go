package source

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

// A Push is what a git host sends to a source's hook.
type Push struct {
	TenantID, Source string

	Signature string // of the body, as sha256=HEX
	Secret    string // in its place, from a host that does not sign
	Body      []byte
}

// HookPath returns where a source's hook is, below the server's URL.
func HookPath(tenantID, source string) string { return "/v1/hooks/" + tenantID + "/" + source }

// Verify returns the source whose hook secret a push was sent with. Its refusal does not tell whether there is such a source.
func (s *Service) Verify(ctx context.Context, push Push) (Source, error) {
	refusal := fault.New(fault.Unauthenticated, "There is no hook here with that secret. Check the URL, and give the git host the source's hook_secret.")
	row, err := s.db.GetSource(ctx, push.TenantID, push.Source)
	if store.IsMissing(err) {
		return Source{}, refusal
	}
	if err != nil {
		return Source{}, fmt.Errorf("read the source: %w", err)
	}
	source, err := s.open(row)
	if err != nil {
		return Source{}, err
	}
	if !push.isFromHolderOf(source.Secrets.HookSecret) {
		return Source{}, refusal
	}
	return source, nil
}

func (p Push) isFromHolderOf(secret string) bool {
	if secret == "" {
		return false
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(p.Body)
	signature, _ := hex.DecodeString(strings.TrimPrefix(p.Signature, "sha256=")) // anything else matches nothing
	return hmac.Equal(signature, mac.Sum(nil)) || hmac.Equal([]byte(p.Secret), []byte(secret))
}

// BasicPassword returns the password in an Authorization header, or "".
func BasicPassword(authorization string) string {
	request := http.Request{Header: http.Header{"Authorization": {authorization}}}
	_, password, _ := request.BasicAuth()
	return password
}
