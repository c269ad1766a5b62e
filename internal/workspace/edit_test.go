package workspace

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestEditsOfFilesAndVaultValues(t *testing.T) {
	const reference = "secret/data/shop#key"
	text := json.RawMessage(`"text"`)
	large := json.RawMessage(`"` + strings.Repeat("x", 200<<10) + `"`)
	for want, set := range map[string]Settings{
		"<nil>":                                  {Variables: seal.Values{"a": {Vault: reference}}, Env: seal.Values{"A": {JSON: large, File: true}}},
		"env.A: must be at most 100 KB":          {Env: seal.Values{"A": {JSON: large}}},
		"env.A.vault: stands in place of":        {Env: seal.Values{"A": {JSON: text, Vault: reference}}},
		"env.A.value: must be a string":          {Env: seal.Values{"A": {File: true}}},
		"variables.a.vault: must be MOUNT":       {Variables: seal.Values{"a": {Vault: "secret/shop"}}},
		"variables.a.file: is only for":          {Variables: seal.Values{"a": {JSON: text, File: true}}},
		"dynamic_credentials.a.env: is reserved": {Credentials: credential.Set{"a": {Kind: credential.Generic, Env: "LD_PRELOAD"}}},
	} {
		settings := newSettings()
		faults := settings.apply(Edit{Set: set})
		testenv.Contains(t, fmt.Sprint(faults.Err()), want)
	}
}

func TestADynamicCredentialCountsAsASecret(t *testing.T) {
	w := Workspace{inherited: Settings{Credentials: credential.Set{"cluster": {Kind: credential.Kubernetes}}}}
	testenv.Equal(t, "has secrets", w.HasSecrets(), true)
}
