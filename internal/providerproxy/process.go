package providerproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// A process is a provider that has been started as an engine would start it.
type process struct {
	name    string
	version int // of the protocol
	client  *plugin.Client
	conn    *grpc.ClientConn
	crash   *crashLog

	validated atomic.Pointer[message] // the last configuration that it was asked to validate
}

func start(executable string) (*process, error) {
	p := &process{name: filepath.Base(executable), crash: &crashLog{}}
	versions := map[int]plugin.PluginSet{}
	for version := range protocols {
		versions[version] = plugin.PluginSet{}
	}
	p.client = plugin.NewClient(&plugin.ClientConfig{
		Cmd:              exec.Command(executable),
		HandshakeConfig:  handshake,
		VersionedPlugins: versions,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		AutoMTLS:         os.Getenv("TF_DISABLE_PLUGIN_TLS") == "",
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
		Stderr:           p.crash,
	})
	client, err := p.client.Client()
	if err != nil {
		p.end()
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	p.version = p.client.NegotiatedVersion()
	p.conn = client.(*plugin.GRPCClient).Conn // no other protocol is allowed
	return p, nil
}

// end asks the provider to exit, kills it if it does not, and prints what it has left if it has crashed.
func (p *process) end() {
	p.client.Kill()
	if trace := p.crash.String(); trace != "" {
		fmt.Fprintf(os.Stderr, "\nStack trace from the %s plugin:\n\n%s\nError: The %s plugin crashed!\n", p.name, trace, p.name)
	}
}

func (p *process) call(ctx context.Context, method string, request []byte) ([]byte, error) {
	var response message
	err := p.conn.Invoke(ctx, method, messageOf(request), &response)
	return bytesOf(&response), err
}

// forward passes a call on, whichever of its two directions are streams. It returns the provider's own status.
func (p *process) forward(method string, first *message, engine grpc.ServerStream) error {
	provider, err := p.conn.NewStream(engine.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	go sendRequests(first, engine, provider)
	for {
		var response message
		err := provider.RecvMsg(&response)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := engine.SendMsg(&response); err != nil {
			return err
		}
	}
}

// sendRequests needs to report no error, since the responses then end with it too.
func sendRequests(request *message, engine grpc.ServerStream, provider grpc.ClientStream) {
	for provider.SendMsg(request) == nil {
		request = &message{}
		if engine.RecvMsg(request) != nil {
			_ = provider.CloseSend() // it never fails
			return
		}
	}
}
