package tenant

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/testenv"
)

// A mockIssuer publishes keys that a test can change. It is called without a network.
type mockIssuer struct {
	keys   map[string]ed25519.PrivateKey
	isDown bool
	reads  int
}

const issuerURL = "https://login.example"

func newMockIssuer() (*mockIssuer, *issuers) {
	m := &mockIssuer{keys: map[string]ed25519.PrivateKey{"a": keyFrom("a")}}
	return m, &issuers{client: &http.Client{Transport: m}}
}

func keyFrom(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte(seed), ed25519.SeedSize))
}

func (m *mockIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	if m.isDown {
		return nil, syscall.ECONNREFUSED
	}
	answer := httptest.NewRecorder()
	if r.URL.Path != "/keys" {
		m.reads++
		fmt.Fprintf(answer, `{"issuer": "https://%s", "jwks_uri": "https://%[1]s/keys"}`, r.URL.Host)
		return answer.Result(), nil
	}
	keys := []any{map[string]string{"kty": "of a later standard"}}
	for id, key := range m.keys {
		keys = append(keys, jose.JSONWebKey{KeyID: id, Key: key.Public()})
	}
	err := json.NewEncoder(answer).Encode(map[string]any{"keys": keys})
	return answer.Result(), err
}

func sign(t *testing.T, keyID string, key ed25519.PrivateKey, changes map[string]any) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{KeyID: keyID, Key: key}}, nil)
	testenv.Must(t, err)
	said := map[string]any{"iss": issuerURL, "aud": "portal", "sub": "ann", "hd": "example.com", "exp": time.Now().Add(9 * time.Hour).Unix()}
	maps.Copy(said, changes)
	token, err := jwt.Signed(signer).Claims(said).Serialize()
	testenv.Must(t, err)
	return token
}

func TestRefusalSaysWhichCheckHasFailed(t *testing.T) {
	_, all := newMockIssuer()
	p := provider{db.IdentityProvider{UserClaim: "sub", GroupsClaim: "groups", RequiredClaims: []byte(`{"hd": "example.com"}`)}}
	with := func(name string, value any) string { return sign(t, "a", keyFrom("a"), map[string]any{name: value}) }
	for _, c := range []struct{ token, want string }{
		{with("aud", []string{"other", "api://stackyard"}), "user:ann"},
		{with("iss", "https://api.example"), "user:ann"},
		{with("iss", "https://elsewhere.example"), `the issuer "https://elsewhere.example"`},
		{with("aud", "wiki"), `the audience "wiki"`},
		{with("exp", 1), "has expired"},
		{with("exp", nil), "has expired"},
		{with("nbf", time.Now().Add(time.Hour).Unix()), "not valid yet"},
		{with("hd", nil), `requires in the claim "hd"`},
		{with("hd", "example.org"), `requires in the claim "hd"`},
		{with("sub", nil), `name in its claim "sub"`},
		{with("_claim_names", map[string]string{"groups": "src1"}), "over 200 groups"},
		{sign(t, "a", keyFrom("b"), nil), "signature by none of the keys"},
		{"a.b.c", "is no JWT"},
	} {
		var user access.Actor
		said, err := all.verify(t.Context(), c.token, []string{issuerURL, "https://api.example"}, []string{"portal", "api://stackyard"})
		if err == nil {
			user, err = p.user(said)
		}
		testenv.Contains(t, fmt.Sprint(user.Name, err), c.want)
		testenv.Equal(t, "a 401 for "+c.want, fault.Is(err, fault.Unauthenticated), user.Name == "")
	}
}

func TestKeysFollowTheIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock, all := newMockIssuer()
		verdict := func(key string) string {
			_, err := all.verify(t.Context(), sign(t, key, keyFrom(key), nil), []string{issuerURL}, []string{"portal"})
			if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
				return string(refusal.Code)
			}
			return fmt.Sprint(err)
		}
		testenv.Equal(t, "a published key", verdict("a"), "<nil>")
		delete(mock.keys, "a")
		time.Sleep(keysTerm)
		testenv.Equal(t, "a withdrawn key", verdict("a"), "unauthenticated")
		mock.keys["b"] = keyFrom("b")
		testenv.Equal(t, "a new key, at once", verdict("b"), "<nil>")
		for range 100 {
			verdict("c")
		}
		testenv.Equal(t, "unknown keys are looked for seldom", mock.reads < 15, true)

		mock.isDown = true
		time.Sleep(keysTerm)
		testenv.Equal(t, "in a short outage", verdict("b"), "<nil>")
		time.Sleep(outageTerm)
		testenv.Equal(t, "in a long one", verdict("b"), "unavailable")
	})
}

func TestAnswerIsBoundToItsProvider(t *testing.T) {
	const own = CallbackPath + "/ten_1"
	for _, c := range []struct {
		namesItself, hasOwnCallback bool
		answer                      Callback
		want                        bool
	}{
		{false, false, Callback{Path: CallbackPath}, true},
		{false, false, Callback{Path: CallbackPath, Issuer: "https://elsewhere.example"}, false},
		{false, false, Callback{Path: own}, false},
		{false, true, Callback{Path: own}, true},
		{false, true, Callback{Path: CallbackPath}, false},
		{false, true, Callback{Path: CallbackPath + "/ten_2"}, false},
		{true, false, Callback{Path: CallbackPath, Issuer: issuerURL}, true},
		{true, false, Callback{Path: CallbackPath}, false},
	} {
		client := codeClient{provider: provider{db.IdentityProvider{TenantID: "ten_1", OwnCallback: c.hasOwnCallback}}, issuer: &issuer{url: issuerURL}}
		client.issuer.metadata.NamesItself = c.namesItself
		testenv.Equal(t, fmt.Sprintf("%+v", c), client.isSourceOf(CodeFlow{Issuer: issuerURL}, c.answer), c.want)
	}
}
