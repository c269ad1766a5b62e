// Package git reads a commit's files, or the tags, from a remote repository.
// It speaks the protocol itself, so that every connection passes the guard and nothing touches the disk.
package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tree"
)

const timeLimit = 5 * time.Minute

// A Remote is a repository, and the way in.
type Remote struct {
	URL         string      `json:"url"`
	Credentials Credentials `json:"credentials"`
}

// Credentials are a user name and password or token for HTTPS, or the two keys for SSH.
type Credentials struct {
	HostKey  string `json:"host_key,omitempty"` // as in known_hosts
	Password string `json:"password,omitempty"`
	SSHKey   string `json:"ssh_key,omitempty"` // private, as PEM
	Username string `json:"username,omitempty"`
}

// A Repository is a remote, with the way to it.
type Repository struct {
	Remote

	Guard egress.Guard      // for SSH
	HTTP  http.RoundTripper // through that guard
}

// A session is one conversation with git-upload-pack, over HTTP or SSH.
type session interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

// Tags returns the names of the repository's tags.
func (r Repository) Tags(ctx context.Context) (tags []string, err error) {
	err = r.talk(ctx, func(_ context.Context, _ session, refs *packp.AdvRefs) error {
		for _, name := range slices.Sorted(maps.Keys(refs.References)) {
			if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
				tags = append(tags, tag)
			}
		}
		return nil
	})
	return tags, err
}

// Room lets a fetch wait until there is memory for it.
type Room struct {
	Pack  func(io.Reader) io.Reader // wraps what the repository sends
	Files func(size int64) error    // is told the size of that, unpacked
}

// Fetch returns the files of a tag, a branch, a full commit id, or for "" the default branch; and the commit.
func (r Repository) Fetch(ctx context.Context, ref string, room Room) (files tree.Tree, commit string, err error) {
	err = r.talk(ctx, func(ctx context.Context, s session, refs *packp.AdvRefs) error {
		request, want, err := requestFor(refs, ref)
		if err != nil {
			return err
		}
		response, err := s.UploadPack(ctx, request)
		if err != nil {
			return err
		}
		defer response.Close()
		pack, err := io.ReadAll(room.Pack(io.LimitReader(response, tree.MaxPacked+1)))
		if err != nil {
			return err
		}
		files, commit, err = unpack(pack, want, room.Files)
		return err
	})
	return files, commit, err
}

func requestFor(refs *packp.AdvRefs, ref string) (*packp.UploadPackRequest, plumbing.Hash, error) {
	request := packp.NewUploadPackRequest()
	// Azure DevOps refuses a fetch without it. It changes nothing for a client that has no commits yet.
	if err := request.Capabilities.Set(capability.MultiACK); err != nil {
		return nil, plumbing.ZeroHash, err
	}
	want := cmp.Or(refs.References["refs/tags/"+ref], refs.References["refs/heads/"+ref], refs.References[ref])
	switch {
	case (ref == "" || ref == "HEAD") && refs.Head != nil:
		want = *refs.Head
	case plumbing.IsHash(ref):
		// Not every server hands out a commit by its id, so it is looked for in the whole history.
		for name, hash := range refs.References {
			if (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")) && !slices.Contains(request.Wants, hash) {
				request.Wants = append(request.Wants, hash)
			}
		}
		return request, plumbing.NewHash(ref), nil
	case want.IsZero():
		return nil, want, fault.New(fault.Invalid, "The repository has no tag or branch %.80q. For a commit, give all 40 digits.", cmp.Or(ref, "HEAD"))
	}
	request.Wants = []plumbing.Hash{want}
	if refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		return request, want, request.Capabilities.Set(capability.Shallow)
	}
	return request, want, nil
}

// talk words its own errors: the library's quote the server's answer, which would let a tenant read private servers.
func (r Repository) talk(ctx context.Context, do func(context.Context, session, *packp.AdvRefs) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s, err := r.open(ctx)
	if err == nil {
		defer s.Close()
		var refs *packp.AdvRefs
		if refs, err = s.AdvertisedReferencesContext(ctx); err == nil {
			err = do(ctx, s, refs)
		}
	}
	switch _, worded := errors.AsType[*fault.Error](err); {
	case err == nil, worded:
		return err
	case errors.Is(err, egress.ErrRefused):
		return fault.New(fault.Invalid, "The repository cannot be called: %v.", egress.ErrRefused)
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errCredentials
	case errors.Is(err, transport.ErrEmptyRemoteRepository), errors.Is(err, packp.ErrEmptyAdvRefs):
		return fault.New(fault.Invalid, "The repository is empty.")
	case errors.Is(err, transport.ErrRepositoryNotFound), errors.Is(err, packp.ErrEmptyInput):
		return fault.New(fault.Invalid, "There is no repository at that URL, or it needs other credentials.")
	case ctx.Err() != nil:
		return fault.New(fault.Invalid, "The repository was not read within %s.", timeLimit)
	default:
		return fault.New(fault.Invalid, "The repository cannot be read: %s.", egress.Explain(err))
	}
}

var errCredentials = fault.New(fault.Invalid, "The repository refused the credentials, or needs some. Give them beside the URL, or store them as a source.")

func (r Repository) open(ctx context.Context) (session, error) {
	endpoint, err := transport.NewEndpoint(r.URL)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh"}, endpoint.Protocol) {
		return nil, fault.New(fault.Invalid, "The repository's URL must be https://…, ssh://… or user@host:path.")
	}
	if endpoint.Password != "" || endpoint.Protocol != "ssh" && tokenLike.MatchString(endpoint.User) {
		return nil, fault.New(fault.Invalid, "The URL is stored in clear, so it must not hold credentials. Give them beside it.")
	}
	if endpoint.Protocol == "ssh" {
		return dialSSH(ctx, r.Guard, endpoint, r.Credentials)
	}
	return dialHTTP(egress.Bounded(r.HTTP, tree.MaxPacked+1<<20), endpoint, r.Credentials)
}

// tokenLike matches a user name that is likely a token, as GitHub allows. Azure DevOps prints URLs with the organisation's name there.
var tokenLike = regexp.MustCompile(`^(gh[a-z]_|github_pat_|glpat-)|^\w{32,}$`)
