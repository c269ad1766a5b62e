package state

import (
	"encoding/json"
	"fmt"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/seal"
)

type typedOutput struct {
	Value json.RawMessage `json:"value"`
	Type  json.RawMessage `json:"type"`
}

// WithOnlyOutputs returns a state file with these outputs, and no resources.
// An output keeps the type that this state has for it, so that a set stays a set. Any other has the type of its JSON.
func (s *Snapshot) WithOnlyOutputs(outputs seal.Values) ([]byte, error) {
	var stored struct {
		Outputs map[string]typedOutput `json:"outputs"`
	}
	if err := json.Unmarshal(s.file, &stored); err != nil {
		return nil, fmt.Errorf("read the outputs' types: %w", err)
	}
	typed := map[string]typedOutput{}
	for name, output := range outputs {
		if own, isStored := stored.Outputs[name]; isStored {
			typed[name] = own
			continue
		}
		implied, err := ctyjson.ImpliedType(output.JSON)
		if err != nil {
			return nil, fmt.Errorf("find the type of the output %s: %w", name, err)
		}
		encoded, err := ctyjson.MarshalType(implied)
		if err != nil {
			return nil, fmt.Errorf("encode the type of the output %s: %w", name, err)
		}
		typed[name] = typedOutput{Value: output.JSON, Type: encoded}
	}
	return json.Marshal(struct {
		Version   int                    `json:"version"`
		Serial    int64                  `json:"serial"`
		Lineage   string                 `json:"lineage"`
		Outputs   map[string]typedOutput `json:"outputs"`
		Resources []struct{}             `json:"resources"`
	}{Version: 4, Serial: s.Serial(), Lineage: s.Lineage(), Outputs: typed, Resources: []struct{}{}})
}
