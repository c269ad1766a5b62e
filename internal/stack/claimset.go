package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/seal"
)

// A claimRow is a claim as the query PutClaims takes it.
type claimRow struct {
	ID        string      `json:"id"`
	Key       string      `json:"key"`
	Place     claim.Place `json:"place"`
	Object    string      `json:"object"`
	Address   string      `json:"address"`
	Imported  bool        `json:"imported"`
	DoubtedBy string      `json:"doubted_by"`
	CreatedAt time.Time   `json:"-"`
}

func (c claimRow) object() claim.Object {
	return claim.Object{Key: c.Key, Name: c.Object, Where: c.Place}
}

// A claimSet is some claims of one stack, by id.
type claimSet map[string]claimRow

// add does nothing for no object.
func (set claimSet) add(object *claim.Object, address string, imported bool, mask seal.Mask) {
	if object != nil {
		id := object.ID()
		set[id] = claimRow{ID: id, Key: object.Key, Place: object.Where, Object: shown(mask, object.Name), Address: shown(mask, address), Imported: imported}
	}
}

func (set claimSet) keep(c claimRow, doubtedBy string) {
	c.DoubtedBy = doubtedBy
	set[c.ID] = c
}

func (l *locked) claims(ctx context.Context) (claimSet, error) {
	rows, err := l.ListClaims(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return nil, fmt.Errorf("read claims: %w", err)
	}
	set := make(claimSet, len(rows))
	for _, c := range rows {
		set[c.ID] = claimRow{c.ID, c.Key, objectOf(c).Where, c.Object, c.Address, c.Imported, c.DoubtedBy, c.CreatedAt}
	}
	return set, nil
}

func (l *locked) putClaims(ctx context.Context, set claimSet) error {
	if len(set) == 0 {
		return nil
	}
	encoded, err := json.Marshal(slices.Collect(maps.Values(set)))
	if err == nil {
		err = l.PutClaims(ctx, l.stack.TenantID, l.stack.ID, encoded)
	}
	if err != nil {
		return fmt.Errorf("store claims: %w", err)
	}
	return nil
}
