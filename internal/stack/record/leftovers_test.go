package record

import (
	"testing"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestLeftoversAreWhatWasMadeAndIsNotInTheState(t *testing.T) {
	made := func(address string, stage engine.Stage, id string) engine.Step {
		return engine.Step{Address: address, Action: "create", Stage: stage, ID: id}
	}
	review := plan.Review{Resources: []plan.Resource{
		{Address: "silent", Action: plan.Create},
		{Address: "silent but stored", Action: plan.Create},
		{Address: "edited", Action: plan.Update},
		{Address: "begun", Action: plan.Create},
		{Address: "replaced", Action: plan.Replace},
	}}
	steps := []engine.Step{
		made("stored", engine.Finished, "1"), made("begun", engine.Begun, ""),
		made("finished", engine.Begun, ""), made("finished", engine.Finished, "2"),
		made("replaced", engine.Finished, "new"), made("replaced and stored", engine.Finished, "new"), made("same id", engine.Finished, "name"),
		{Address: "edited", Action: "update", Stage: engine.Begun},
		{Address: "data.a", Action: "read", Stage: engine.Begun},
	}
	before := map[string]string{"edited": "e", "replaced": "old", "replaced and stored": "old", "same id": "name"}
	after := map[string]string{"edited": "e", "replaced": "old", "replaced and stored": "new", "same id": "name", "stored": "1", "silent but stored": ""}
	testenv.Equal(t, "leftovers", FindLeftovers(review, steps, before, after), Leftovers{
		Unrecorded:  []engine.Step{made("begun", engine.Begun, ""), made("finished", engine.Finished, "2"), made("replaced", engine.Finished, "new")},
		Unconfirmed: []string{"silent"},
	})

	left := Leftovers{Unrecorded: []engine.Step{made("begun", engine.Begun, "")}, Unconfirmed: []string{"made", "never made"}}
	testenv.Equal(t, "after a late state", left.Confirm(map[string]string{"begun": "1", "made": "2"}), Leftovers{
		Unrecorded:  []engine.Step{made("begun", engine.Finished, "1"), made("made", engine.Finished, "2")},
		Unconfirmed: []string{"never made"},
	})
}
