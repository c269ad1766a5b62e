package portal

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tenant"
)

const (
	sessionCookie = "stackyard-session"
	flowCookie    = "stackyard-flow"
	tenantCookie  = "stackyard-tenant" // fills in the form next time
)

// localPath matches no address that a browser would take for another host's, such as //host or /\host.
var localPath = regexp.MustCompile(`^/(\w[^\s\\]*|\?[^\s\\]*)$`)

func safeNext(next string) string { return cmp.Or(localPath.FindString(next), "/") }

// flowCookieFor gives each sign-in that is under way a cookie of its own, since a person may have several tabs.
func flowCookieFor(state string) string { return flowCookie + "-" + shortDigest(state) }

func (s *Server) signInPage(v *visit) (view, error) {
	v.w.Header().Set("Content-Security-Policy", signInPolicy)
	remembered, _ := url.QueryUnescape(s.cookie(v, tenantCookie)) // a broken one is none
	return signInView(v, cmp.Or(v.text("tenant"), remembered)), nil
}

func (s *Server) signIn(v *visit) (string, error) {
	secret, err := s.Tenants.SignIn(v.Context(), v.text("token"))
	return s.begin(v, secret, v.text("next"), err)
}

// followLink signs in at once, unless another site has led here: that one could choose whom the person works as.
func (s *Server) followLink(v *visit) (view, error) {
	if site := v.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return linkView(v), nil
	}
	return act(s.redeemLink, s.signInPage)(v)
}

func (s *Server) redeemLink(v *visit) (string, error) {
	secret, err := s.Tenants.Redeem(v.Context(), v.text("code"))
	return s.begin(v, secret, "/", err)
}

func (s *Server) beginCodeFlow(v *visit) (string, error) {
	flow, provider, err := s.Tenants.BeginCodeFlow(v.Context(), v.text("tenant"), s.PublicURL)
	if err == nil {
		kept := url.Values{
			"tenant": {flow.Tenant}, "issuer": {flow.Issuer}, "state": {flow.State}, "nonce": {flow.Nonce}, "verifier": {flow.Verifier},
			"next": {safeNext(v.text("next"))},
		}
		s.setCookie(v, flowCookieFor(flow.State), kept.Encode(), 10*time.Minute)
		s.setCookie(v, tenantCookie, url.QueryEscape(flow.Tenant), 365*24*time.Hour)
	}
	return provider, err
}

func (s *Server) finishCodeFlow(v *visit) (string, error) {
	kept, _ := url.ParseQuery(s.cookie(v, flowCookieFor(v.text("state")))) // a broken one matches no state
	s.setCookie(v, flowCookieFor(v.text("state")), "", -time.Second)
	v.Form.Set("next", kept.Get("next")) // for another try
	if code := v.text("error"); slices.Contains([]string{"invalid_request", "invalid_scope", "unauthorized_client", "unsupported_response_type"}, code) {
		return "", fault.New(fault.Unauthenticated, "The provider answered %s. Have its admin check how Stackyard's client is set up.", code)
	}
	if v.text("code") == "" {
		return "", fault.New(fault.Unauthenticated, "The provider did not sign you in. Try again, or ask its admin for access.")
	}
	flow := tenant.CodeFlow{
		Tenant: kept.Get("tenant"), Issuer: kept.Get("issuer"), State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier"),
	}
	answer := tenant.Callback{Path: v.URL.Path, Issuer: v.text("iss"), State: v.text("state"), Code: v.text("code")}
	secret, err := s.Tenants.FinishCodeFlow(v.Context(), flow, s.PublicURL, answer)
	return s.begin(v, secret, kept.Get("next"), err)
}

// begin gives the browser its session, in place of any other, unless signing in has failed.
func (s *Server) begin(v *visit, secret, next string, signInErr error) (string, error) {
	if signInErr != nil {
		return "", signInErr
	}
	s.setCookie(v, sessionCookie, secret, 30*24*time.Hour) // longer than the session, so that its end can be told
	return safeNext(next), s.Tenants.SignOut(v.Context(), s.cookie(v, sessionCookie))
}

func (s *Server) signOut(v *visit) (string, error) {
	s.setCookie(v, sessionCookie, "", -time.Second)
	return "/sign-in", s.Tenants.SignOut(v.Context(), s.cookie(v, sessionCookie))
}

func (s *Server) isSecure() bool { return strings.HasPrefix(s.PublicURL, "https:") }

// cookieName keeps other hosts of the same domain from setting the cookie, where browsers offer that.
func (s *Server) cookieName(name string) string {
	if s.isSecure() {
		return "__Host-" + name
	}
	return name
}

func (s *Server) cookie(v *visit, name string) string {
	cookie, err := v.Cookie(s.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (s *Server) setCookie(v *visit, name, value string, term time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: int(term.Seconds()), HttpOnly: true, Secure: s.isSecure(), SameSite: http.SameSiteLaxMode,
	})
}
