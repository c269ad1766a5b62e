package stack

import (
	"context"
	"encoding/json"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An EffectiveInput is what a module's variable would be. A secret has no value.
type EffectiveInput struct {
	Value     json.RawMessage
	Sensitive bool
	Source    module.Source
}

// Preflight checks an order's inputs as Order would, and records nothing.
// It returns the version that would be ordered, and each of its inputs.
func (s *Service) Preflight(ctx context.Context, actor tenant.Actor, o Order) (string, map[string]EffectiveInput, error) {
	if _, err := actor.Reach(tenant.Order); err != nil {
		return "", nil, err
	}
	c, err := s.check(ctx, actor, o)
	if err != nil {
		return "", nil, err
	}
	resolved := c.resolve()
	shown, effective := resolved.Values.Redacted(), map[string]EffectiveInput{}
	for _, in := range c.version.Schema.Inputs {
		value, given := shown[in.Name]
		if effective[in.Name] = (EffectiveInput{value.JSON, value.Sensitive, resolved.Sources[in.Name]}); !given && !in.Wired {
			effective[in.Name] = EffectiveInput{in.Default, in.Secret(), module.FromModule}
		}
	}
	return c.version.Name, effective, nil
}
