package providerproxy

import (
	"context"
	"fmt"
	"sync"
)

// A pool has the processes of one provider.
//
// Calls that need no configuration share one, the spare. A configuration gets a process for itself alone:
// the spare if that is idle, and otherwise a new one. So a provider with one configuration starts once in a command.
type pool struct {
	Provider

	speaks protocol

	mu      sync.Mutex
	spare   *spare // nil until a call needs one
	started []*process
}

type spare struct {
	process func() (*process, error) // starts it, once
	calls   int                      // under way
}

// share returns the spare for one call.
func (p *pool) share() (_ *process, done func(), err error) {
	p.mu.Lock()
	if p.spare == nil {
		p.spare = &spare{process: sync.OnceValues(p.start)}
	}
	shared := p.spare
	shared.calls++
	p.mu.Unlock()

	done = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		shared.calls--
	}
	provider, err := shared.process()
	return provider, done, err
}

// take returns a process that no other call will be given.
func (p *pool) take() (*process, error) {
	p.mu.Lock()
	get := p.start
	if p.spare != nil && p.spare.calls == 0 {
		get = p.spare.process
		p.spare = nil
	}
	p.mu.Unlock()
	return get()
}

// retireSpare returns nil if there is no spare. No later call is given the one that it returns.
func (p *pool) retireSpare() (*process, error) {
	p.mu.Lock()
	retired := p.spare
	p.spare = nil
	p.mu.Unlock()
	if retired == nil {
		return nil, nil
	}
	return retired.process()
}

func (p *pool) start() (*process, error) {
	provider, err := start(p.Executable)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.started = append(p.started, provider)
	p.mu.Unlock()

	if provider.version != p.Schema.Protocol {
		return nil, fmt.Errorf("%s now speaks protocol %d, and not %d", provider.name, provider.version, p.Schema.Protocol)
	}
	if p.Schema.isOptional() {
		return provider, nil
	}
	_, err = provider.call(context.Background(), p.speaks.method(p.speaks.getSchema), nil)
	return provider, err
}

// end ends all processes.
func (p *pool) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ending sync.WaitGroup
	for _, provider := range p.started {
		ending.Go(provider.end)
	}
	ending.Wait()
}
