package providerproxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/hashicorp/terraform-exec/tfexec"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
)

const lineFD = 3

// serve is the proxy's life.
func serve(path string) error {
	// It is for the engine to stop its providers. Caught rather than ignored, which they would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	syscall.CloseOnExec(lineFD)
	line := os.NewFile(lineFD, "line")
	listed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var providers []Provider
	if err := json.Unmarshal(listed, &providers); err != nil {
		return err
	}
	p, err := listen(providers)
	if err != nil {
		return err
	}
	defer p.end()
	reattach, err := json.Marshal(p.reattach)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(line, "TF_REATTACH_PROVIDERS=%s\n", reattach); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, line)
	return err
}

// A proxy has a socket for each provider.
type proxy struct {
	sockets  string // their folder
	pools    []*pool
	reattach tfexec.ReattachInfo
}

func listen(providers []Provider) (*proxy, error) {
	sockets, err := os.MkdirTemp("", "proxy")
	if err != nil {
		return nil, err
	}
	p := &proxy{sockets: sockets, reattach: tfexec.ReattachInfo{}}
	for _, provider := range providers {
		if err := p.add(provider); err != nil {
			return nil, fmt.Errorf("stand in for %s: %w", provider.Address, err)
		}
	}
	return p, nil
}

func (p *proxy) add(provider Provider) error {
	speaks, isKnown := protocols[provider.Schema.Protocol]
	if !isKnown {
		return fmt.Errorf("protocol %d is unknown", provider.Schema.Protocol)
	}
	socket := filepath.Join(p.sockets, strconv.Itoa(len(p.pools)))
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	processes := &pool{Provider: provider, speaks: speaks}
	server := grpc.NewServer(
		grpc.Creds(doorman{TransportCredentials: insecure.NewCredentials(), pool: processes}),
		grpc.UnknownServiceHandler(handle),
		grpc.MaxRecvMsgSize(math.MaxInt32), // the provider and the engine have their own limits
	)
	go server.Serve(listener) //nolint:errcheck // it ends with the process
	p.pools = append(p.pools, processes)
	p.reattach[provider.Address] = tfexec.ReattachConfig{
		Protocol:        "grpc",
		ProtocolVersion: provider.Schema.Protocol,
		Pid:             os.Getpid(),
		Test:            true, // or the engine would kill this process when it is done with its first instance
		Addr:            tfexec.ReattachConfigAddr{Network: "unix", String: socket},
	}
	return nil
}

func (p *proxy) end() {
	var ending sync.WaitGroup
	for _, processes := range p.pools {
		ending.Go(processes.end)
	}
	ending.Wait()
	_ = os.RemoveAll(p.sockets) // or it goes with the run's folder
}

func handle(_ any, engine grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(engine)
	caller, _ := peer.FromContext(engine.Context())
	return caller.AuthInfo.(*instance).answer(method, engine) // the doorman has given it one
}

// A doorman lets in the processes of this sandbox alone, since an engine speaks no TLS to a provider that it has not started.
// It makes an instance for each connection.
type doorman struct {
	credentials.TransportCredentials

	pool *pool
}

func (d doorman) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if !isInThisSandbox(conn.(*net.UnixConn)) {
		return nil, nil, errors.New("the caller is not of this run")
	}
	return conn, &instance{pool: d.pool}, nil
}
