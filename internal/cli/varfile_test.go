package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func readAs(t *testing.T, name, text string) (api.Inputs, error) {
	t.Helper()
	var schema inputSchema
	if err := json.Unmarshal([]byte(`{"additionalProperties": false, "properties": {"big": {"type": "number"}, "on": {"type": "boolean"},
		"codes": {"type": "array", "items": {"type": "string"}}, "tags": {"type": "object", "additionalProperties": {"type": "string"}}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readVarFile(path, schema)
}

func TestEachKindOfVariableFileGivesTheSameInputs(t *testing.T) {
	const want = `{"any":[0.1,null,"${a}"],"big":9007199254740993,"codes":["007","1.10","true"],"on":true,"tags":{"day":"2026-01-02","no":"no"}}`
	for name, text := range map[string]string{
		"a.tfvars.json": "\ufeff" + want,
		"a.TFVARS": "\ufeffany = [0.1, null, \"$${a}\"]\r\nbig = 9007199254740993\r\ncodes = [\"007\", \"1.10\", \"true\"]\r\n\r\n" +
			"on = true # comment\r\ntags = { day = \"2026-01-02\", no = \"no\" }",
		"a.yml": "---\r\nany: [0.1, ~, '${a}']\r\nbig: 9007199254740993\r\ncodes: [007, 1.10, true]\r\non: Yes\r\ntags:\r\n  <<: {day: 2026-01-02}\r\n  no: no\r\n",
	} {
		inputs, err := readAs(t, name, text)
		if got, _ := json.Marshal(inputs); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestFaultyVariableFileNamesItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"a.tfvars", "a = 1\nb = var.c", "a.tfvars:2"},
		{"a.json", `{"a": 1, "a": 2}`, "Duplicate"},
		{"a.yaml", "a: 1\nbig: 010", "line 2: 010 is ambiguous"},
		{"a.yaml", "a: 1\na: 2", "already defined"},
		{"a.yaml", "a: 1\n---\na: 2", "more than one document"},
		{"a.yaml", "a: &a [*a]", "contains itself"},
		{"a.yaml", "- a", "line 1"},
		{"a.yaml", "", "sets no input"},
		{"a.yaml", "a: caf\xe9", "not UTF-8"},
		{"a.txt", "a = 1", "must end in"},
	} {
		_, err := readAs(t, c[0], c[1])
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%q: got %v, want %q", c[1], err, c[2])
		}
	}
}
