package credential

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

//go:embed trust/*.tf.tmpl
var trustFiles embed.FS

// trustTemplates are parsed at their first use, since this program starts for each engine command.
var trustTemplates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"quote": quote, "list": list, "join": strings.Join}
	return template.Must(template.New("").Funcs(functions).ParseFS(trustFiles, "trust/*"))
})

// quote returns text as an HCL string, in which nothing is a template.
func quote(parts ...string) string {
	return string(hclwrite.TokensForValue(cty.StringVal(strings.Join(parts, ""))).Bytes())
}

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// A Trustee is the workspace that another system is to trust.
type Trustee struct {
	Issuer      string
	Workspace   string
	WorkspaceID string
}

// IssuerWithoutScheme is how AWS names an issuer.
func (t Trustee) IssuerWithoutScheme() string {
	_, rest, _ := strings.Cut(t.Issuer, "://")
	return rest
}

// A trust is what a template gets.
type trust struct {
	Trustee
	Credential

	Label      string // for the names of Terraform's resources
	Audience   string
	Mount      string
	Principals []principal

	GoogleProject, GooglePool, GooglePoolID, GoogleProviderID string
}

// A principal is a role, client or service account, with the phases that act as it.
type principal struct {
	Label    string
	Name     string
	AWSPath  string
	Phases   []string
	Subjects []string
	Writes   bool
}

// Trust returns the Terraform code that makes a credential's system trust a workspace's runs.
func (c Credential) Trust(name string, trustee Trustee) (string, error) {
	t := trust{Trustee: trustee, Credential: c, Label: "stackyard_" + identifier(name), Audience: c.TokenAudience(), Mount: c.vaultMount()}
	if parts := googleProvider.FindStringSubmatch(c.Provider); parts != nil {
		t.GooglePool = parts[1]
		t.GoogleProject = parts[2]
		t.GooglePoolID = parts[3]
		t.GoogleProviderID = parts[4]
	}
	groups := [][]Phase{{Plan}, {Apply}}
	if c.principal(Plan) == c.principal(Apply) && c.principal(Apply) != "" {
		groups = [][]Phase{{Plan, Apply}}
	}
	for _, phases := range groups {
		t.Principals = append(t.Principals, t.principalOf(phases))
	}
	var code strings.Builder
	if err := trustTemplates().ExecuteTemplate(&code, string(c.Kind)+".tf.tmpl", t); err != nil {
		return "", fmt.Errorf("write the trust of %s: %w", name, err)
	}
	return string(hclwrite.Format([]byte(code.String()))), nil
}

func (t trust) principalOf(phases []Phase) principal {
	last := phases[len(phases)-1]
	p := principal{Label: t.Label + "_" + string(last), Name: t.principal(last), Writes: last == Apply}
	if parts := roleARN.FindStringSubmatch(p.Name); parts != nil {
		p.AWSPath = parts[3]
		p.Name = parts[4]
	}
	for _, phase := range phases {
		p.Phases = append(p.Phases, string(phase))
		p.Subjects = append(p.Subjects, Subject(t.Workspace, phase))
	}
	return p
}

func identifier(name string) string { return strings.ReplaceAll(name, ".", "_") }
