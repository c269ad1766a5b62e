package state

import (
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
)

const sample = `{"version": 4, "serial": 7, "lineage": "abc", "outputs": {"n": {"value": 9007199254740993, "type": "number"}}, "resources": [
	{"mode": "data", "type": "t", "name": "read", "provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"attributes": {"id": "0"}}]},
	{"mode": "managed", "type": "t", "name": "plain", "provider": "provider[\"h/n/a\"]", "instances": [
		{"attributes": {"id": "1"}}, {"deposed": "d", "attributes": {"id": "old"}}]},
	{"module": "module.m[0]", "mode": "managed", "type": "t", "name": "each", "provider": "module.m.provider[\"h/n/b\"].alias", "instances": [
		{"index_key": "a \"${b}\"", "attributes": {"id": "2"}}, {"index_key": 3, "attributes": {"id": 4}}]}]}`

func TestNoPartOfAStateFileParses(t *testing.T) {
	for length := range len(sample) {
		if _, err := Parse([]byte(sample[:length])); err == nil {
			t.Fatalf("the first %d bytes parsed", length)
		}
	}
	for _, other := range []string{"{}", "null", `{"version": 3, "lineage": "abc"}`, sample + "}"} {
		if _, err := Parse([]byte(other)); err == nil {
			t.Fatalf("%.40s parsed", other)
		}
	}
}

func TestSnapshotNamesItsObjectsAsTheEnginesDo(t *testing.T) {
	snapshot, err := Parse([]byte(sample))
	testenv.Must(t, err)
	objects, err := snapshot.Objects()
	testenv.Must(t, err)
	testenv.Equal(t, "objects", objects, map[string]string{"t.plain": "1", `module.m[0].t.each["a \"$${b}\""]`: "2", "module.m[0].t.each[3]": ""})
	testenv.Equal(t, "providers", snapshot.Providers(), []string{"h/n/a", "h/n/b"})
	testenv.Equal(t, "output", string(snapshot.Outputs()["n"].JSON), "9007199254740993")

	testenv.Equal(t, "follows its own past", snapshot.Follows(Empty("abc")), true)
	testenv.Equal(t, "follows another stack", snapshot.Follows(Empty("xyz")), false)
	testenv.Equal(t, "follows its own future", Empty("abc").Follows(snapshot), false)
}
