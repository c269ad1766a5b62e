// Package credential gives a run short-lived access to clouds, clusters and Vault, in exchange for tokens that identify the run.
// It knows what each provider reads, and nothing of the database or the engines.
package credential

import (
	"cmp"
	"maps"
	"slices"
)

// A Kind is the kind of system that a credential is for.
type Kind string

// The kinds.
const (
	AWS        Kind = "aws"
	Azure      Kind = "azure"
	Google     Kind = "google"
	Kubernetes Kind = "kubernetes"
	Vault      Kind = "vault"
	Generic    Kind = "generic"
)

// Kinds lists them all.
var Kinds = []Kind{AWS, Azure, Google, Kubernetes, Vault, Generic}

// A Credential says who a run is to one system. It holds no secret. Each kind has some of the fields.
type Credential struct {
	Kind     Kind   `json:"kind"`
	Audience string `json:"audience,omitempty"`

	Role     string `json:"role,omitempty"` // AWS and Vault
	PlanRole string `json:"plan_role,omitempty"`

	ClientID     string `json:"client_id,omitempty"` // Azure
	PlanClientID string `json:"plan_client_id,omitempty"`
	TenantID     string `json:"tenant_id,omitempty"`

	Provider           string `json:"provider,omitempty"` // Google
	ServiceAccount     string `json:"service_account,omitempty"`
	PlanServiceAccount string `json:"plan_service_account,omitempty"`

	Address       string `json:"address,omitempty"` // Vault
	Mount         string `json:"mount,omitempty"`
	Namespace     string `json:"namespace,omitempty"`
	CACertificate string `json:"ca_certificate,omitempty"`

	Env string `json:"env,omitempty"` // generic
}

// traits are what the general rules know about a kind.
type traits struct {
	required, optional []string // fields, by their JSON names
	audience           string

	// sets are the environment variables that the kind gives a run, and rivals those that a provider would prefer to them.
	sets, rivals []string

	// rereadsToken is set if the provider reads the token's file again whenever its own session ends.
	rereadsToken bool
}

var kinds = map[Kind]traits{
	AWS: {
		required:     []string{"role"},
		optional:     []string{"plan_role"},
		audience:     "sts.amazonaws.com",
		sets:         []string{"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_SESSION_NAME"},
		rivals:       []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_PROFILE"},
		rereadsToken: true,
	},
	Azure: {
		required: []string{"client_id", "tenant_id"},
		optional: []string{"plan_client_id"},
		audience: "api://AzureADTokenExchange",
		sets:     []string{"ARM_USE_OIDC", "ARM_OIDC_TOKEN_FILE_PATH", "ARM_CLIENT_ID", "ARM_TENANT_ID"},
		rivals: []string{
			"ARM_CLIENT_SECRET", "ARM_CLIENT_SECRET_FILE_PATH", "ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH",
			"ARM_OIDC_TOKEN", "ARM_CLIENT_ID_FILE_PATH",
		},
	},
	Google: {
		required:     []string{"provider"},
		optional:     []string{"service_account", "plan_service_account"},
		sets:         []string{"GOOGLE_APPLICATION_CREDENTIALS"},
		rivals:       []string{"GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_OAUTH_ACCESS_TOKEN"},
		rereadsToken: true,
	},
	Kubernetes: {
		audience: "kubernetes",
		sets:     []string{"KUBE_TOKEN"},
		rivals:   []string{"KUBE_CLIENT_CERT_DATA", "KUBE_CLIENT_KEY_DATA", "KUBE_USER", "KUBE_PASSWORD"},
	},
	Vault: {
		required: []string{"address", "role"},
		optional: []string{"plan_role", "mount", "namespace", "ca_certificate"},
		audience: "vault",
		sets:     []string{"VAULT_ADDR", "VAULT_TOKEN"},
	},
	Generic: {required: []string{"env"}, audience: "stackyard"},
}

// A Field is one of a credential's settings.
type Field struct {
	Name     string // as in JSON
	Value    *string
	Required bool
}

// Fields returns the settings that the credential's kind has.
func (c *Credential) Fields() (fields []Field) {
	kind := kinds[c.Kind]
	all := c.allFields()
	for _, name := range slices.Concat(kind.required, kind.optional, []string{"audience"}) {
		fields = append(fields, Field{Name: name, Value: all[name], Required: slices.Contains(kind.required, name)})
	}
	return fields
}

func (c *Credential) allFields() map[string]*string {
	return map[string]*string{
		"audience":             &c.Audience,
		"role":                 &c.Role,
		"plan_role":            &c.PlanRole,
		"client_id":            &c.ClientID,
		"plan_client_id":       &c.PlanClientID,
		"tenant_id":            &c.TenantID,
		"provider":             &c.Provider,
		"service_account":      &c.ServiceAccount,
		"plan_service_account": &c.PlanServiceAccount,
		"address":              &c.Address,
		"mount":                &c.Mount,
		"namespace":            &c.Namespace,
		"ca_certificate":       &c.CACertificate,
		"env":                  &c.Env,
	}
}

// TokenAudience returns the aud of the credential's tokens.
func (c Credential) TokenAudience() string {
	if c.Kind == Google {
		return cmp.Or(c.Audience, c.googleProvider())
	}
	return cmp.Or(c.Audience, kinds[c.Kind].audience)
}

// principal returns the role, client or service account that a phase acts as.
func (c Credential) principal(phase Phase) string {
	forApply := cmp.Or(c.Role, c.ClientID, c.ServiceAccount)
	if phase == Apply {
		return forApply
	}
	return cmp.Or(c.PlanRole, c.PlanClientID, c.PlanServiceAccount, forApply)
}

func (c Credential) variables() []string {
	if c.Kind == Generic {
		return []string{c.Env}
	}
	return kinds[c.Kind].sets
}

// sharedVariable returns an environment variable that both credentials would set, or "".
func (c Credential) sharedVariable(other Credential) string {
	for _, name := range c.variables() {
		if slices.Contains(other.variables(), name) {
			return name
		}
	}
	return ""
}

// A Set holds credentials by name.
type Set map[string]Credential

// Names returns them in order.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Has reports whether one of the credentials is of this kind.
func (s Set) Has(kind Kind) bool {
	return slices.ContainsFunc(s.Names(), func(name string) bool { return s[name].Kind == kind })
}

// Split returns the credentials of one kind, and the others.
func (s Set) Split(kind Kind) (ofKind, others Set) {
	ofKind = Set{}
	others = Set{}
	for name, c := range s {
		if c.Kind == kind {
			ofKind[name] = c
		} else {
			others[name] = c
		}
	}
	return ofKind, others
}

// Overlay lays stronger credentials over the set. One replaces those of its name, and those that set the same variables.
func (s Set) Overlay(stronger Set) {
	for _, c := range stronger {
		maps.DeleteFunc(s, func(_ string, weaker Credential) bool { return c.sharedVariable(weaker) != "" })
	}
	maps.Copy(s, stronger)
}

// Places returns the environment variables that say where the credentials lead. They are the same in both phases.
func (s Set) Places() map[string]string {
	env := map[string]string{}
	for _, c := range s {
		switch c.Kind {
		case AWS:
			env["AWS_ROLE_ARN"] = c.Role
		case Azure:
			env["ARM_TENANT_ID"] = c.TenantID
			env["ARM_CLIENT_ID"] = c.ClientID
		case Vault:
			maps.Copy(env, c.vaultPlace())
		case Google, Kubernetes, Generic: // other variables name the project or the cluster
		}
	}
	return env
}
