package start

import (
	"maps"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func values(pairs ...string) seal.Values {
	all := seal.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = seal.Value{JSON: []byte(pair[1])}
	}
	return all
}

func schemaOf(inputs ...module.Input) *module.Schema {
	for i := range inputs {
		if inputs[i].Type == cty.NilType {
			inputs[i].Type = cty.Number
		}
	}
	return &module.Schema{Inputs: inputs}
}

func pathsOf(faults fault.Fields) (paths []string) {
	for _, f := range faults {
		paths = append(paths, f.Path)
	}
	return paths
}

func TestUpdateDropsOnlyTheInputsThatItUnsets(t *testing.T) {
	from := schemaOf(module.Input{Name: "max"})
	own := values("max", "50")
	for name, c := range map[string]struct {
		to      module.Input
		request Request
		want    seal.Values
		faults  []string
	}{
		"kept":         {module.Input{Name: "max"}, Request{Action: lifecycle.Update}, own, nil},
		"renamed":      {module.Input{Name: "limit", RenamedFrom: "max"}, Request{Action: lifecycle.Update}, values("limit", "50"), nil},
		"dropped":      {module.Input{Name: "limit"}, Request{Action: lifecycle.Update}, values(), []string{"inputs.max"}},
		"unset":        {module.Input{Name: "limit"}, Request{Action: lifecycle.Update, Unset: []string{"max"}}, values(), nil},
		"misspelt":     {module.Input{Name: "max"}, Request{Action: lifecycle.Update, Unset: []string{"mxa"}}, own, []string{"unset[0]"}},
		"in a destroy": {module.Input{Name: "limit"}, Request{Action: lifecycle.Destroy}, values(), nil},
	} {
		var faults fault.Fields
		testenv.Equal(t, name, mergeInputs(from, schemaOf(c.to), own, nil, c.request, &faults), c.want)
		testenv.Equal(t, name+": faults", pathsOf(faults), c.faults)
	}
}

func TestWorkspaceValueIsNotLostToWhatLooksLikeARename(t *testing.T) {
	from := schemaOf(module.Input{Name: "max"})
	around := module.Surroundings{WorkspaceVariables: values("max", "50")}
	for name, c := range map[string]struct {
		to        []module.Input
		given     seal.Values
		unset     []string
		isRefused bool
	}{
		"a new input of its type": {to: []module.Input{{Name: "limit"}}, isRefused: true},
		"no new input":            {},
		"one of another type":     {to: []module.Input{{Name: "limit", Type: cty.String}}},
		"one that is given":       {to: []module.Input{{Name: "limit"}}, given: values("limit", "50")},
		"renamed_from":            {to: []module.Input{{Name: "limit", RenamedFrom: "max"}}},
		"unset":                   {to: []module.Input{{Name: "limit"}}, unset: []string{"max"}},
	} {
		var faults fault.Fields
		checkSilentRenames(from, schemaOf(c.to...), nil, c.given, around, c.unset, &faults)
		testenv.Equal(t, name, faults != nil, c.isRefused)
	}
}

func TestFreeInputBecomesAnAddressOnlyByAnAdminsChoice(t *testing.T) {
	schema := schemaOf(module.Input{Name: "port"})
	free := &catalog.Version{Schema: *schema}
	address := &catalog.Version{Schema: *schema, AddressInputs: []string{"port"}}
	admin := access.Actor{Name: "admin", Grants: []access.Grant{{Role: access.Admin}}}
	desk := admin
	desk.OnBehalfOf = "user:ann"
	requester := access.Actor{Name: "ann", Grants: []access.Grant{{Role: access.Requester}}}
	for name, c := range map[string]struct {
		actor     access.Actor
		owner     string
		current   *catalog.Version
		given     seal.Values
		isRefused bool
	}{
		"a requester keeps an address":          {requester, "ann", address, nil, false},
		"a requester changes it":                {requester, "ann", address, values("port", "2"), true},
		"a requester's upgrade":                 {requester, "ann", free, nil, true},
		"an admin upgrades a requester's stack": {admin, "ann", free, nil, true},
		"an admin gives the value":              {admin, "ann", free, values("port", "1"), false},
		"an admin upgrades their own stack":     {admin, "admin", free, nil, false},
		"an integration gives the value":        {desk, "admin", free, values("port", "1"), true},
	} {
		stack := &lifecycle.Stack{Owner: c.owner, OrderedBy: c.owner, Inputs: values("port", "1")}
		merged := maps.Clone(stack.Inputs)
		maps.Copy(merged, c.given)
		guard := AddressGuard{schema: schema, guarded: address.AddressInputs}
		faults := guard.CheckInputs(merged, module.Surroundings{}, trustedInputs(c.actor, stack, c.current, address, c.given))
		testenv.Equal(t, name, faults != nil, c.isRefused)
	}
}
