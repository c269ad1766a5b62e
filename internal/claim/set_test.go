package claim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/testenv"
)

func recordAt(address, key string, age int64) Record {
	return Record{ID: key, Key: key, Address: address, CreatedAt: time.Unix(age, 0)}
}

func TestClaimsFollowTheStateAndKeepWhatMayExistOutsideIt(t *testing.T) {
	imported := recordAt("imported", "4", 1)
	imported.Imported = true
	doubted := recordAt("doubted", "5", 1)
	doubted.DoubtedBy = "earlier"
	earlier := Set{"1": recordAt("stays", "1", 1), "2": recordAt("deleted", "2", 1), "3": recordAt("begun", "3", 1), "4": imported, "5": doubted}
	run := Applied{RunID: "this", InState: map[string]bool{"stays": true, "imported": true}, Outside: map[string]bool{"begun": true}}

	got := map[string]string{}
	for _, r := range (Set{"1": recordAt("stays", "1", 9)}).After(earlier, run) {
		got[r.Address] = fmt.Sprint(r.CreatedAt.Unix(), " ", r.DoubtedBy)
	}
	testenv.Equal(t, "claims", got, map[string]string{"stays": "1 ", "begun": "1 this", "imported": "1 ", "doubted": "1 earlier"})
}

func TestOfTwoStacksWithOneObjectTheFirstMayChangeIt(t *testing.T) {
	object := &Object{Key: "k"}
	for name, c := range map[string]struct {
		own       Set
		planned   Planned
		override  Override
		isRefused bool
	}{
		"a newcomer":            {planned: Planned{Holds: object, Touches: true}, isRefused: true},
		"a plan that is idle":   {planned: Planned{Holds: object}},
		"the first":             {own: Set{"k": recordAt("a", "k", 1)}, planned: Planned{Holds: object, Touches: true}},
		"the second":            {own: Set{"k": recordAt("a", "k", 9)}, planned: Planned{Holds: object, Touches: true}, isRefused: true},
		"the first, redirected": {own: Set{"k": recordAt("a", "k", 1)}, planned: Planned{Holds: object, Touches: true, Redirected: true}, isRefused: true},
		"our override":          {planned: Planned{Holds: object, Touches: true}, override: Override{"us", "a", "them"}},
		"their override":        {planned: Planned{Holds: object, Touches: true}, override: Override{"them", "b", "us"}},
	} {
		others := Others{
			StackID:    "us",
			ByKey:      map[string][]Other{"k": {{Record: recordAt("b", "k", 5), StackID: "them"}}},
			Overridden: map[Override]bool{c.override: true},
		}
		_, isRefused := others.OwnerOf("a", c.planned, c.own.Index())
		testenv.Equal(t, name, isRefused, c.isRefused)
	}
}
