package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// A guest uses the portal without a browser, and follows no redirect.
type guest struct {
	*process

	client http.Client
}

func (p *process) guest() *guest {
	jar, err := cookiejar.New(nil)
	must(p.t, err)
	return &guest{p, http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// signedIn returns a guest who has tried to sign in with the user's token.
func (u *user) signedIn() *guest {
	g := u.guest()
	g.visit("POST /sign-in", url.Values{"token": {u.token}}.Encode())
	return g
}

type answer struct {
	status int
	header http.Header
	body   string
}

// visit makes a request such as "GET /stacks", with headers given as name and value. A form that begins with -- is multipart.
func (g *guest) visit(request, form string, headers ...string) answer {
	g.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	if strings.HasPrefix(path, "/") {
		path = g.url + path
	}
	r, err := http.NewRequestWithContext(g.t.Context(), method, path, strings.NewReader(form))
	must(g.t, err)
	r.Header.Set("Accept", "text/html")
	if r.Header.Set("Content-Type", "application/x-www-form-urlencoded"); strings.HasPrefix(form, "--") {
		r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := g.client.Do(r)
	must(g.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(g.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (g *guest) isIn() bool {
	return g.visit("GET /reference/openapi.json", "").status == http.StatusOK
}

func TestSessionEndsWithWhatLetItIn(t *testing.T) {
	t.Parallel()
	admin := ready(t, "STACKYARD_WORKERS=0")
	ci := admin.with("ci", "viewer")
	link := "GET " + strings.TrimSpace(ci.cli(0, "portal"))
	byLink, second, byToken := ci.guest(), ci.guest(), ci.signedIn()
	contains(t, byLink.visit(link, "", "Sec-Fetch-Site", "cross-site").body, "Sign in with this link?")
	equal(t, "signed in by another site's link", byLink.isIn(), false)
	contains(t, byLink.visit(link, "").header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	contains(t, second.visit(link, "").body, "has been used")
	equal(t, "signed in", []bool{byLink.isIn(), second.isIn(), byToken.isIn()}, []bool{true, false, true})
	admin.cli(0, "token", "revoke", "ci")
	equal(t, "signed in after the token is revoked", []bool{byLink.isIn(), byToken.isIn()}, []bool{false, false})

	g := admin.guest()
	cookie, _, _ := strings.Cut(g.visit("POST /sign-in", "token="+admin.token).header.Get("Set-Cookie"), ";")
	g.visit("POST /sign-out", "")
	equal(t, "status with a copy of the cookie", admin.guest().visit("GET /", "", "Cookie", cookie).status, http.StatusSeeOther)

	g = admin.signedIn()
	link = "GET " + strings.TrimSpace(admin.cli(0, "portal"))
	testenv.Exec(t, admin.database, "UPDATE sessions SET expires_at = now()")
	equal(t, "signed in past its time", g.isIn(), false)
	contains(t, g.visit(link, "").body, "has expired")

	for next, want := range map[string]string{"/stacks?item=a": "/stacks?item=a", "//elsewhere.example": "/", `/\elsewhere.example`: "/", "https://elsewhere.example": "/", "/a/..//elsewhere.example": "/elsewhere.example"} {
		equal(t, "where "+next+" leads", g.visit("POST /sign-in", url.Values{"token": {admin.token}, "next": {next}}.Encode()).header.Get("Location"), want)
	}
	secure := admin.site.serve("--public-url", "https://stackyard.example").guest()
	contains(t, secure.visit("POST /sign-in", "token="+admin.token).header.Get("Set-Cookie"), "__Host-", "Secure")
}

func TestCodeFlowIsBoundToTheBrowserThatBeganIt(t *testing.T) {
	t.Parallel()
	issuer, admin := newIssuer(t), ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	configuration := `{"issuer": "` + issuer.Issuer() + `", "audience": "` + issuer.ClientID + `", "client_secret": "` + issuer.ClientSecret + `"}`
	_, saved := admin.send(http.MethodPut, "/v1/oidc", configuration)
	lacks(t, saved+admin.text("/v1/oidc")+admin.text("/v1/audit"), issuer.ClientSecret)
	begin := func(g *guest) (callback string) {
		provider := g.visit("POST /sign-in/oidc", "tenant=acme").header.Get("Location")
		contains(t, provider, "code_challenge_method=S256", "nonce=")
		return "GET " + g.visit("GET "+provider, "").header.Get("Location")
	}
	ann, bob := admin.guest(), admin.guest()
	anns, bobs := begin(ann), begin(bob)
	equal(t, "status with no flow", admin.guest().visit(anns, "").status, http.StatusUnauthorized)
	code := regexp.MustCompile(`code=[^&]+`)
	equal(t, "status with another's code", bob.visit(code.ReplaceAllLiteralString(bobs, code.FindString(anns)), "").status, http.StatusUnauthorized)
	ann.visit(begin(ann), "")
	equal(t, "signed in", []bool{ann.isIn(), bob.isIn()}, []bool{true, false})
	admin.cli(0, "oidc", "delete")
	equal(t, "signed in after the provider is removed", ann.isIn(), false)
	contains(t, ann.visit("POST /sign-in/oidc", "tenant=acme").body, "has single sign-on")
}

func TestFormThatIsSentTwiceOrdersOnce(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("network", "", example("network-plan"))
	g := admin.signedIn()
	key := regexp.MustCompile(`name="key" value="([^"]+)"`).FindStringSubmatch(g.visit("GET /catalog/network/order", "").body)[1]
	send := func(env string) answer {
		return g.visit("POST /catalog/network/order", "workspace=main&key="+key+"&in.env="+env)
	}
	first := send("a")
	equal(t, "status", first.status, http.StatusSeeOther)
	equal(t, "where the second leads", send("a").header.Get("Location"), first.header.Get("Location"))
	contains(t, send("b").body, "has been sent before")
	equal(t, "stacks", len(admin.stacks()), 1)
	equal(t, "status with a NUL", send("%00").status, http.StatusBadRequest)
	equal(t, "status of a huge form", send(strings.Repeat("a", 4<<20)).status, http.StatusRequestEntityTooLarge)
}

// A thinUser's ID token has no more than the subject, as Okta's has in the code flow.
type thinUser struct{ mockoidc.MockUser }

func (*thinUser) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	return base, nil
}

func (u *thinUser) Userinfo([]string) ([]byte, error) {
	return raw(map[string]any{"sub": u.PreferredUsername, "email": u.Email, "email_verified": u.EmailVerified, "groups": u.Groups}), nil
}

func TestCodeFlowTakesWhatTheIDTokenLacksFromUserInfo(t *testing.T) {
	t.Parallel()
	issuer, admin := newIssuer(t), ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	write(t, issuer.ClientSecret, admin.out, "secret")
	set := []string{"oidc", "set", issuer.Issuer(), "--audience", issuer.ClientID}
	admin.cli(0, append(set, "--client-secret-file", filepath.Join(admin.out, "secret"))...)
	admin.cli(0, append(set, "--user-claim", "email")...) // and the secret stays
	admin.cli(0, "grant", "create", "group:developers", "viewer")
	seesWorkspace := func(subjectInUserInfo string, verified bool) bool {
		issuer.QueueUser(&thinUser{mockoidc.MockUser{Subject: "1", PreferredUsername: subjectInUserInfo, Email: "ann@example.com", EmailVerified: verified, Groups: []string{"developers"}}})
		g := admin.guest()
		provider := g.visit("POST /sign-in/oidc", "tenant=acme").header.Get("Location")
		g.visit("GET "+g.visit("GET "+provider, "").header.Get("Location"), "")
		return g.visit("GET /workspaces/main", "").status == http.StatusOK
	}
	equal(t, "who is let in", []bool{seesWorkspace("1", true), seesWorkspace("1", false), seesWorkspace("2", true)}, []bool{true, false, false})
	contains(t, admin.guest().visit("GET /sign-in/callback?error=invalid_scope", "").body, "invalid_scope")
}

// atProvider begins a sign-in, and returns where the guest is sent.
func (g *guest) atProvider(tenant string) string {
	return g.visit("POST /sign-in/oidc", "tenant="+tenant).header.Get("Location")
}

func (u *user) useIssuer(issuer *mockoidc.MockOIDC) api.IdentityProvider {
	set, err := u.api.SetIdentityProviderWithResponse(u.t.Context(), api.IdentityProvider{Issuer: issuer.Issuer(), Audience: issuer.ClientID, ClientSecret: issuer.ClientSecret})
	must(u.t, err)
	return *set.JSON200
}

func TestOneTenantsProviderIsNotHandedAnothersCode(t *testing.T) {
	t.Parallel()
	first := ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	equal(t, "the first issuer's address", first.useIssuer(newIssuer(t)).RedirectURI, first.url+"/sign-in/callback")
	contains(t, first.tenant("second").useIssuer(newIssuer(t)).RedirectURI, first.url+"/sign-in/callback/ten_")
	state := regexp.MustCompile(`state=[^&]+`)
	for _, tenants := range [][2]string{{"acme", "second"}, {"second", "acme"}} {
		// The provider that the sign-in began at sends the person on to the other, with the same state.
		g := first.guest()
		honest := first.guest().atProvider(tenants[1])
		honest = state.ReplaceAllLiteralString(honest, state.FindString(g.atProvider(tenants[0])))
		contains(t, g.visit("GET "+g.visit("GET "+honest, "").header.Get("Location"), "").body, "came from another provider")

		g.visit("GET "+g.visit("GET "+g.atProvider(tenants[0]), "").header.Get("Location"), "")
		equal(t, "signed in to "+tenants[0]+" the ordinary way", g.isIn(), true)
	}
}

// A groupsOnlyInUserInfo has a whole ID token but for the groups, and a UserInfo that fails.
type groupsOnlyInUserInfo struct{ thinUser }

func (*groupsOnlyInUserInfo) Userinfo([]string) ([]byte, error) { return nil, io.ErrUnexpectedEOF }

func TestNobodyIsSignedInWithoutTheirGroups(t *testing.T) {
	t.Parallel()
	issuer := newIssuer(t)
	admin := ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	admin.useIssuer(issuer)
	issuer.QueueUser(&groupsOnlyInUserInfo{thinUser{mockoidc.MockUser{Subject: "1"}}})
	g := admin.guest()
	contains(t, g.visit("GET "+g.visit("GET "+g.atProvider("acme"), "").header.Get("Location"), "").body, "UserInfo")
	equal(t, "signed in", g.isIn(), false)
}

func TestPersonSignsTheCommandLineInWithoutAToken(t *testing.T) {
	t.Parallel()
	admin := ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	admin.useIssuer(newIssuer(t))
	admin.cli(0, "grant", "create", "user:1234567890", "viewer")
	home := []string{"HOME=" + t.TempDir()}
	login := exec.Command(binary, "login", admin.url, "--device-code")
	login.Env = home
	printed, err := login.StdoutPipe()
	must(t, err)
	must(t, login.Start())
	line, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	code := regexp.MustCompile(`[A-Z]{5}-[A-Z]{5}`).FindString(line)
	contains(t, line, admin.url+"/login")

	g := admin.guest()
	contains(t, g.visit("POST /login", "code="+code).header.Get("Location"), "/sign-in")
	g.visit("GET "+g.visit("GET "+g.atProvider("acme"), "").header.Get("Location"), "")
	contains(t, g.visit("GET /login?code="+strings.ToLower(code), "").body, code, "user:1234567890", "127.0.0.1")
	equal(t, "status from another site", g.visit("POST /login", "code="+code, "Sec-Fetch-Site", "cross-site").status, http.StatusForbidden)
	contains(t, g.visit("POST /login", "code="+code).body, "is signed in")
	must(t, login.Wait())
	listed, _ := stackyard(t, home, 0, "workspace", "list")
	contains(t, listed, "main")
	contains(t, g.visit("POST /login", "code="+code).body, "No sign-in has this code")

	// What the login lets in ends with it, so that a chain of them cannot outlast the person's account.
	link, _ := stackyard(t, home, 0, "portal")
	admin.guest().visit("GET "+strings.TrimSpace(link), "")
	equal(t, "sessions that end together", testenv.Query[[]int](t, admin.database,
		"SELECT ARRAY[count(*), count(DISTINCT expires_at)] FROM sessions WHERE ends_at IS NOT NULL"), []int{2, 1})
	admin.cli(0, "oidc", "delete")
	_, refusal := stackyard(t, home, 1, "workspace", "list")
	contains(t, refusal, "stackyard login")
}

func TestSignInsFromTwoTabsBothLeadWhereTheyBegan(t *testing.T) {
	t.Parallel()
	admin := ready(t, allowLoopback, "STACKYARD_WORKERS=0")
	admin.useIssuer(newIssuer(t))
	g := admin.guest()
	wanted := []string{"/stacks?owner=user:ann", "/runs"}
	var providers []string
	for _, next := range wanted {
		providers = append(providers, g.visit("POST /sign-in/oidc", url.Values{"tenant": {"acme"}, "next": {next}}.Encode()).header.Get("Location"))
	}
	for i, provider := range providers {
		callback := g.visit("GET "+provider, "").header.Get("Location")
		equal(t, "where it leads", g.visit("GET "+callback, "").header.Get("Location"), wanted[i])
	}
}
