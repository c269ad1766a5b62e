package source

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
)

// An Address is a module's place in a repository or an archive.
type Address struct {
	URL       string
	Ref       string
	Subdir    string
	IsArchive bool
}

var (
	shorthand  = regexp.MustCompile(`^(github\.com|gitlab\.com|bitbucket\.org)/`)
	archiveURL = regexp.MustCompile(`(?i)^https?://.*(\.(zip|tar\.gz|tgz)(\?|$)|[?&]archive=)`)
	otherKind  = regexp.MustCompile(`^\w+::`)
)

// ParseAddress reads a repository's URL, or Terraform's syntax for a source: git::URL//dir?ref=TAG, or an archive's URL.
func ParseAddress(text string) (Address, error) {
	text, isGit := strings.CutPrefix(text, "git::")
	if kind := otherKind.FindString(text); kind != "" {
		return Address{}, fault.New(fault.Invalid, "A root module cannot be fetched from a source that begins with %q. Publish its folder, or its repository.", kind)
	}
	if shorthand.MatchString(text) {
		text = "https://" + text
	}
	text, rawQuery, _ := strings.Cut(text, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return Address{}, fault.New(fault.Invalid, "The part of the URL after ? cannot be read.")
	}
	var address Address
	address.URL, address.Subdir = cutSubdir(text)
	address.IsArchive = !isGit && archiveURL.MatchString(address.URL+"?"+rawQuery)
	if address.IsArchive {
		return withArchiveQuery(address, rawQuery), nil
	}
	address.Ref = query.Get("ref")
	for name := range query {
		if name != "ref" && name != "depth" {
			return Address{}, fault.New(fault.Invalid, "The URL has the parameter %.40q, and may have ref and depth. Give credentials beside it, or as a source.", name)
		}
	}
	return address, nil
}

// withArchiveQuery keeps the query as it is written, since it may be signed.
func withArchiveQuery(address Address, rawQuery string) Address {
	parameters := slices.DeleteFunc(strings.Split(rawQuery, "&"), func(p string) bool { return p == "" || strings.HasPrefix(p, "archive=") })
	if len(parameters) > 0 {
		address.URL += "?" + strings.Join(parameters, "&")
	}
	return address
}

// cutSubdir cuts at the // that does not follow the scheme. A * stands for the one folder that wraps an archive, which publishing unwraps.
func cutSubdir(text string) (before, subdir string) {
	start := 0
	if i := strings.Index(text, "://"); i >= 0 {
		start = i + len("://")
	}
	rest, subdir, _ := strings.Cut(text[start:], "//")
	return text[:start] + rest, strings.Trim(strings.TrimPrefix(subdir, "*"), "/")
}

// Within returns the address of a folder of the module.
func (a Address) Within(subdir string) Address {
	a.Subdir = path.Join(a.Subdir, subdir)
	return a
}
