// Package outdated finds the values that a stack uses, and that have changed since its last apply.
package outdated

import (
	"context"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// Find names those values, as in dependency.network.vpc_id.
func Find(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack) ([]string, error) {
	if !stack.IsLive() || stack.Status == lifecycle.StackProvisioning {
		return nil, nil
	}
	_, changed, err := dependency.Renew(ctx, r, stack, stack.Dependencies)
	return changed, err
}
