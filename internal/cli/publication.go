package cli

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stackyard/stackyard/api"
)

var (
	remoteSource    = regexp.MustCompile(`^(\w+::|\w+://|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org)/)`)
	registryAddress = regexp.MustCompile(`^(?:[\w-]+[.:][\w.:-]+/)?\w[\w-]*/(\w[\w-]*)/\w+(?://(.+))?$`)
	versionTag      = regexp.MustCompile(`^(|.*?[/@_-])v?(\d+\.\d+\.\d+(?:[-+][^/]+)?)$`)
	refParameter    = regexp.MustCompile(`[?&]ref=([^&]+)`)
)

// load reads a folder or an archive, or notes a repository or a registry address, and names the item after it unless it has a name.
func (p *Publication) load(source string) error {
	_, statErr := os.Stat(source)
	inRegistry := registryAddress.FindStringSubmatch(source)
	switch {
	case statErr == nil:
		return p.loadFiles(source)
	case remoteSource.MatchString(source):
		p.noteRepository(source)
		return nil
	case inRegistry != nil && !isFolder(strings.Split(source, "/")[0]):
		p.Registry.Address = source
		p.Item = cmp.Or(p.Item, path.Base(path.Join(inRegistry[1], inRegistry[2], p.Subdir)))
		if parts := versionTag.FindStringSubmatch(p.Registry.Version); parts != nil && parts[1] == "" {
			p.Version = cmp.Or(p.Version, parts[2])
		}
		return nil
	default:
		return statErr
	}
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// noteRepository takes the version from a tag such as modules/app/v2.3.0, and the item's name from that folder.
func (p *Publication) noteRepository(source string) {
	p.Git.URL = source
	ref := p.Git.Ref
	if parts := refParameter.FindStringSubmatch(source); parts != nil {
		ref = cmp.Or(ref, strings.ReplaceAll(parts[1], "%2F", "/"))
	}
	tagPrefix := p.Git.TagPrefix
	if parts := versionTag.FindStringSubmatch(strings.TrimPrefix(ref, "refs/tags/")); parts != nil {
		tagPrefix = cmp.Or(tagPrefix, parts[1])
		p.Version = cmp.Or(p.Version, parts[2])
	}
	location, _, _ := strings.Cut(strings.ReplaceAll(source, "://", "/"), "?")
	repository, folder, _ := strings.Cut(location, "//")
	if strings.HasSuffix(tagPrefix, "/") || p.Git.TagPrefix != "" {
		folder = cmp.Or(folder, strings.TrimRight(tagPrefix, "/@_-"))
	}
	name := path.Base(path.Join(strings.ReplaceAll(repository, ":", "/"), cmp.Or(p.Subdir, folder)))
	p.Item = cmp.Or(p.Item, withoutExtension(name))
}

func (p *Publication) loadFiles(source string) error {
	source, err := filepath.Abs(source)
	if err != nil {
		return err
	}
	p.Item = cmp.Or(p.Item, withoutExtension(filepath.Base(filepath.Join(source, p.Subdir))))
	if isFolder(source) {
		p.Archive, p.leftOut, err = api.PackAndList(os.DirFS(source))
		return err
	}
	p.Archive, err = os.ReadFile(source)
	return err
}

func withoutExtension(name string) string {
	for _, extension := range []string{".git", ".zip", ".tar.gz", ".tgz"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}
