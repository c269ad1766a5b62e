package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tree"
)

// SealedFiles are the files that a stack keeps of its runs, as they are stored.
type SealedFiles struct {
	sealed []byte // nil for none
	size   int64
}

// SealKeptFiles takes a while for large files, so it comes before the transaction.
func (r Reader) SealKeptFiles(tenantID, stackID string, files tree.Tree) (SealedFiles, error) {
	if len(files) == 0 {
		return SealedFiles{}, nil
	}
	sealed, err := r.keys.SealStream(keptAt(tenantID, stackID), files.WriteTar)
	return SealedFiles{sealed: sealed, size: files.Size()}, err
}

// SetKeptFiles replaces a stack's kept files.
func (tx *Tx) SetKeptFiles(ctx context.Context, stack *lifecycle.Stack, files SealedFiles) (err error) {
	if files.sealed == nil {
		err = tx.Queries.DeleteKeptFiles(ctx, stack.TenantID, stack.ID)
	} else {
		err = tx.Queries.SaveKeptFiles(ctx, stack.TenantID, stack.ID, files.sealed, files.size)
	}
	if err != nil {
		return fmt.Errorf("store the run's files: %w", err)
	}
	return nil
}

// KeptFiles returns the files that a stack's runs have made, once the hold has room for them beside those of its version.
func (r Reader) KeptFiles(ctx context.Context, stack *lifecycle.Stack, version tree.Tree, memory *budget.Hold) (tree.Tree, error) {
	size, err := r.Queries.GetKeptSize(ctx, stack.TenantID, stack.ID)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the size of the stack's files: %w", err)
	}
	if err := memory.Need(ctx, 2*(version.Size()+size)); err != nil {
		return nil, err
	}
	sealed, err := r.Queries.GetKeptFiles(ctx, stack.TenantID, stack.ID)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the stack's files: %w", err)
	}
	archive, err := r.keys.Open(keptAt(stack.TenantID, stack.ID), sealed)
	if err != nil {
		return nil, err
	}
	return tree.FromTar(archive)
}

func keptAt(tenantID, stackID string) seal.Place {
	return seal.At("kept_files.files", tenantID, stackID)
}
