package stack

import (
	"context"
	"encoding/json"

	"github.com/stackyard/stackyard/internal/tenant"
)

// A Source is where an input's value comes from.
type Source string

// The sources, strongest first.
const (
	FromOrder     Source = "order"
	FromWorkspace Source = "workspace"
	FromModule    Source = "module"
)

// An EffectiveInput is what a module's variable would be. A secret has no value.
type EffectiveInput struct {
	Value     json.RawMessage
	Sensitive bool
	Source    Source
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
	resolved := c.version.Schema.Resolve(c.inputs, c.workspace.Reveal().Variables).Redacted()
	effective := map[string]EffectiveInput{}
	for _, in := range c.version.Schema.Inputs {
		value, given := resolved[in.Name]
		switch _, own := c.inputs[in.Name]; {
		case !given, in.NotNull && string(value.JSON) == "null":
			effective[in.Name] = EffectiveInput{in.Default, in.Secret(), FromModule}
		case own:
			effective[in.Name] = EffectiveInput{value.JSON, value.Sensitive, FromOrder}
		default:
			effective[in.Name] = EffectiveInput{value.JSON, value.Sensitive, FromWorkspace}
		}
	}
	return c.version.Name, effective, nil
}
