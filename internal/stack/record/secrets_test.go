package record

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestGeneratedIDIsSecretIfASensitiveOutputHoldsItOrMayYet(t *testing.T) {
	snapshot, err := state.Parse([]byte(`{"version": 4, "serial": 1, "lineage": "x",
		"outputs": {"url": {"value": "postgres://shop:InTheOutput12345@db/suffix", "sensitive": true}},
		"resources": [
			{"mode": "managed", "type": "random_string", "name": "a", "instances": [{"attributes": {"id": "InTheOutput12345"}}]},
			{"mode": "managed", "type": "random_string", "name": "b", "instances": [{"attributes": {"id": "NotInAnyOutput12"}}]},
			{"mode": "managed", "type": "random_string", "name": "c", "instances": [{"attributes": {"id": "suffix"}}]}]}`))
	testenv.Must(t, err)
	const ids = "InTheOutput12345 NotInAnyOutput12 suffix"
	var secrets Secrets
	secrets.Read(snapshot)
	testenv.Equal(t, "after a whole apply", secrets.Mask().Apply(ids), "(sensitive) NotInAnyOutput12 suffix")
	secrets.ReadPartial(snapshot)
	testenv.Equal(t, "after a failed one", secrets.Mask().Apply(ids), "(sensitive) (sensitive) suffix")
}

func TestOnlyTheNewestGivenSecretsAreHandedOn(t *testing.T) {
	large := strings.Repeat("x", maxGiven)
	secrets := Secrets{Given: []string{"oldest", large, "newest"}, Found: []string{"found"}}
	testenv.Equal(t, "what is handed on", secrets.HandedOn(), Secrets{Given: []string{large, "newest"}})
}

func TestATransientSecretIsStoredOnlyOnceAStateHasIt(t *testing.T) {
	var secrets Secrets
	secrets.Give(seal.Values{
		"in_state": seal.Value{JSON: json.RawMessage(`"first secret"`), Sensitive: true}.Transient(),
		"in_env":   seal.Value{JSON: json.RawMessage(`"second secret"`), Sensitive: true}.Transient(),
	})
	secrets.Find([]string{"second secret"})
	testenv.Equal(t, "masked", secrets.Mask().Apply("first secret, second secret"), "(sensitive), (sensitive)")
	testenv.Equal(t, "kept", secrets.KeepThoseIn([]byte(`{"url": "user:first secret"}`)), true)
	stored, err := json.Marshal(secrets)
	testenv.Must(t, err)
	testenv.Equal(t, "stored", string(stored), `{"given":["first secret"],"found":[]}`)
}
