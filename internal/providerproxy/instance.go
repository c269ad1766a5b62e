package providerproxy

import (
	"context"
	"path"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

// An instance is what the engine takes for one provider process. It opens a connection for each.
type instance struct {
	credentials.CommonAuthInfo // so that gRPC hands the instance to each call of its connection

	pool *pool

	mu        sync.Mutex
	own       *process // once it is configured
	validated *message // the last configuration that it was asked to validate
}

func (*instance) AuthType() string { return "local" }

// answer serves one call.
func (i *instance) answer(method string, engine grpc.ServerStream) error {
	speaks := i.pool.speaks
	service, call := path.Split(method)
	if service != speaks.service+"/" { // go-plugin's own services, which an engine does without
		return status.Error(codes.Unimplemented, "unknown service")
	}
	request := &message{}
	if err := engine.RecvMsg(request); err != nil {
		return err
	}
	schema := i.pool.Schema
	switch call {
	case speaks.getSchema:
		return engine.SendMsg(messageOf(schema.Types))
	case getIdentities:
		if !schema.HasIdentities {
			return status.Error(codes.Unimplemented, "unknown method")
		}
		return engine.SendMsg(messageOf(schema.Identities))
	case speaks.stop:
		return i.stop(method, request, engine)
	case speaks.validateConfig:
		i.noteValidated(request)
	case speaks.configure:
		if err := i.takeProcess(engine.Context()); err != nil {
			return unavailable(err)
		}
	}
	return i.forward(method, request, engine)
}

func (i *instance) forward(method string, request *message, engine grpc.ServerStream) error {
	if own := i.ownProcess(); own != nil {
		return own.forward(method, request, engine)
	}
	shared, done, err := i.pool.share()
	defer done()
	if err != nil {
		return unavailable(err)
	}
	if path.Base(method) == i.pool.speaks.validateConfig {
		shared.validated.Store(request)
	}
	return shared.forward(method, request, engine)
}

// stop starts no process only to stop it.
func (i *instance) stop(method string, request *message, engine grpc.ServerStream) error {
	if own := i.ownProcess(); own != nil {
		return own.forward(method, request, engine)
	}
	retired, err := i.pool.retireSpare()
	if err != nil {
		return unavailable(err)
	}
	if retired == nil {
		return engine.SendMsg(&message{})
	}
	return retired.forward(method, request, engine)
}

func (i *instance) ownProcess() *process {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.own
}

func (i *instance) noteValidated(request *message) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.validated = request
}

// takeProcess gives the instance a process of its own. As under an engine, the last configuration that this has validated is the instance's.
func (i *instance) takeProcess(ctx context.Context) (err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.own != nil {
		return nil
	}
	own, err := i.pool.take()
	if err != nil {
		return err
	}
	i.own = own
	if i.validated == nil || i.validated == own.validated.Load() {
		return nil
	}
	speaks := i.pool.speaks
	_, err = own.call(ctx, speaks.method(speaks.validateConfig), bytesOf(i.validated))
	return err
}

// unavailable reports a provider that does not start. One that has died has the status for that already.
func unavailable(err error) error {
	if _, hasStatus := status.FromError(err); hasStatus {
		return err
	}
	return status.Error(codes.FailedPrecondition, err.Error())
}
