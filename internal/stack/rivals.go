package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A rival is another stack's hold on an object.
type rival struct {
	stackID, stackName string
	status             Status
	address            string
	object             claim.Object
	since              time.Time
}

func (r rival) String() string {
	text := fmt.Sprintf("the stack %s (%s)", r.stackName, r.stackID)
	if r.status == db.StackStatusDestroyed {
		text += ", whose interrupted run may have made it"
	}
	return text
}

// rivals are the holds of a scope's other stacks on some objects.
type rivals struct {
	stackID    string
	byKey      map[string][]rival
	overridden map[db.ClaimOverride]bool
}

// findRivals looks for claims on the objects. Among the stakes, it looks for those whose objects go by an id, which other stacks'
// resources may have; and for any that is redirected, since that may have left its workspace's scope.
func findRivals(ctx context.Context, q *db.Queries, stack db.Stack, scope string, objects []claim.Object, stakes []claim.Stake) (rivals, error) {
	r := rivals{stackID: stack.ID, byKey: map[string][]rival{}, overridden: map[db.ClaimOverride]bool{}}
	query := db.FindRivalClaimsParams{TenantID: stack.TenantID, StackID: stack.ID, WorkspaceID: stack.WorkspaceID, Scope: scope}
	query.WholeTenant = slices.ContainsFunc(stakes, func(s claim.Stake) bool { return s.Redirected })
	for _, o := range objects {
		query.Keys = append(query.Keys, o.Key)
	}
	claims, err := q.FindRivalClaims(ctx, query)
	if err != nil {
		return r, fmt.Errorf("read claims: %w", err)
	}
	for _, row := range claims {
		c := row.Claim
		r.byKey[c.Key] = append(r.byKey[c.Key], rival{c.StackID, row.StackName, row.StackStatus, c.Address, objectOf(c), c.CreatedAt})
	}
	if err := r.addHolders(ctx, q, query, stakes); err != nil || len(r.byKey) == 0 {
		return r, err
	}

	stackIDs := []string{stack.ID}
	for _, list := range r.byKey {
		for _, other := range list {
			stackIDs = append(stackIDs, other.stackID)
		}
	}
	overrides, err := q.ListOverrides(ctx, stack.TenantID, stackIDs)
	for _, o := range overrides {
		r.overridden[db.ClaimOverride{StackID: o.StackID, OtherID: o.OtherID, Address: o.Address}] = true
	}
	return r, err
}

func (r rivals) addHolders(ctx context.Context, q *db.Queries, in db.FindRivalClaimsParams, importing []claim.Stake) error {
	query := db.FindRivalResourcesParams{TenantID: in.TenantID, StackID: in.StackID, WorkspaceID: in.WorkspaceID, Scope: in.Scope}
	keys := map[[2]string]string{}
	for _, s := range importing {
		if s.ImportID != "" {
			id := fault.Sentence(s.ImportID)
			query.Types, query.Ids, keys[[2]string{s.Type, id}] = append(query.Types, s.Type), append(query.Ids, id), s.Holds.Key
		}
	}
	if len(keys) == 0 {
		return nil
	}
	holders, err := q.FindRivalResources(ctx, query)
	for _, h := range holders {
		if key := keys[[2]string{h.Type, h.ID}]; key != "" {
			r.byKey[key] = append(r.byKey[key], rival{stackID: h.StackID, stackName: h.StackName, status: h.StackStatus, address: h.Address, object: claim.Object{Key: key}})
		}
	}
	return err
}

// all yields the rivals for the object of the resource at this address, the longest-standing first. No object has none.
func (r rivals) all(address string, object *claim.Object) iter.Seq[*rival] {
	return func(yield func(*rival) bool) {
		if object == nil {
			return
		}
		for _, other := range r.byKey[object.Key] {
			overridden := r.overridden[db.ClaimOverride{StackID: r.stackID, OtherID: other.stackID, Address: address}] ||
				r.overridden[db.ClaimOverride{StackID: other.stackID, OtherID: r.stackID, Address: other.address}]
			if object.MayBe(other.object) && !overridden && !yield(&other) {
				return
			}
		}
	}
}

// of returns the first of all, or nil.
func (r rivals) of(address string, object *claim.Object) *rival {
	for other := range r.all(address, object) {
		return other
	}
	return nil
}

func objectOf(c db.Claim) claim.Object {
	object := claim.Object{Key: c.Key, Name: c.Object}
	_ = json.Unmarshal(c.Place, &object.Where) // it was stored from a Place
	return object
}
