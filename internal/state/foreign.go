package state

import (
	"encoding/json"
	"errors"
	"regexp"
)

// ParseForeign is Parse for a file that a person brings. Its error says what the file seems to be, and quotes none of it.
func ParseForeign(file []byte) (*Snapshot, error) {
	var kind struct {
		Version       int
		FormatVersion string `json:"format_version"`
		EncryptedData string `json:"encrypted_data"`
		Backend       json.RawMessage
	}
	_ = json.Unmarshal(file, &kind) // Parse reports what is no JSON object
	const remedy = "save the output of `terraform state pull`"
	switch {
	case kind.FormatVersion != "":
		return nil, errors.New("is the output of `show -json`, and no state file: " + remedy)
	case kind.EncryptedData != "":
		return nil, errors.New("is encrypted: save the output of `tofu state pull`")
	case kind.Backend != nil:
		return nil, errors.New("is the backend's settings from .terraform, and no state: " + remedy)
	case kind.Version > 0 && kind.Version < 4:
		return nil, errors.New("is from before Terraform 0.12: apply it once with a later version")
	}
	s, err := Parse(file)
	if err == nil {
		_, err = s.Resources()
	}
	if err != nil || !plainLineage.MatchString(s.Lineage()) || s.Serial() < 0 || s.Serial() > 1<<53 {
		return nil, errors.New("is not a whole state file of format 4, with its lineage and serial: " + remedy)
	}
	return s, nil
}

var plainLineage = regexp.MustCompile(`^[\w.:-]{1,100}$`)
