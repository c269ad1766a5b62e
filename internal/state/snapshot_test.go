package state

import (
	"slices"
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

func TestSensitiveAttributesAreFoundAtAnyDepth(t *testing.T) {
	snapshot, err := Parse([]byte(`{"version": 4, "lineage": "abc", "resources": [
{"mode": "managed", "type": "db", "name": "a", "instances": [{"attributes": {"host": "db.internal", "password": "db-secret"},
	"sensitive_attributes": [[{"type": "get_attr", "value": "password"}]]}]},
{"mode": "managed", "type": "random_string", "name": "a", "instances": [{"attributes": {"result": "generated"}}]},
{"mode": "managed", "type": "t", "name": "nested", "instances": [{"dependencies": ["db.a", "random_string.a"], "attributes": {
	"input": {"type": ["object", {}], "value": {"a": {"pw": "in-object", "user": "bob"}}},
	"blocks": [{"key": "plain"}, {"key": "in-list"}],
	"data": {"host": "db.internal", "password": "db-secret", "token": "generated", "tls": "true"}},
"sensitive_attributes": [
	[{"type": "get_attr", "value": "input"}, {"type": "get_attr", "value": "a"}, {"type": "index", "value": {"type": "string", "value": "pw"}}],
	[{"type": "get_attr", "value": "blocks"}, {"type": "index", "value": {"type": "number", "value": 1}}, {"type": "get_attr", "value": "key"}],
	[{"type": "get_attr", "value": "data"}]]}]}]}`))
	testenv.Must(t, err)
	secrets, copied := snapshot.SensitiveAttributes()
	testenv.Equal(t, "secrets", slices.Compact(slices.Sorted(slices.Values(secrets))), []string{"db-secret", "generated", "in-list", "in-object"})
	testenv.Equal(t, "copied", copied, []string{"db.internal"})
}
