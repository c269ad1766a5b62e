package label

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestEditTowardsAnySetGivesThatSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() Set {
		set := Set{}
		for range random.IntN(6) {
			set[fmt.Sprint("k", random.IntN(6))] = fmt.Sprint(random.IntN(3))
		}
		return set
	}
	for range 500 {
		var faults fault.Fields
		from, to := draw(), draw()
		testenv.Equal(t, "labels", from.Apply(from.Towards(to), &faults), to)
		testenv.Must(t, faults.Err())
	}
}

func TestBadLabelNamesItsCause(t *testing.T) {
	rules := Rules{Fixed: Set{"env": "prod"}, Required: []string{"env", "team"}}
	for pairs, want := range map[string]string{
		"team":            "must have the form key=value",
		"team=a,team=b":   "twice",
		"team=a,1st=b":    "is not a label's key",
		"team=":           "must have a value",
		"team=a,env=test": "by the workspace",
		"":                "is required",
	} {
		var faults fault.Fields
		given := Set{}.Apply(Edit{Set: Parse("labels", strings.Split(pairs, ","), &faults)}, &faults)
		rules.CheckGiven(given, &faults)
		rules.CheckRequired(given, &faults)
		testenv.Contains(t, fmt.Sprint(faults.Err()), want)
	}
}
