package claim

import (
	"maps"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/seal"
)

// A Record is a claim that a stack has on an object. Its JSON is what the store takes.
type Record struct {
	ID        string    `json:"id"`
	Key       string    `json:"key"`
	Place     Place     `json:"place"`
	Name      string    `json:"object"`     // of the object, with secrets masked
	Address   string    `json:"address"`    // of the resource, with secrets masked
	Imported  bool      `json:"imported"`   // the object is known by an import's id alone
	Inside    bool      `json:"inside"`     // of the object, where any number of stacks may have something
	DoubtedBy string    `json:"doubted_by"` // the run after which the object may exist outside the state
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Object returns what the claim is on.
func (r Record) Object() Object { return Object{Key: r.Key, Name: r.Name, Where: r.Place} }

// A Set is some claims of one stack, by id.
type Set map[string]Record

// A Holder is the resource that makes a claim.
type Holder struct {
	Address  string
	Imported bool
	Mask     seal.Mask
}

func (h Holder) record(object Object) Record {
	return Record{
		ID:      object.ID(),
		Key:     object.Key,
		Place:   object.Where,
		Name:    h.Mask.Column(object.Name),
		Address: h.Mask.AddressColumn(h.Address),
	}
}

// Add does nothing for no object.
func (set Set) Add(h Holder, object *Object) {
	if object == nil {
		return
	}
	r := h.record(*object)
	r.Imported = h.Imported
	set[r.ID] = r
}

// AddInside makes one claim for each container, however many of the stack's resources lie in it.
func (set Set) AddInside(h Holder, insides []Object) {
	for _, inside := range insides {
		r := h.record(inside)
		r.Inside = true
		set[r.ID] = r
	}
}

// An Index has a stack's claims by key, oldest first.
type Index map[string][]Record

// Index returns the set's claims by key.
func (set Set) Index() Index {
	index := Index{}
	oldestFirst := func(a, b Record) int { return a.CreatedAt.Compare(b.CreatedAt) }
	for _, r := range slices.SortedFunc(maps.Values(set), oldestFirst) {
		index[r.Key] = append(index[r.Key], r)
	}
	return index
}

// Find returns the oldest claim that may be on the object. A claim's id changes as more is learned of where its object is.
func (index Index) Find(object Object) (Record, bool) {
	for _, r := range index[object.Key] {
		if object.MayBe(r.Object()) {
			return r, true
		}
	}
	return Record{}, false
}

// An Applied is what a run has left behind, by the addresses that claims show.
type Applied struct {
	RunID   string
	InState map[string]bool
	Outside map[string]bool // the resources whose objects may exist outside the state
}

// After returns the claims of a state, together with those of the earlier ones whose objects may exist outside it.
// Each claim is dated from the earlier one on the same object, since the older of two stacks' claims has more rights.
func (set Set) After(earlier Set, run Applied) Set {
	merged := Set{}
	before := earlier.Index()
	for id, r := range set {
		if old, found := before.Find(r.Object()); found {
			r.CreatedAt = old.CreatedAt
		}
		merged[id] = r
	}
	now := set.Index()
	for id, r := range earlier {
		_, isInState := now.Find(r.Object())
		switch {
		case isInState:
			continue
		case r.Imported && run.InState[r.Address]:
			r.DoubtedBy = ""
		case r.DoubtedBy != "" && r.DoubtedBy != run.RunID:
		case run.Outside[r.Address]:
			r.DoubtedBy = run.RunID
		default:
			continue
		}
		merged[id] = r
	}
	return merged
}

// MarkUncertain puts in doubt the claims at addresses that a state no longer has, since their objects still exist.
func (set Set) MarkUncertain(inState map[string]bool, runID string) {
	for id, r := range set {
		if !inState[r.Address] && r.DoubtedBy == "" {
			r.DoubtedBy = runID
			set[id] = r
		}
	}
}

// Renewing returns claims that were made anew under other rules, with the age of the earlier ones at their addresses,
// and with those earlier ones that no state shows. During a run that is any of them, since it may be reserved.
func (set Set) Renewing(earlier Set, duringRun bool) Set {
	merged := maps.Clone(set)
	byAddress := map[string][]string{}
	for id, r := range set {
		byAddress[r.Address] = append(byAddress[r.Address], id)
	}
	for id, old := range earlier {
		successors := byAddress[old.Address]
		for _, successor := range successors {
			r := merged[successor]
			r.CreatedAt = old.CreatedAt
			merged[successor] = r
		}
		if duringRun || old.Imported || old.DoubtedBy != "" || successors == nil {
			merged[id] = old
		}
	}
	return merged
}
