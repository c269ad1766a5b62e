package stack

import (
	"context"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/tenant"
)

// readState takes the state that an order brings, if it does, and returns its objects.
func (c *checked) readState(file []byte, faults *fault.Fields) (objects map[string]string) {
	if file == nil {
		return nil
	}
	var err error
	if c.adopted, err = state.ParseForeign(file); err == nil {
		objects, err = c.adopted.Objects()
	}
	if err != nil {
		faults.Add("state", "%v", err)
	}
	return objects
}

// adopt makes the order's state the first of its new stack.
func (s *Service) adopt(ctx context.Context, l *locked, c checked) error {
	var secrets Secrets
	shared := c.workspace.Reveal()
	secrets.Give(c.resolve().Values, shared.Variables, shared.Env)
	number, err := s.states.Add(ctx, l.Tx, l.stack, l.run, c.adopted, secrets.learn(c.adopted))
	if err != nil {
		return err
	}
	if err := l.takeState(ctx, number, c.adopted, secrets); err != nil {
		return err
	}
	if err := l.audit(ctx, "stack.adopt", tenant.Details{"lineage": c.adopted.Lineage()}); err != nil {
		return err
	}
	return l.saveStack(ctx)
}
