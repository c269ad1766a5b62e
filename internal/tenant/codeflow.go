package tenant

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
)

// CallbackPath is where a provider sends people back to. It serves one issuer of an installation, and any other has
// the tenant's id after it. With one address for all, a tenant's provider could send someone on to another's,
// and be handed that one's code (RFC 9700, section 4.4).
const CallbackPath = "/sign-in/callback"

func (p provider) callbackPath() string {
	if p.OwnCallback {
		return CallbackPath + "/" + p.TenantID
	}
	return CallbackPath
}

// A CodeFlow is an OIDC sign-in under way. The browser keeps it while the person is at the provider.
type CodeFlow struct{ Tenant, Issuer, State, Nonce, Verifier string }

// A Callback is a provider's answer, as the browser brings it.
type Callback struct{ Path, Issuer, State, Code string }

// A codeClient is the portal as a client of a tenant's provider.
type codeClient struct {
	oauth2.Config

	provider provider
	issuer   *issuer
}

// BeginCodeFlow returns the provider's page, which sends the person back to this server's public URL.
func (d *Directory) BeginCodeFlow(ctx context.Context, tenantName, publicURL string) (flow CodeFlow, page string, err error) {
	client, err := d.codeClient(ctx, tenantName, publicURL)
	if err != nil {
		return flow, "", err
	}
	flow = CodeFlow{Tenant: tenantName, Issuer: client.issuer.url, State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return flow, client.AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), nil
}

var (
	errStaleFlow    = fault.New(fault.Unauthenticated, "This sign-in began too long ago, or in another browser. Start again.")
	errProviderDown = fault.New(fault.Unavailable, "The tenant's OIDC provider is out of reach. Try again shortly.")
)

// FinishCodeFlow trades the provider's code for a session's secret.
func (d *Directory) FinishCodeFlow(ctx context.Context, flow CodeFlow, publicURL string, answer Callback) (string, error) {
	if flow.State == "" || flow.State != answer.State {
		return "", errStaleFlow
	}
	client, err := d.codeClient(ctx, flow.Tenant, publicURL)
	if err != nil {
		return "", err
	}
	if !client.isSourceOf(flow, answer) {
		return "", fault.New(fault.Unauthenticated, "The answer came from another provider than the one that this sign-in began at, and was not used.")
	}
	ctx = oidc.ClientContext(ctx, d.issuers.client)
	token, err := client.Exchange(ctx, answer.Code, oauth2.VerifierOption(flow.Verifier))
	refusal, isRefused := errors.AsType[*oauth2.RetrieveError](err) // its words quote the answer, which may be a private server's
	if isRefused && refusal.Response.StatusCode < http.StatusInternalServerError {
		return "", fault.New(fault.Unauthenticated,
			"The provider refused to finish the sign-in. Start again; if that fails too, have an admin check the client's secret.")
	}
	if err != nil {
		return "", errProviderDown
	}
	idToken, _ := token.Extra("id_token").(string)
	said, err := d.issuers.verify(ctx, idToken, []string{client.issuer.url}, []string{client.ClientID})
	if err != nil {
		return "", err
	}
	if said.text("nonce") != flow.Nonce || cmp.Or(said.text("azp"), client.ClientID) != client.ClientID {
		return "", errStaleFlow
	}
	said, err = client.complete(ctx, token, said)
	if err != nil {
		return "", err
	}
	user, err := client.provider.user(said)
	if err != nil {
		return "", err
	}
	if err := d.noteSignIn(ctx, user, said); err != nil {
		return "", err
	}
	return d.startSession(ctx, user, false)
}

func (c codeClient) isSourceOf(flow CodeFlow, answer Callback) bool {
	mustName := answer.Issuer != "" || c.issuer.metadata.NamesItself
	if mustName && answer.Issuer != c.issuer.url {
		return false
	}
	return flow.Issuer == c.issuer.url && answer.Path == c.provider.callbackPath()
}

// complete adds what the ID token leaves to the provider's UserInfo, as a code flow's may.
func (c codeClient) complete(ctx context.Context, token *oauth2.Token, said claims) (claims, error) {
	p := c.provider
	isWhole := said[p.UserClaim] != nil && said[p.GroupsClaim] != nil && (p.UserClaim != "email" || said["email_verified"] != nil)
	if isWhole || !egress.IsSecure(c.issuer.UserInfoEndpoint()) {
		return said, nil
	}
	more := claims{}
	info, err := c.issuer.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil {
		err = info.Claims(&more)
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "The provider's UserInfo, which has your groups, cannot be read. Try again shortly.")
	}
	if info.Subject != said.text("sub") {
		return nil, fault.New(fault.Unauthenticated, "The provider's UserInfo is about someone else than its ID token.")
	}
	maps.Copy(more, said)
	return more, nil
}

func (d *Directory) codeClient(ctx context.Context, tenantName, publicURL string) (c codeClient, err error) {
	missing := fault.New(fault.Unauthenticated, "No tenant named %.80q has single sign-on. Check the name, or use a token.", tenantName)
	c.provider, err = d.findProvider(ctx, tenantName, missing)
	if err != nil {
		return c, err
	}
	c.issuer, err = d.issuers.get(ctx, c.provider.Issuer, "")
	if err != nil {
		return c, err
	}
	c.Endpoint = c.issuer.Endpoint()
	if !egress.IsSecure(c.Endpoint.AuthURL) || !egress.IsSecure(c.Endpoint.TokenURL) {
		return c, fault.New(fault.Unavailable, "The tenant's OIDC provider has no https endpoints for signing in.")
	}
	secret, err := d.keys.Open(secretAt(c.provider.TenantID), c.provider.Secret)
	c.ClientID = c.provider.Audience
	c.ClientSecret = string(secret)
	c.RedirectURL = publicURL + c.provider.callbackPath()
	c.Scopes = []string{oidc.ScopeOpenID, "profile", "email"}
	if slices.Contains(c.issuer.metadata.Scopes, "groups") { // some providers need it, and others refuse it
		c.Scopes = append(c.Scopes, "groups")
	}
	return c, err
}
