package credential

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/stackyard/stackyard/internal/egress"
)

const vaultTimeout = 20 * time.Second

// A VaultReference names one key of a secret in a KV version 2 engine, as MOUNT/data/PATH#KEY.
type VaultReference string

func (r VaultReference) split() (path, key string) {
	path, key, _ = strings.Cut(string(r), "#")
	return path, key
}

// Check says why the reference is none, or returns nil.
func (r VaultReference) Check() error {
	path, key := r.split()
	isPlain := len(r) <= 1000 && !strings.ContainsFunc(string(r), unicode.IsControl)
	if !isPlain || key == "" || !fs.ValidPath(path) || !strings.Contains(path, "/data/") {
		return errors.New("must be MOUNT/data/PATH#KEY, such as secret/data/shop/database#password")
	}
	return nil
}

// A vaultClient speaks to one Vault as one run. Vault's own client would add the service's VAULT_ settings, its token among them.
type vaultClient struct {
	Credential

	http    *http.Client
	token   string
	secrets map[string]map[string]json.RawMessage // that have been read, by path
}

// A vaultAnswer has the parts of Vault's answers that a run needs.
type vaultAnswer struct {
	Errors []string `json:"errors"`
	Auth   struct {
		Token     string `json:"client_token"`
		Seconds   int    `json:"lease_duration"`
		Renewable bool   `json:"renewable"`
	} `json:"auth"`
	Data struct {
		Keys map[string]json.RawMessage `json:"data"`
	} `json:"data"`
}

// A vaultError is an answer with an error's status.
type vaultError struct {
	status int
	reason string
}

func (e *vaultError) Error() string { return fmt.Sprintf("Vault answered %d: %s", e.status, e.reason) }

func (c Credential) vaultMount() string { return strings.TrimSuffix(cmp.Or(c.Mount, "jwt"), "/") }

func (c Credential) vaultPlace() map[string]string {
	env := map[string]string{"VAULT_ADDR": c.Address}
	if c.Namespace != "" {
		env["VAULT_NAMESPACE"] = c.Namespace
	}
	return env
}

// logInToVault does the login for the provider, which takes a JWT only from a block in the module.
func (s *Session) logInToVault(ctx context.Context, name string, c Credential, token string) (map[string]string, error) {
	client := &vaultClient{Credential: c, http: newClient(s.run.Guard, c.CACertificate, vaultTimeout), secrets: map[string]map[string]json.RawMessage{}}
	role := c.principal(s.run.Identity.Phase)
	answer, err := client.call(ctx, http.MethodPost, "auth/"+c.vaultMount()+"/login", map[string]string{"role": role, "jwt": token})
	if failure, isAnswer := errors.AsType[*vaultError](err); isAnswer && failure.status < http.StatusTooManyRequests {
		return nil, &Refusal{System: "Vault", Reason: fmt.Sprintf("%s (role %s at auth/%s)", failure.reason, role, c.vaultMount())}
	}
	if err != nil {
		return nil, err
	}
	if answer.Auth.Token == "" {
		return nil, errors.New("the answer to its login has no token; check that the address is Vault's")
	}
	client.token = answer.Auth.Token
	s.run.Hide(client.token)
	s.vault = client

	if life := time.Duration(answer.Auth.Seconds) * time.Second; answer.Auth.Renewable && life > 0 {
		s.logins.Go(func() { s.keepRenewing(s.whole, name, life/4, func() error { return client.renew(s.whole) }) })
	}
	env := c.vaultPlace()
	env["VAULT_TOKEN"] = client.token
	env["TERRAFORM_VAULT_SKIP_CHILD_TOKEN"] = "true" // the provider's child token would end after 20 minutes
	if c.CACertificate != "" {
		env["VAULT_CACERT"], err = s.run.WriteFile(name+".pem", []byte(c.CACertificate))
	}
	return env, err
}

// ReadVault returns a secret's value, read with the phase's identity.
func (s *Session) ReadVault(ctx context.Context, reference VaultReference) (json.RawMessage, error) {
	if s.vault == nil {
		return nil, errors.New("the workspace has no dynamic credential of the kind vault")
	}
	path, key := reference.split()
	keys, err := s.vault.read(ctx, path)
	if failure, isAnswer := errors.AsType[*vaultError](err); isAnswer && failure.status == http.StatusNotFound {
		return nil, errors.New("there is no such secret")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (as the role %s)", err, s.vault.principal(s.run.Identity.Phase))
	}
	if keys[key] == nil {
		return nil, fmt.Errorf("the secret has no key %q", key)
	}
	return keys[key], nil
}

// read asks once for each secret, so that a user name and its password are of the same version.
func (v *vaultClient) read(ctx context.Context, path string) (map[string]json.RawMessage, error) {
	if keys, isRead := v.secrets[path]; isRead {
		return keys, nil
	}
	answer, err := v.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	v.secrets[path] = answer.Data.Keys
	return answer.Data.Keys, nil
}

func (v *vaultClient) renew(ctx context.Context) error {
	_, err := v.call(ctx, http.MethodPost, "auth/token/renew-self", nil)
	return err
}

func (v *vaultClient) revoke(ctx context.Context) error {
	_, err := v.call(ctx, http.MethodPost, "auth/token/revoke-self", nil)
	return err
}

// call returns no error of the network as such, which a worker would take for an outage of its database.
func (v *vaultClient) call(ctx context.Context, method, path string, body map[string]string) (answer vaultAnswer, err error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // strings always encode
	}
	address := strings.TrimSuffix(v.Address, "/") + (&url.URL{Path: "/v1/" + path}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
	if err != nil {
		return answer, err
	}
	request.Header.Set("X-Vault-Token", v.token)
	request.Header.Set("X-Vault-Namespace", v.Namespace)
	response, err := v.http.Do(request)
	if err != nil {
		return answer, errors.New("Vault at " + v.Address + " cannot be used: " + egress.Explain(err))
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&answer)
	if response.StatusCode >= http.StatusMultipleChoices {
		reason := cmp.Or(clause(strings.Join(answer.Errors, "; ")), http.StatusText(response.StatusCode))
		return answer, &vaultError{status: response.StatusCode, reason: reason}
	}
	if err != nil && response.StatusCode != http.StatusNoContent {
		return answer, errors.New("the answer from " + v.Address + " is not Vault's")
	}
	return answer, nil
}
