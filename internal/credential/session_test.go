package credential

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/testenv"
)

// A recorder is a run whose tokens say what they were signed for. Its proxy does not exist, so no login leaves the test.
type recorder struct {
	mu     sync.Mutex
	signed int
	files  map[string]string
	log    []string
}

func (r *recorder) run(phase Phase, env map[string]string) Run {
	r.files = map[string]string{}
	return Run{
		Identity: Identity{Workspace: "prod", Phase: phase, RunID: "run_1"},
		Limit:    6 * time.Hour,
		Env:      env,
		Guard:    egress.Guard{Proxy: egress.Proxy{URL: &url.URL{Scheme: "http", Host: "127.0.0.1:0"}}},
		Hide:     func(string) {},
		Log:      func(_, text string) { r.log = append(r.log, text) },
		Sign: func(_ context.Context, audience string, lifetime time.Duration) (string, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.signed++
			return fmt.Sprintf("%s for %s", audience, lifetime), nil
		},
		WriteFile: func(name string, content []byte) (string, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.files[name] = string(content)
			return "/run/" + name, nil
		},
	}
}

func TestAPlanGetsWhatEachProviderReads(t *testing.T) {
	var r recorder
	_, clouds := everyKind.Split(Vault)
	session, err := Open(t.Context(), clouds, r.run(Plan, map[string]string{"AWS_ACCESS_KEY_ID": "left over"}))
	testenv.Must(t, err)
	session.Close()
	testenv.Equal(t, "environment", session.Env, map[string]string{
		"AWS_ROLE_ARN":                   "arn:aws:iam::123456789012:role/plan",
		"AWS_WEB_IDENTITY_TOKEN_FILE":    "/run/aws.jwt",
		"AWS_ROLE_SESSION_NAME":          "stackyard-run_1-plan",
		"AWS_ACCESS_KEY_ID":              "",
		"ARM_USE_OIDC":                   "true",
		"ARM_OIDC_TOKEN_FILE_PATH":       "/run/azure.jwt",
		"ARM_CLIENT_ID":                  "reader",
		"ARM_TENANT_ID":                  "contoso",
		"GOOGLE_APPLICATION_CREDENTIALS": "/run/google.json",
		"KUBE_TOKEN":                     "kubernetes for 6h0m0s",
		"TOKEN_FILE":                     "/run/own.jwt",
	})
	delete(r.files, "google.json")
	testenv.Equal(t, "tokens", r.files, map[string]string{
		"aws.jwt":    "sts.amazonaws.com for 15m0s",
		"azure.jwt":  "api://AzureADTokenExchange for 6h0m0s",
		"google.jwt": "//iam.googleapis.com/" + pool + "/providers/stackyard for 15m0s",
		"own.jwt":    "stackyard for 6h0m0s",
	})
	testenv.Contains(t, strings.Join(r.log, ""), "AWS_ACCESS_KEY_ID is left out")
}

func TestAShortTokenIsRenewedUntilItsPhaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r recorder
		session, err := Open(t.Context(), Set{"aws": everyKind["aws"]}, r.run(Apply, map[string]string{"AWS_ENDPOINT_URL": "none"}))
		testenv.Must(t, err)
		time.Sleep(5*time.Hour + time.Second)
		session.EndPhase()
		time.Sleep(time.Hour)
		session.Close()
		testenv.Equal(t, "tokens", r.signed, 1+100)
	})
}

type roundTripper func(*http.Request) string

func (answer roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer(r)))}, nil
}

// The library is the one that Google's provider reads the file with.
func TestGooglesLibraryExchangesTheTokenInTheFile(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	testenv.Must(t, os.WriteFile(tokenFile, []byte("the-jwt"), 0o600))
	c := everyKind["google"]
	var calls []string
	ctx := context.WithValue(t.Context(), oauth2.HTTPClient, &http.Client{Transport: roundTripper(func(r *http.Request) string {
		calls = append(calls, strings.Join([]string{r.URL.String(), r.FormValue("subject_token"), r.FormValue("audience")}, " "))
		return `{"access_token": "federated", "expires_in": 60, "accessToken": "impersonated", "expireTime": "2100-01-01T00:00:00Z"}`
	})})
	found, err := google.CredentialsFromJSONWithType(ctx, c.googleAccountFile(tokenFile, c.ServiceAccount), google.ExternalAccount, "scope")
	testenv.Must(t, err)
	token, err := found.TokenSource.Token()
	testenv.Must(t, err)
	testenv.Equal(t, "token", token.AccessToken, "impersonated")
	testenv.Equal(t, "calls", calls, []string{
		"https://sts.googleapis.com/v1/token the-jwt //iam.googleapis.com/" + pool + "/providers/stackyard",
		"https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/apply@p.iam.gserviceaccount.com:generateAccessToken  ",
	})
}

func TestOnlyARefusalFailsALogin(t *testing.T) {
	const denied = `<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not authorized.</Message></Error></ErrorResponse>`
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{403, denied, `AWS refused the login: AccessDenied: Not authorized; the dynamic credential aws sent ` +
			`the subject "workspace:prod:phase:plan" and the audience "sts.amazonaws.com"`},
		{400, strings.Replace(denied, "AccessDenied", "Throttling", 1), "<nil>"},
		{403, "<html>a proxy's page</html>", "<nil>"},
		{503, denied, "<nil>"},
	} {
		sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.answer, c.status) }))
		var r recorder
		run := r.run(Plan, map[string]string{"AWS_ENDPOINT_URL": sts.URL})
		run.Guard = egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
		session, err := Open(t.Context(), Set{"aws": everyKind["aws"]}, run)
		if err == nil {
			session.Close()
		}
		sts.Close()
		testenv.Contains(t, fmt.Sprint(err), c.want)
	}
	testenv.Equal(t, "Azure's reason", oauthReason(400, []byte(`{"error": "invalid_client", "error_description": "AADSTS700213"}`)), "invalid_client: AADSTS700213")
}
