// Package source fetches modules from where companies keep them, with the credentials and CAs that a tenant has stored.
//
// Credentials never leave this process: it adds them to its own requests, and to those that an engine sends through a [Gateway].
package source

import (
	"cmp"
	"crypto/x509"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/git"
)

// A Source is the way in to all URLs that begin with its prefix.
type Source struct {
	Name      string
	Prefix    string
	Secrets   Secrets
	UpdatedAt time.Time
}

// Secrets are what is stored encrypted of a source.
type Secrets struct {
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	Token         string `json:"token,omitempty"`
	SSHKey        string `json:"ssh_key,omitempty"`
	HostKey       string `json:"host_key,omitempty"`
	CACertificate string `json:"ca_certificate,omitempty"`
	HookSecret    string `json:"hook_secret,omitempty"`
}

// Names returns the names of those that are set.
func (s Secrets) Names() []string {
	names := []string{}
	for name, value := range map[string]string{
		"password": s.Password, "token": s.Token, "ssh_key": s.SSHKey, "host_key": s.HostKey, "ca_certificate": s.CACertificate, "hook_secret": s.HookSecret,
	} {
		if value != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s Secrets) forSSH() git.Credentials {
	return git.Credentials{SSHKey: s.SSHKey, HostKey: s.HostKey}
}

// authorization returns the header for a request. Git hosts take a token as a password, and registries as it is.
func (s Secrets) authorization(to *url.URL) string {
	switch {
	case s.Token != "" && !isGitRequest(to):
		return "Bearer " + s.Token
	case s.Token != "" || s.Password != "":
		return egress.BasicAuth(url.UserPassword(cmp.Or(s.Username, "git"), cmp.Or(s.Token, s.Password)))
	default:
		return ""
	}
}

func isGitRequest(to *url.URL) bool {
	return strings.HasSuffix(to.Path, "/info/refs") || strings.HasSuffix(to.Path, "/git-upload-pack")
}

var scpLike = regexp.MustCompile(`^([\w.-]+@[\w.-]+):/?(.*)$`)

// parseURL also takes user@host:path for SSH, and a bare host for HTTPS.
func parseURL(text string) (*url.URL, error) {
	if parts := scpLike.FindStringSubmatch(text); parts != nil {
		text = "ssh://" + parts[1] + "/" + parts[2]
	} else if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("is not a URL") // the cause would quote it
	}
	return parsed, nil
}

// url returns the prefix of a source that has been checked.
func (s Source) url() *url.URL {
	prefix, err := parseURL(s.Prefix)
	if err != nil {
		return &url.URL{}
	}
	prefix.Path = strings.TrimSuffix(strings.TrimSuffix(prefix.Path, "/"), ".git")
	return prefix
}

// covers reports whether a URL lies under the prefix. A path that a server may read as another lies under none that has a path.
func (s Source) covers(target *url.URL) bool {
	prefix := s.url()
	if target.Scheme != prefix.Scheme || egress.HostPort(target) != egress.HostPort(prefix) {
		return false
	}
	if prefix.Path == "" {
		return true
	}
	isPlain := path.Clean(target.Path) == strings.TrimSuffix(target.Path, "/") && !strings.ContainsAny(target.Path, `\;%`)
	rest, isBelow := strings.CutPrefix(target.Path+"/", prefix.Path)
	return isPlain && isBelow && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, ".git/"))
}

// Covers reports whether a repository's URL lies under the prefix.
func (s Source) Covers(repository string) bool {
	target, err := parseURL(repository)
	return err == nil && s.covers(target)
}

func (s Source) check() error {
	var faults fault.Fields
	faults.CheckName("name", s.Name)
	faults.CheckLabel("url_prefix", s.Prefix, 2000)
	prefix, err := parseURL(s.Prefix)
	if err != nil {
		faults.Add("url_prefix", "%v", err)
		return faults.Err()
	}
	_, hasPassword := prefix.User.Password()
	switch {
	case hasPassword || prefix.RawQuery != "":
		faults.Add("url_prefix", "is stored in clear, so it must hold no password and no query")
	case prefix.Scheme == "ssh" && prefix.Hostname() != "":
		s.Secrets.checkForSSH(&faults)
	case egress.IsSecure(prefix.String()):
		s.Secrets.checkForHTTPS(&faults)
	default:
		faults.Add("url_prefix", "must begin with https://HOST, ssh://HOST or USER@HOST:")
	}
	if secret := s.Secrets.HookSecret; secret != "" && len(secret) < 16 {
		faults.Add("hook_secret", "must have at least 16 characters: make one with `openssl rand -hex 32`")
	}
	return faults.Err()
}

func (s Secrets) checkForSSH(faults *fault.Fields) {
	if s.Password != "" || s.Token != "" || s.CACertificate != "" {
		faults.Add("url_prefix", "is for SSH, which takes no password, token or CA certificate; add another source for HTTPS")
	}
	if err := s.forSSH().CheckKeys(); err != nil {
		faults.Add("ssh_key", "%v", err)
	}
}

func (s Secrets) checkForHTTPS(faults *fault.Fields) {
	if s.SSHKey != "" || s.HostKey != "" {
		faults.Add("url_prefix", "is for HTTPS, which takes no SSH keys; add another source, with a prefix such as ssh://HOST/")
	}
	if s.Password != "" && s.Token != "" {
		faults.Add("token", "cannot be given beside a password")
	}
	if !httpguts.ValidHeaderFieldValue(s.Token) {
		faults.Add("token", "must be one line")
	}
	if s.CACertificate != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(s.CACertificate)) {
		faults.Add("ca_certificate", "must be one or more certificates, as PEM")
	}
}
