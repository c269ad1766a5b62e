package source

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/git"
)

// For a repository over SSH, git starts this binary in the place of ssh. That asks the gateway, which has the key.
const (
	sshVar           = "STACKYARD_SSH_GATEWAY"
	repositoryHeader = "Stackyard-Repository"
)

// uploadPack joins git to the repository's server.
func (g *Gateway) uploadPack(w http.ResponseWriter, r *http.Request) {
	target := &url.URL{Scheme: "ssh", Host: r.Host}
	user, repository, _ := strings.Cut(r.Header.Get(repositoryHeader), " ")
	target.Path = "/" + strings.TrimPrefix(repository, "/")
	secrets := g.client.secretsFor(target)
	if secrets.SSHKey == "" {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	server, err := git.UploadPackOverSSH(g.ctx, g.client.guard, secrets.forSSH(), user, r.Host, repository)
	if err != nil {
		g.fail(w, r.Host, egress.Explain(err))
		return
	}
	defer server.Close()
	g.join(w, server)
}

// init takes the process over if git has started it as ssh.
func init() {
	gateway := os.Getenv(sshVar)
	if gateway == "" {
		return
	}
	if err := actAsSSH(gateway, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "ssh:", err)
		os.Exit(255)
	}
	os.Exit(0)
}

// actAsSSH leaves a repository that no source covers to the real ssh.
func actAsSSH(gateway string, args []string) error {
	proxy, err := url.Parse(gateway)
	if err != nil {
		return err
	}
	address, repository, err := readSSHArguments(args)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", proxy.Host)
	if err != nil {
		return err
	}
	server, err := egress.Tunnel(conn, proxy.User, address, http.Header{repositoryHeader: {repository}})
	if errors.Is(err, egress.TunnelError(http.StatusNotFound)) {
		return becomeSSH(args)
	}
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(server, os.Stdin) // git reports a connection that breaks
	}()
	_, err = io.Copy(os.Stdout, server)
	return err
}

// readSSHArguments takes what git passes: options, [USER@]HOST, and git-upload-pack 'PATH'. The repository is as "USER PATH".
func readSSHArguments(args []string) (address, repository string, err error) {
	if len(args) < 2 {
		return "", "", errors.New("these are not git's arguments")
	}
	quoted, isFetch := strings.CutPrefix(args[len(args)-1], "git-upload-pack ")
	if !isFetch {
		return "", "", errors.New("a source's key is for fetching alone")
	}
	user, host, hasUser := strings.Cut(args[len(args)-2], "@")
	if !hasUser {
		host = user
		user = "git"
	}
	port := "22"
	if i := slices.Index(args, "-p"); i >= 0 {
		port = args[i+1]
	}
	return net.JoinHostPort(host, port), user + " " + strings.Trim(quoted, "'"), nil
}

func becomeSSH(args []string) error {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return errors.New("no source covers this repository; add one with its SSH key")
	}
	return syscall.Exec(ssh, append([]string{"ssh"}, args...), os.Environ())
}
