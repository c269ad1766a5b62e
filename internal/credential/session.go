package credential

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
)

// A token whose provider reads it again lives for a short time, and is replaced long before that ends.
const (
	shortLife  = 15 * time.Minute
	renewEvery = shortLife / 5
)

// A Run is what a session needs of the run that it serves. Its functions may be called from any goroutine.
type Run struct {
	Identity Identity
	Limit    time.Duration     // the longest that the phase can take
	Env      map[string]string // what the providers would get without the session
	Guard    egress.Guard

	Sign      func(ctx context.Context, audience string, lifetime time.Duration) (string, error)
	WriteFile func(name string, content []byte) (path string, err error) // private to the run; it replaces in one step
	Hide      func(secret string)
	Log       func(level, text string)
}

// A Session is one phase of a run, logged in with each of its credentials.
type Session struct {
	// Env has what the credentials add to the run's environment.
	Env map[string]string

	run   Run
	vault *vaultClient // nil without such a credential

	phase    context.Context // lasts until EndPhase, and whole until Close
	whole    context.Context
	endPhase context.CancelFunc
	endWhole context.CancelFunc
	files    sync.WaitGroup // what renews token files
	logins   sync.WaitGroup // what renews Vault's token
}

// A Refusal is a system's answer that it does not accept a run's token.
type Refusal struct {
	System string
	Reason string
}

func (r *Refusal) Error() string { return r.System + " refused the login: " + r.Reason }

// Open logs in with each credential. A session must be closed, unless Open fails.
func Open(ctx context.Context, credentials Set, run Run) (*Session, error) {
	s := &Session{Env: map[string]string{}, run: run}
	s.whole, s.endWhole = context.WithCancel(context.WithoutCancel(ctx)) // an interrupted engine needs its credentials to stop in good order
	s.phase, s.endPhase = context.WithCancel(s.whole)
	for _, name := range credentials.Names() {
		if err := s.add(ctx, name, credentials[name]); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Session) add(ctx context.Context, name string, c Credential) error {
	token, err := s.sign(ctx, c)
	if err != nil {
		return err
	}
	sent := fmt.Sprintf("the subject %q and the audience %q", s.run.Identity.Subject(), c.TokenAudience())
	s.run.Log("info", fmt.Sprintf("The dynamic credential %s uses a token with %s.", name, sent))
	env, err := s.logIn(ctx, name, c, token)
	if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
		return fmt.Errorf("%w; the dynamic credential %s sent %s, and `stackyard workspace trust %s` prints what to set up",
			err, name, sent, s.run.Identity.Workspace)
	}
	if err != nil {
		return fmt.Errorf("the dynamic credential %s: %w", name, err)
	}
	maps.Copy(s.Env, env)
	for _, rival := range kinds[c.Kind].rivals {
		if s.run.Env[rival] != "" {
			s.Env[rival] = "" // which providers take for not set
			s.run.Log("warn", fmt.Sprintf("%s is left out, because providers would prefer it to the dynamic credential %s.", rival, name))
		}
	}
	return nil
}

func (s *Session) sign(ctx context.Context, c Credential) (string, error) {
	lifetime := s.run.Limit
	if kinds[c.Kind].rereadsToken || c.Kind == Vault { // Vault's is used once, at the start
		lifetime = shortLife
	}
	token, err := s.run.Sign(ctx, c.TokenAudience(), lifetime)
	if err != nil {
		return "", err
	}
	s.run.Hide(token)
	return token, nil
}

// logIn returns the environment variables by which an unchanged module uses a credential.
func (s *Session) logIn(ctx context.Context, name string, c Credential, token string) (map[string]string, error) {
	if c.Kind == Vault {
		return s.logInToVault(ctx, name, c, token)
	}
	if err := s.tryLogin(ctx, c, token); err != nil {
		return nil, err
	}
	if c.Kind == Kubernetes {
		return map[string]string{"KUBE_TOKEN": token}, nil
	}
	file, err := s.run.WriteFile(name+".jwt", []byte(token))
	if err != nil {
		return nil, err
	}
	if kinds[c.Kind].rereadsToken {
		s.files.Go(func() { s.keepRenewing(s.phase, name, renewEvery, func() error { return s.renewFile(name, c) }) })
	}
	principal := c.principal(s.run.Identity.Phase)
	switch c.Kind {
	case AWS:
		return map[string]string{"AWS_ROLE_ARN": principal, "AWS_WEB_IDENTITY_TOKEN_FILE": file, "AWS_ROLE_SESSION_NAME": s.awsSessionName()}, nil
	case Azure:
		return map[string]string{"ARM_USE_OIDC": "true", "ARM_OIDC_TOKEN_FILE_PATH": file, "ARM_CLIENT_ID": principal, "ARM_TENANT_ID": c.TenantID}, nil
	case Google:
		account, err := s.run.WriteFile(name+".json", c.googleAccountFile(file, principal))
		return map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": account}, err
	default:
		return map[string]string{c.Env: file}, nil
	}
}

func (s *Session) renewFile(name string, c Credential) error {
	token, err := s.sign(s.phase, c)
	if err != nil {
		return err
	}
	_, err = s.run.WriteFile(name+".jwt", []byte(token))
	return err
}

// keepRenewing goes on after a failure, since there is time for several tries before a token expires.
func (s *Session) keepRenewing(ctx context.Context, name string, interval time.Duration, renew func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if err := renew(); err != nil && ctx.Err() == nil {
			s.run.Log("warn", fmt.Sprintf("The token of the dynamic credential %s was not renewed: %v.", name, err))
		}
	}
}

// EndPhase stops renewing the token files, so that the next phase can have their place.
// Vault's token lasts until Close, because with it would go each secret that a plan has leased for its apply.
func (s *Session) EndPhase() {
	s.endPhase()
	s.files.Wait()
}

// Close ends the session, and revokes Vault's token.
func (s *Session) Close() {
	s.EndPhase()
	s.endWhole()
	s.logins.Wait()
	if s.vault == nil {
		return
	}
	if err := s.vault.revoke(context.WithoutCancel(s.whole)); err != nil {
		s.run.Log("warn", fmt.Sprintf("The run's Vault token was not revoked, and lasts until its TTL ends: %v.", err))
	}
}
