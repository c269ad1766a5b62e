package worker

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// logIn gives a phase its identity, reads the settings' values from Vault, and writes their files. It returns the engine's environment.
func (a *attempt) logIn(ctx context.Context, settings *runner.Settings, phase credential.Phase) (map[string]string, error) {
	if err := a.endPhase(); err != nil {
		return nil, err
	}
	if len(settings.Shared.Credentials) > 0 && len(settings.Workspace.FormerIDs) > 0 {
		a.journal.add(engine.Message{Level: "warn", Text: "A deleted workspace had this one's name, and so its tokens had the same subject."})
	}
	// Vault comes first, since a value from there may say where another credential logs in.
	forVault, others := settings.Shared.Credentials.Split(credential.Vault)
	vault, err := a.openSession(ctx, forVault, settings, phase)
	if err != nil {
		return nil, err
	}
	err = settings.ReadVault(func(at credential.VaultReference) (json.RawMessage, error) { return vault.ReadVault(ctx, at) })
	if err != nil {
		return nil, a.loginError(ctx, err)
	}
	rest, err := a.openSession(ctx, others, settings, phase)
	if err != nil {
		return nil, err
	}
	env, err := a.writeEnvFiles(settings.Shared)
	if err != nil {
		return nil, err
	}
	maps.Copy(env, vault.Env)
	maps.Copy(env, rest.Env)
	return env, nil
}

func (a *attempt) openSession(ctx context.Context, credentials credential.Set, settings *runner.Settings, phase credential.Phase) (*credential.Session, error) {
	identity := settings.Identity(phase)
	limit := a.config.PlanTimeout
	if phase == credential.Apply {
		limit = a.config.ApplyTimeout
	}
	session, err := credential.Open(ctx, credentials, credential.Run{
		Identity:  identity,
		Limit:     limit + a.config.Engine.StopGrace,
		Env:       a.host.ProviderEnv(settings.Shared.Environment()),
		Guard:     a.config.Guard,
		WriteFile: a.folder.WritePrivate,
		Hide:      a.journal.hide,
		Log:       func(level, text string) { a.journal.add(engine.Message{Level: level, Text: text}) },
		Sign: func(_ context.Context, audience string, lifetime time.Duration) (token string, err error) {
			err = a.retryOnOutage(func(ctx context.Context) error {
				token, err = a.Issuer.Sign(ctx, identity, audience, lifetime)
				return err
			})
			return token, err
		},
	})
	if err != nil {
		return nil, a.loginError(ctx, err)
	}
	a.sessions = append(a.sessions, session)
	return session, nil
}

// loginError ends the run with a message that does not blame its plan.
func (a *attempt) loginError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &engine.Error{Interrupted: true}
	}
	if store.IsOutage(err) {
		return err
	}
	a.updateMask()
	return outcomeError{Cause: lifecycle.NoAccess, Detail: a.mask.Apply(err.Error())}
}

// writeEnvFiles returns the environment with a path in place of each value that is a file.
func (a *attempt) writeEnvFiles(shared workspace.Settings) (map[string]string, error) {
	env := shared.Environment()
	for name, value := range shared.Env {
		if !value.File {
			continue
		}
		path, err := a.folder.WritePrivate(name, []byte(env[name]))
		if err != nil {
			return nil, err
		}
		env[name] = path
	}
	return env, nil
}

// endPhase takes from the run's folder all that the last phase was given.
func (a *attempt) endPhase() error {
	for _, session := range a.sessions {
		session.EndPhase()
	}
	return a.folder.RemovePrivate()
}

// logOut may be called again.
func (a *attempt) logOut() {
	if err := a.endPhase(); err != nil {
		a.log.Warn("credential files not removed", "error", err)
	}
	for _, session := range a.sessions {
		session.Close()
	}
	a.sessions = nil
}
