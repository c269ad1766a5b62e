// Package budget bounds what all of a process's work may use at once, and each tenant's part of that.
package budget

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Budget is an amount of something that this process's work shares, in order of arrival. No tenant has more than a part of it.
type Budget struct {
	exempt    int64 // an amount up to this never waits, and is not counted
	perTenant int64
	all       *semaphore.Weighted

	mu       sync.Mutex
	byTenant map[string]*semaphore.Weighted
}

// New returns a Budget. A larger amount than perTenant counts as that, so it waits only until it has its tenant's whole part.
func New(total, perTenant, exempt int64) *Budget {
	return &Budget{exempt: exempt, perTenant: perTenant, all: semaphore.NewWeighted(total), byTenant: map[string]*semaphore.Weighted{}}
}

func (b *Budget) partOf(tenantID string) *semaphore.Weighted {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byTenant[tenantID] == nil {
		b.byTenant[tenantID] = semaphore.NewWeighted(b.perTenant)
	}
	return b.byTenant[tenantID]
}

// A Hold is what one piece of work has of a budget. It is for one goroutine. A nil Hold never waits.
type Hold struct {
	budget   *Budget
	tenantID string
	amount   int64
}

// For returns an empty hold. Work that has two holds on one budget can wait for itself.
func (b *Budget) For(tenantID string) *Hold { return &Hold{budget: b, tenantID: tenantID} }

// Need returns once the hold has at least this amount. While it waits it has nothing, so two holds never wait for each other.
func (h *Hold) Need(ctx context.Context, amount int64) error {
	if h == nil || amount <= h.budget.exempt {
		return nil
	}
	amount = min(amount, h.budget.perTenant)
	if amount <= h.amount {
		return nil
	}
	h.Release()
	// The tenant's own line comes first, so that the common line never has more than its part ahead of another tenant.
	part := h.budget.partOf(h.tenantID)
	if err := part.Acquire(ctx, amount); err != nil {
		return err
	}
	if err := h.budget.all.Acquire(ctx, amount); err != nil {
		part.Release(amount)
		return err
	}
	h.amount = amount
	collector.note(amount)
	return nil
}

// Release gives all back. The hold can be used again.
func (h *Hold) Release() {
	if h == nil || h.amount == 0 {
		return
	}
	collector.note(-h.amount)
	h.budget.all.Release(h.amount)
	h.budget.partOf(h.tenantID).Release(h.amount)
	h.amount = 0
}

// Until is Need for work that lasts as long as ctx, such as a request with its answer.
func (b *Budget) Until(ctx context.Context, tenantID string, amount int64) error {
	hold := b.For(tenantID)
	if err := hold.Need(ctx, amount); err != nil {
		return err
	}
	if hold.amount > 0 {
		context.AfterFunc(ctx, hold.Release)
	}
	return nil
}
