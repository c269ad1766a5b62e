package credential

import (
	"crypto/x509"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
)

// MaxPerSet bounds the logins of a run.
const MaxPerSet = 20

var (
	roleARN        = regexp.MustCompile(`^arn:(aws[a-z-]*):iam::(\d{12}):role(/(?:[\x21-\x7e]+/)?)([\w+=,.@-]+)$`)
	azureID        = regexp.MustCompile(`^[\w][\w.-]*$`)
	googleProvider = regexp.MustCompile(
		`^(?:(?:https:)?//iam\.googleapis\.com/)?(projects/(\d+)/locations/global/workloadIdentityPools/([a-z0-9-]+))/providers/([a-z0-9-]+)$`)
	serviceAccount = regexp.MustCompile(`^[\w.-]+@[\w.-]+$`)
	vaultName      = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*/?$`)
)

// Check adds the set's faults, under a path such as dynamic_credentials.
func (s Set) Check(path string, faults *fault.Fields) {
	if len(s) > MaxPerSet {
		faults.Add(path, "has more than %d credentials", MaxPerSet)
		return
	}
	names := s.Names()
	for i, name := range names {
		at := path + "." + name
		faults.CheckName(at, name)
		s[name].check(at, faults)
		for _, earlier := range names[:i] {
			if variable := s[name].sharedVariable(s[earlier]); variable != "" {
				faults.Add(at, "would set %s, as %q does; keep one, and give a further identity the kind generic", variable, earlier)
			}
		}
	}
}

func (c Credential) check(path string, faults *fault.Fields) {
	if _, isKnown := kinds[c.Kind]; !isKnown {
		faults.Add(path+".kind", "must be aws, azure, google, kubernetes, vault or generic")
		return
	}
	others := c.allFields()
	for _, field := range c.Fields() {
		delete(others, field.Name)
		at := path + "." + field.Name
		if *field.Value == "" && field.Required {
			faults.Add(at, "is required")
		}
		if *field.Value == "" {
			continue
		}
		if field.Name != "ca_certificate" {
			faults.CheckLabel(at, *field.Value, 1000)
		}
		if problem := c.problemWith(field.Name, *field.Value); problem != "" {
			faults.Add(at, "%s", problem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if *others[name] != "" {
			faults.Add(path+"."+name, "is not a setting of the kind %s", c.Kind)
		}
	}
}

// problemWith says what is wrong with the value of one of the kind's fields, or returns "".
func (c Credential) problemWith(field, value string) string {
	unless := func(isRight bool, problem string) string {
		if isRight {
			return ""
		}
		return problem
	}
	switch field {
	case "role", "plan_role":
		if c.Kind == AWS {
			return c.problemWithRoleARN(value)
		}
		return unless(vaultName.MatchString(value), "must be the name of a role of Vault's JWT method")
	case "client_id", "plan_client_id", "tenant_id":
		return unless(azureID.MatchString(value), "must be an id as the Azure portal shows it")
	case "provider":
		return unless(googleProvider.MatchString(value), "must be projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME")
	case "service_account", "plan_service_account":
		return unless(serviceAccount.MatchString(value), "must be a service account's email address")
	case "address":
		return unless(isServerURL(value), "must be a URL such as https://vault.example.com:8200; plain http is only for loopback")
	case "mount", "namespace":
		return unless(vaultName.MatchString(value), "must be a path of letters, digits, _, - and /")
	case "ca_certificate":
		return unless(x509.NewCertPool().AppendCertsFromPEM([]byte(value)), "must be a certificate as PEM")
	default:
		return ""
	}
}

func (c Credential) problemWithRoleARN(arn string) string {
	parts := roleARN.FindStringSubmatch(arn)
	if parts == nil {
		return "must be a role's ARN, such as arn:aws:iam::123456789012:role/deploy"
	}
	if ofApply := roleARN.FindStringSubmatch(c.Role); ofApply != nil && ofApply[2] != parts[2] {
		return "must be in the same account as role, or a plan would look at another account than its apply changes"
	}
	return ""
}

func isServerURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && egress.IsSecure(text) && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}
