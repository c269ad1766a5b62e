package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tree"
)

// An sshSession stands in for the library's, which dials by itself and reads this machine's own SSH files.
type sshSession struct {
	io.Closer

	in  io.Writer
	out io.Reader
}

func dialSSH(ctx context.Context, guard egress.Guard, endpoint *transport.Endpoint, c Credentials) (session, error) {
	address := net.JoinHostPort(strings.Trim(endpoint.Host, "[]"), strconv.Itoa(cmp.Or(endpoint.Port, 22)))
	server, err := UploadPackOverSSH(ctx, guard, c, cmp.Or(endpoint.User, "git"), address, endpoint.Path)
	if err != nil {
		return nil, err
	}
	return sshSession{Closer: server, in: server, out: io.LimitReader(server, 2*tree.MaxPacked)}, nil
}

// UploadPackOverSSH starts the server's side of a fetch, which lasts until it is closed or ctx ends.
func UploadPackOverSSH(ctx context.Context, guard egress.Guard, c Credentials, user, address, repository string) (io.ReadWriteCloser, error) {
	config, err := c.sshConfig(user)
	if err != nil {
		return nil, err
	}
	conn, err := guard.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	secure, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, errCredentials
	}
	if err != nil {
		return nil, err
	}
	command, err := ssh.NewClient(secure, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	err = errors.Join(inErr, outErr, command.Start("git-upload-pack '"+strings.ReplaceAll(repository, "'", `'\''`)+"'"))
	return struct {
		io.Reader
		io.Writer
		io.Closer
	}{out, in, secure}, err
}

// CheckKeys says what is wrong with the two keys for SSH, or returns nil.
func (c Credentials) CheckKeys() error {
	_, err := c.sshConfig("")
	return err
}

func (c Credentials) sshConfig(user string) (*ssh.ClientConfig, error) {
	signer, err := ssh.ParsePrivateKey([]byte(c.SSHKey))
	if err != nil {
		return nil, fault.New(fault.Invalid, "An SSH URL needs ssh_key: a private key, as PEM, with no passphrase.")
	}
	config := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	var known [][]byte
	for rest := []byte(c.HostKey); len(rest) > 0; { // this reader takes a known_hosts line's host for options
		var key ssh.PublicKey
		if key, _, _, rest, err = ssh.ParseAuthorizedKey(rest); err != nil {
			break
		}
		known, config.HostKeyAlgorithms = append(known, key.Marshal()), append(config.HostKeyAlgorithms, key.Type())
		if key.Type() == ssh.KeyAlgoRSA {
			config.HostKeyAlgorithms = append([]string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}, config.HostKeyAlgorithms...)
		}
	}
	if known == nil {
		return nil, fault.New(fault.Invalid, "An SSH URL needs host_key: the server's public key, as ssh-keyscan prints it.")
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if !slices.ContainsFunc(known, func(k []byte) bool { return bytes.Equal(k, key.Marshal()) }) {
			return fault.New(fault.Invalid, "The server's key is not the host_key that was given.")
		}
		return nil
	}
	return config, nil
}

func (s sshSession) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	return refs, refs.Decode(s.out)
}

func (s sshSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.UploadRequest.Encode(s.in); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(s.in, "0009done\n"); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.out))
}
