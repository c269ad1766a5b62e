package start

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
)

// maxAddresses bounds the replacements, and the imports, of one run.
const maxAddresses = 1000

// CheckOptions holds addresses against the ids in the stack's state. An engine passes over
// a replacement that is not there, and an import that is, without a word.
func CheckOptions(replace []string, imports []module.Import, objects map[string]string, faults *fault.Fields) (o lifecycle.Options) {
	if max(len(replace), len(imports)) > maxAddresses {
		faults.Add("body", "has more than %d replacements or imports; send them in several runs", maxAddresses)
		return o
	}
	for i, text := range replace {
		path := fmt.Sprintf("replace[%d]", i)
		address, isValid := readAddress(path, text, faults)
		if _, exists := objects[address]; isValid && !exists {
			faults.Add(path, "%s is not in the stack's state%s", address, suggestAddress(address, objects, len(*faults)))
		}
		o.Replace = append(o.Replace, address)
	}
	for i, wanted := range imports {
		path := fmt.Sprintf("imports[%d]", i)
		address, isValid := readAddress(path+".address", wanted.Address, faults)
		id, exists := objects[address]
		switch {
		case !isValid:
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

func readAddress(path, text string, faults *fault.Fields) (address string, isValid bool) {
	parsed, err := module.ParseAddress(text[:min(len(text), 2000)])
	if err != nil {
		faults.Add(path, "%.200q %v", text, err)
		return "", false
	}
	return parsed.String(), true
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
