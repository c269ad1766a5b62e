package portal

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/workspace"
)

// changeCredential sets or unsets one dynamic credential. The form's fields have the prefix of their kind.
func (s *Server) changeCredential(v *visit) (string, error) {
	if v.checked("unset") {
		return s.changeWorkspace(v, workspace.Change{Edit: workspace.Edit{UnsetCredentials: []string{v.text("name")}}})
	}
	c := credential.Credential{Kind: credential.Kind(v.text("credential_kind"))}
	prefix := string(c.Kind) + "."
	for _, field := range c.Fields() {
		*field.Value = strings.ReplaceAll(v.text(prefix+field.Name), "\r\n", "\n")
	}
	name := v.text(prefix + "name")
	next, err := s.changeWorkspace(v, workspace.Change{Edit: workspace.Edit{Set: workspace.Settings{Credentials: credential.Set{name: c}}}})
	if refusal, isFault := errors.AsType[*fault.Error](err); isFault {
		for i, f := range refusal.Fields {
			field := strings.TrimPrefix(strings.TrimPrefix(f.Path, "dynamic_credentials."+name), ".")
			refusal.Fields[i].Path = prefix + cmp.Or(field, "name")
		}
	}
	return next, err
}

var kindNames = map[credential.Kind]string{
	credential.AWS:        "AWS",
	credential.Azure:      "Azure",
	credential.Google:     "Google Cloud",
	credential.Kubernetes: "Kubernetes",
	credential.Vault:      "Vault",
	credential.Generic:    "Another system",
}

var credentialControls = map[string]control{
	"audience":             {label: "Audience", help: "Leave it blank for the usual one."},
	"role":                 {label: "Role for applies"},
	"plan_role":            {label: "Role for plans", help: "A read-only role. If blank, plans use the role for applies."},
	"client_id":            {label: "Client ID for applies"},
	"plan_client_id":       {label: "Client ID for plans", help: "A read-only application. If blank, plans use the one for applies."},
	"tenant_id":            {label: "Entra tenant ID"},
	"provider":             {label: "Workload identity provider", help: "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME"},
	"service_account":      {label: "Service account for applies"},
	"plan_service_account": {label: "Service account for plans", help: "A read-only account. If blank, plans use the one for applies."},
	"address":              {label: "Address", help: "Such as https://vault.example.com:8200"},
	"mount":                {label: "Path of the JWT method", help: "If blank, jwt."},
	"namespace":            {label: "Namespace"},
	"ca_certificate":       {label: "CA certificate", kind: "textarea"},
	"env":                  {label: "Environment variable", help: "It holds the path of the token's file."},
}

// credentialForm returns the controls for a kind. They have the values of the credential that is being edited, if that is of the kind.
func credentialForm(v *visit, w *workspace.Workspace, kind credential.Kind) (controls []control, isOpen bool) {
	name := v.URL.Query().Get("credential")
	c := w.Settings().Credentials[name]
	isOpen = c.Kind == kind || v.PostForm.Get("credential_kind") == string(kind)
	if c.Kind != kind {
		name = newCredentialName(w, kind)
		c = credential.Credential{Kind: kind}
	}
	prefix := string(kind) + "."
	controls = []control{{name: prefix + "name", label: "Name", value: name, required: true}}
	for _, field := range c.Fields() {
		each := credentialControls[field.Name]
		each.name = prefix + field.Name
		each.value = *field.Value
		each.required = field.Required
		controls = append(controls, each)
	}
	return controls, isOpen
}

// newCredentialName is the kind's own, but for a generic credential, of which a workspace may have several.
func newCredentialName(w *workspace.Workspace, kind credential.Kind) string {
	name := string(kind)
	taken := w.Settings().Credentials
	for n := 2; kind == credential.Generic && taken[name].Kind != ""; n++ {
		name = fmt.Sprintf("%s-%d", kind, n)
	}
	return name
}

func (s *Server) issuerPage(v *visit) (view, error) {
	if err := v.actor.May(access.Administer); err != nil {
		return nil, err
	}
	found, err := s.Issuer.Get(v.Context(), v.actor)
	return issuerView(v, found), err
}

func (s *Server) rotateIssuerKey(v *visit) (string, error) {
	_, err := s.Issuer.Rotate(v.Context(), v.actor, v.checked("revoke"))
	return "/admin/issuer?saved", err
}
