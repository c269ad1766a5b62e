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
	Inside    bool        `json:"inside"` // of the object, where any number of stacks may have something
	DoubtedBy string      `json:"doubted_by"`
	CreatedAt time.Time   `json:"created_at,omitzero"`
}

func (c claimRow) object() claim.Object {
	return claim.Object{Key: c.Key, Name: c.Object, Where: c.Place}
}

// A claimSet is some claims of one stack, by id.
type claimSet map[string]claimRow

// A holder is the resource that makes a claim.
type holder struct {
	address  string
	imported bool // its object is known by the import's id alone
	mask     seal.Mask
}

func (h holder) row(object claim.Object) claimRow {
	return claimRow{ID: object.ID(), Key: object.Key, Place: object.Where, Object: shown(h.mask, object.Name), Address: shownAddress(h.mask, h.address)}
}

// add does nothing for no object.
func (set claimSet) add(h holder, object *claim.Object) {
	if object != nil {
		row := h.row(*object)
		row.Imported = h.imported
		set[row.ID] = row
	}
}

// addInside makes one claim for each container, however many of the stack's resources lie in it.
func (set claimSet) addInside(h holder, insides []claim.Object) {
	for _, inside := range insides {
		row := h.row(inside)
		row.Inside = true
		set[row.ID] = row
	}
}

// A claimIndex has a stack's claims by key, oldest first.
type claimIndex map[string][]claimRow

func (set claimSet) index() claimIndex {
	index := claimIndex{}
	oldestFirst := func(a, b claimRow) int { return a.CreatedAt.Compare(b.CreatedAt) }
	for _, c := range slices.SortedFunc(maps.Values(set), oldestFirst) {
		index[c.Key] = append(index[c.Key], c)
	}
	return index
}

// find returns the oldest claim that may be on the object. A claim's id changes as more is learned of where its object is.
func (index claimIndex) find(object claim.Object) (claimRow, bool) {
	for _, c := range index[object.Key] {
		if object.MayBe(c.object()) {
			return c, true
		}
	}
	return claimRow{}, false
}

// inheritAge dates each claim from the earlier one on the same object, since the older of two stacks' claims has more rights.
func (set claimSet) inheritAge(earlier claimSet) {
	index := earlier.index()
	for id, c := range set {
		if old, found := index.find(c.object()); found {
			c.CreatedAt = old.CreatedAt
			set[id] = c
		}
	}
}

// notIn returns the claims on objects that the other set has none on.
func (set claimSet) notIn(other claimSet) (missing []claimRow) {
	index := other.index()
	for _, c := range set {
		if _, found := index.find(c.object()); !found {
			missing = append(missing, c)
		}
	}
	return missing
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
		set[c.ID] = claimRow{
			ID: c.ID, Key: c.Key, Place: objectOf(c).Where, Object: c.Object, Address: c.Address,
			Imported: c.Imported, Inside: c.Inside, DoubtedBy: c.DoubtedBy, CreatedAt: c.CreatedAt,
		}
	}
	return set, nil
}

func (l *locked) replaceClaims(ctx context.Context, set claimSet) error {
	if err := l.DeleteClaimsBut(ctx, l.stack.TenantID, l.stack.ID, slices.Collect(maps.Keys(set))); err != nil {
		return fmt.Errorf("drop claims: %w", err)
	}
	return l.putClaims(ctx, set)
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
