package claim

import "fmt"

// An Other is another stack's claim on an object.
type Other struct {
	Record

	StackID     string
	StackName   string
	IsDestroyed bool // so that the claim is in doubt
}

// String names the stack, for messages.
func (o Other) String() string {
	text := fmt.Sprintf("the stack %s (%s)", o.StackName, o.StackID)
	if o.IsDestroyed {
		text += ", whose interrupted run may have made it"
	}
	return text
}

// An Override is an admin's word that the resource at Address in one stack is none of another stack's objects.
type Override struct{ StackID, Address, OtherID string }

// Others are the claims of other stacks that may conflict with those of one.
type Others struct {
	StackID    string
	ByKey      map[string][]Other // oldest first
	Overridden map[Override]bool
}

// On returns the other claims on the object of the stack's resource at an address, oldest first. No object has none.
func (o Others) On(address string, object *Object) (matches []Other) {
	if object == nil {
		return nil
	}
	for _, other := range o.ByKey[object.Key] {
		ours := Override{StackID: o.StackID, Address: address, OtherID: other.StackID}
		theirs := Override{StackID: other.StackID, Address: other.Address, OtherID: o.StackID}
		if object.MayBe(other.Object()) && !o.Overridden[ours] && !o.Overridden[theirs] {
			matches = append(matches, other)
		}
	}
	return matches
}

// OwnerOf returns the claim that forbids a plan to create, import or change its object.
// Of two stacks that both hold one object, the first may still change it.
func (o Others) OwnerOf(address string, planned Planned, own Index) (Other, bool) {
	others := o.On(address, planned.Holds)
	if len(others) == 0 || !planned.Touches {
		return Other{}, false
	}
	ours, isHeld := own.Find(*planned.Holds)
	isFirst := isHeld && !planned.Redirected && !others[0].CreatedAt.Before(ours.CreatedAt)
	return others[0], !isFirst
}

// Contested returns the objects that a plan acts on.
func Contested(planned []Planned) (objects []Object) {
	for _, p := range planned {
		if p.Drops != nil {
			objects = append(objects, *p.Drops)
		}
		if p.Empties != nil {
			objects = append(objects, *p.Empties)
		}
		if p.Holds != nil && p.Touches {
			objects = append(objects, *p.Holds)
		}
	}
	return objects
}
