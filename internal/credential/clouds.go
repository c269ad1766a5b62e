package credential

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/egress"
)

const (
	trialTimeout = 5 * time.Second
	maxAnswer    = 2 << 20

	googleTokenURL = "https://sts.googleapis.com/v1/token"
	jwtTokenType   = "urn:ietf:params:oauth:token-type:jwt"
)

// A trial is the login that a provider is about to make.
type trial struct {
	system string
	url    string
	form   url.Values // or else a JSON body, with the token as a bearer
	body   string
	cas    string

	// reason returns why an answer refuses the token, or "" if it says nothing of that.
	reason func(status int, answer []byte) string
}

// tryLogin makes a provider's login ahead of it, so that a refusal is plain and comes before any plan.
// Anything but a refusal passes: a run may have a route or an endpoint that the service lacks.
func (s *Session) tryLogin(ctx context.Context, c Credential, token string) error {
	t := s.trialOf(c, token)
	if !egress.IsSecure(t.url) {
		return nil
	}
	status, answer := s.send(ctx, t, token)
	if status < 400 || status >= 500 {
		return nil
	}
	if reason := t.reason(status, answer); reason != "" {
		return &Refusal{System: t.system, Reason: clause(reason)}
	}
	return nil
}

// send returns the status 0 if there is no answer.
func (s *Session) send(ctx context.Context, t trial, token string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, strings.NewReader(cmp.Or(t.body, t.form.Encode())))
	if err != nil {
		return 0, nil
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if t.form == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := newClient(s.run.Guard, t.cas, trialTimeout).Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body) // part of an answer gives no reason
	return response.StatusCode, answer
}

func newClient(guard egress.Guard, cas string, timeout time.Duration) *http.Client {
	transport := guard.Transport(cas)
	transport.DisableKeepAlives = true // a session makes a few calls, minutes apart
	return &http.Client{Timeout: timeout, Transport: egress.Bounded(transport, maxAnswer)}
}

// clause fits another system's words into a message.
func clause(text string) string {
	const most = 300
	words := []rune(strings.Join(strings.Fields(text), " "))
	return strings.TrimSuffix(string(words[:min(len(words), most)]), ".")
}

// trialOf returns a trial without a URL if the run's environment does not say where the provider logs in.
func (s *Session) trialOf(c Credential, token string) trial {
	principal := c.principal(s.run.Identity.Phase)
	switch c.Kind {
	case AWS:
		return trial{system: "AWS", url: awsTokenURL(principal, s.run.Env), reason: awsReason, form: url.Values{
			"Action":           {"AssumeRoleWithWebIdentity"},
			"Version":          {"2011-06-15"},
			"RoleArn":          {principal},
			"RoleSessionName":  {s.awsSessionName()},
			"WebIdentityToken": {token},
			"DurationSeconds":  {"900"},
		}}
	case Azure:
		cloud := azureClouds[strings.ToLower(cmp.Or(s.run.Env["ARM_ENVIRONMENT"], "public"))]
		return trial{system: "Azure", url: cloud.login + "/" + c.TenantID + "/oauth2/v2.0/token", reason: oauthReason, form: url.Values{
			"grant_type":            {"client_credentials"},
			"client_id":             {principal},
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {token},
			"scope":                 {cloud.management + "/.default"},
		}}
	case Google:
		return trial{system: "Google Cloud", url: googleTokenURL, reason: oauthReason, form: url.Values{
			"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
			"audience":             {c.googleProvider()},
			"scope":                {"https://www.googleapis.com/auth/cloud-platform"},
			"requested_token_type": {"urn:ietf:params:oauth:token-type:access_token"},
			"subject_token_type":   {jwtTokenType},
			"subject_token":        {token},
		}}
	case Kubernetes:
		return trial{
			system: "Kubernetes",
			url:    strings.TrimSuffix(s.run.Env["KUBE_HOST"], "/") + "/apis/authentication.k8s.io/v1/selfsubjectreviews",
			body:   `{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}`,
			cas:    s.run.Env["KUBE_CLUSTER_CA_CERT_DATA"],
			reason: kubernetesReason,
		}
	default:
		return trial{}
	}
}

// awsSessionName shows in CloudTrail.
func (s *Session) awsSessionName() string {
	return "stackyard-" + s.run.Identity.RunID + "-" + string(s.run.Identity.Phase)
}

var (
	awsDomains = map[string]string{"aws": "amazonaws.com", "aws-us-gov": "amazonaws.com", "aws-cn": "amazonaws.com.cn"}
	awsRegions = map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}
	awsRegion  = regexp.MustCompile(`^[a-z0-9-]+$`)
)

func awsTokenURL(role string, env map[string]string) string {
	if endpoint := cmp.Or(env["AWS_ENDPOINT_URL_STS"], env["AWS_ENDPOINT_URL"]); endpoint != "" {
		return endpoint
	}
	partition := roleARN.FindStringSubmatch(role)[1]
	region := cmp.Or(env["AWS_REGION"], env["AWS_DEFAULT_REGION"], awsRegions[partition])
	if awsDomains[partition] == "" || !awsRegion.MatchString(region) {
		return ""
	}
	return "https://sts." + region + "." + awsDomains[partition] + "/"
}

func awsReason(_ int, answer []byte) string {
	var response struct {
		Code    string `xml:"Error>Code"`
		Message string `xml:"Error>Message"`
	}
	_ = xml.Unmarshal(answer, &response) // what is no answer of STS has no code
	switch response.Code {
	case "AccessDenied", "InvalidIdentityToken", "IDPRejectedClaim", "ExpiredTokenException":
		return response.Code + ": " + response.Message
	default:
		return ""
	}
}

var azureClouds = map[string]struct{ login, management string }{
	"public":       {"https://login.microsoftonline.com", "https://management.azure.com"},
	"usgovernment": {"https://login.microsoftonline.us", "https://management.usgovcloudapi.net"},
	"china":        {"https://login.chinacloudapi.cn", "https://management.chinacloudapi.cn"},
}

func oauthReason(status int, answer []byte) string {
	var response struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(answer, &response) // what is no answer of OAuth has no error
	if response.Error == "" || status == http.StatusTooManyRequests {
		return ""
	}
	return response.Error + ": " + response.Description
}

// kubernetesReason passes over 403, which comes after the token has been accepted.
func kubernetesReason(status int, _ []byte) string {
	if status == http.StatusUnauthorized {
		return "the API server does not accept the token"
	}
	return ""
}

// googleProvider returns the full name of a workload identity pool's provider.
func (c Credential) googleProvider() string {
	_, name, _ := strings.Cut(c.Provider, "projects/")
	return "//iam.googleapis.com/projects/" + name
}

// googleAccountFile returns application default credentials that exchange the token in a file.
func (c Credential) googleAccountFile(tokenFile, serviceAccount string) []byte {
	type source struct {
		File string `json:"file"`
	}
	account := struct {
		Type             string `json:"type"`
		Audience         string `json:"audience"`
		SubjectTokenType string `json:"subject_token_type"`
		TokenURL         string `json:"token_url"`
		Source           source `json:"credential_source"`
		ImpersonationURL string `json:"service_account_impersonation_url,omitempty"`
	}{
		Type:             "external_account",
		Audience:         c.googleProvider(),
		SubjectTokenType: jwtTokenType,
		TokenURL:         googleTokenURL,
		Source:           source{File: tokenFile},
	}
	if serviceAccount != "" {
		account.ImpersonationURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + serviceAccount + ":generateAccessToken"
	}
	encoded, _ := json.Marshal(account) // strings always encode
	return encoded
}
