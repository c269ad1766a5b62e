package stack

import (
	"context"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/tenant"
)

// checkAdoption reads the state that an order brings, and returns its objects. Adopting is for admins,
// because whoever writes a state can have the workspace's credentials destroy any object.
func (c *checked) checkAdoption(actor tenant.Actor, file []byte, faults *fault.Fields) (objects map[string]string, err error) {
	if err := actor.MayIn(tenant.Administer, c.workspace.ID); err != nil {
		return nil, err
	}
	if c.adopted, err = state.ParseForeign(file); err != nil {
		faults.Add("state", "%v", err)
		return nil, nil
	}
	return c.adopted.Objects()
}

// adopt makes the order's state the first of its new stack.
func (s *Service) adopt(ctx context.Context, l *locked, c checked) error {
	var secrets Secrets
	shared := c.workspace.Reveal()
	secrets.Give(c.resolved.Values, shared.Variables, shared.Env)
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
