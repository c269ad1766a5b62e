package catalog

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/store/db"
)

// addressInputs returns the inputs of a prepared version that decide where a provider connects to, also through its components.
func (s *Service) addressInputs(ctx context.Context, actor access.Actor, v *Version, m engine.Module) ([]string, error) {
	ofComponents := map[string][]string{}
	for _, c := range v.Schema.Components {
		part, err := s.Version(ctx, actor, c.Item, c.Version)
		if err != nil {
			return nil, err
		}
		ofComponents[c.Name] = part.AddressInputs
	}
	config := module.Root{Files: m.Files, Dir: m.Subdir}.Config(m.Engine == engine.Tofu)
	return config.AddressInputs(&v.Schema, claim.IsAddress, ofComponents), nil
}

// TraceAddresses finds the address inputs of the ready versions that have no record of them.
// A migration cannot, since their files are sealed. Any number of processes may call it at once.
func (s *Service) TraceAddresses(ctx context.Context) error {
	rows, err := s.db.ListUntracedVersions(ctx)
	if err != nil {
		return fmt.Errorf("list untraced versions: %w", err)
	}
	for _, row := range rows {
		if err := s.traceAddresses(ctx, row); err != nil {
			return fmt.Errorf("trace the inputs of %s %s: %w", row.Item, row.Name, err)
		}
	}
	return nil
}

func (s *Service) traceAddresses(ctx context.Context, row db.Version) error {
	actor := access.Service(row.TenantID)
	v, err := toVersion(row)
	if err != nil {
		return err
	}
	memory := budget.Files.For(row.TenantID)
	defer memory.Release()
	m, err := s.Module(ctx, actor, v, memory)
	if err != nil {
		return err
	}
	inputs, err := s.addressInputs(ctx, actor, v, m)
	if err != nil {
		return err
	}
	return s.db.SetAddressInputs(ctx, inputs, row.TenantID, row.ID)
}
