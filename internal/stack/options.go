package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
)

// maxAddresses bounds the replacements, and the imports, of one run.
const maxAddresses = 1000

// options are what a run was asked for, beside its action, version and inputs.
type options struct {
	Replace    []string        `json:"replace,omitempty"`
	Imports    []module.Import `json:"imports,omitempty"`
	ByApprover bool            `json:"by_approver,omitempty"` // whoever gave the imports could also approve them
	Expiry     bool            `json:"expiry,omitempty"`      // of a destroy: the stack's time was up
	Harmless   bool            `json:"harmless,omitempty"`    // its rollout excludes destructive upgrades

	// From the run that coordinates it.
	Within Action      `json:"within,omitempty"` // the root's action
	Own    bool        `json:"own,omitempty"`    // it is for the module of its parent's own stack
	Early  bool        `json:"early,omitempty"`  // it is planned before what it reads is applied
	Wired  seal.Values `json:"wired,omitempty"`  // the inputs that read components
}

func (s *Service) options(run db.Run) (options, error) {
	return seal.OpenJSON[options](s.keys, runAt("runs.options", run), run.Options)
}

// checkOptions holds addresses against the ids in the stack's state. An engine passes over
// a replacement that is not there, and an import that is, without a word.
func checkOptions(replace []string, imports []module.Import, objects map[string]string, faults *fault.Fields) (o options) {
	if max(len(replace), len(imports)) > maxAddresses {
		faults.Add("body", "has more than %d replacements or imports; send them in several runs", maxAddresses)
		return o
	}
	read := func(path, text string) (string, bool) {
		address, err := module.ParseAddress(text[:min(len(text), 2000)])
		if err != nil {
			faults.Add(path, "%.200q %v", text, err)
			return "", false
		}
		return address.String(), true
	}
	for i, text := range replace {
		path := fmt.Sprintf("replace[%d]", i)
		address, ok := read(path, text)
		if _, exists := objects[address]; ok && !exists {
			faults.Add(path, "%s is not in the stack's state%s", address, suggestAddress(address, objects, len(*faults)))
		}
		o.Replace = append(o.Replace, address)
	}
	for i, wanted := range imports {
		path := fmt.Sprintf("imports[%d]", i)
		address, ok := read(path+".address", wanted.Address)
		switch id, exists := objects[address]; {
		case !ok:
		case wanted.ID == "":
			faults.Add(path+".id", "must be the object's id, as its provider's documentation gives it for importing")
		case exists && id != wanted.ID:
			faults.Add(path+".address", "%s is already in the stack's state, with another id", address)
		case slices.ContainsFunc(o.Imports, func(earlier module.Import) bool { return earlier.Address == address }):
			faults.Add(path+".address", "%s is given twice", address)
		}
		o.Imports = append(o.Imports, module.Import{Address: address, ID: wanted.ID})
	}
	return o
}

// suggestAddress quotes no key, since a key may be secret.
func suggestAddress(address string, objects map[string]string, faultsSoFar int) string {
	var plain []string
	for known := range objects {
		if strings.HasPrefix(known, address+"[") {
			return "; it has several instances, so give one's key, as the stack's resources list it"
		}
		if faultsSoFar < 10 && !strings.Contains(known, `"`) {
			plain = append(plain, known)
		}
	}
	slices.Sort(plain)
	return fault.Suggest(address, plain)
}
