// Package state keeps each stack's Terraform state: its versions, and the checkpoints of an apply.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1" // encoding/json on the scanner of its successor, for what may be large

	"github.com/stackyard/stackyard/internal/seal"
)

// A Snapshot is a whole state file. Parse is the only way to one, so none is empty or torn.
type Snapshot struct {
	file   []byte
	header header
}

type header struct {
	Version   int         `json:"version"`
	Serial    int64       `json:"serial"`
	Lineage   string      `json:"lineage"`
	Outputs   seal.Values `json:"outputs"`
	Resources []struct {
		Type     string `json:"type"`
		Provider string `json:"provider"` // as in module.a.provider["host/namespace/type"].alias
	} `json:"resources"`
}

// Parse checks that file is a whole state.
func Parse(file []byte) (*Snapshot, error) {
	s := &Snapshot{file: file}
	if err := jsonv1.Unmarshal(file, &s.header); err != nil {
		return nil, errors.New("the state file is empty or torn") // the cause can quote the file
	}
	if s.header.Version != 4 || s.header.Lineage == "" {
		return nil, errors.New("the state file is not of format 4")
	}
	return s, nil
}

// Empty returns the state that a stack starts from. With a lineage of its own,
// no plan made for another stack applies to it.
func Empty(lineage string) *Snapshot {
	return &Snapshot{
		file:   fmt.Appendf(nil, `{"version":4,"serial":0,"lineage":%q,"outputs":{},"resources":[]}`+"\n", lineage),
		header: header{Version: 4, Lineage: lineage},
	}
}

// WithSerial returns the state under another serial, so that an engine takes an old one for the newest.
func (s *Snapshot) WithSerial(serial int64) (*Snapshot, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(s.file, &fields); err != nil {
		return nil, err
	}
	fields["serial"] = strconv.AppendInt(nil, serial, 10)
	file, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return nil, err
	}
	return Parse(file)
}

// File returns the state, byte for byte.
func (s *Snapshot) File() []byte { return s.file }

// Lineage is the same in all versions of one state.
func (s *Snapshot) Lineage() string { return s.header.Lineage }

// Serial rises as the state changes.
func (s *Snapshot) Serial() int64 { return s.header.Serial }

// Outputs returns the root module's outputs, secrets included.
func (s *Snapshot) Outputs() seal.Values { return s.header.Outputs }

// IsEmpty reports whether the state has neither resources nor outputs.
func (s *Snapshot) IsEmpty() bool { return len(s.header.Resources) == 0 && len(s.header.Outputs) == 0 }

// Providers returns the addresses of the providers that the state's resources belong to, built-in ones aside.
func (s *Snapshot) Providers() []string {
	var addresses []string
	for _, resource := range s.header.Resources {
		_, rest, _ := strings.Cut(resource.Provider, `provider["`)
		if address, _, _ := strings.Cut(rest, `"`); !strings.Contains(address, "/builtin/") && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Types returns the type of each of the state's resources and data sources.
func (s *Snapshot) Types() []string {
	types := make([]string, len(s.header.Resources))
	for i, resource := range s.header.Resources {
		types[i] = resource.Type
	}
	return types
}

// Follows reports whether s is the same stack's state as earlier, and no older.
func (s *Snapshot) Follows(earlier *Snapshot) bool {
	return s.header.Lineage == earlier.header.Lineage && s.header.Serial >= earlier.header.Serial
}
