package record

import (
	"strconv"
	"testing"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func text(s string) seal.Value { return seal.Value{JSON: []byte(strconv.Quote(s))} }

func secretText(s string) seal.Value {
	value := text(s)
	value.Sensitive = true
	return value
}

func TestDestroyGetsWhatItsWorkspaceHasLost(t *testing.T) {
	schema := &module.Schema{Inputs: []module.Input{{Name: "host"}, {Name: "name"}, {Name: "user"}, {Name: "key", Required: true}}}
	last := LastApply{
		Variables: seal.Values{"host": text("a"), "name": text("shop"), "user": secretText("old-admin"), "key": secretText("old-key")},
		Inputs:    seal.Values{"name": text("shop")},
		Effects:   Effects{Env: seal.Values{"PORT": text("1"), "PASSWORD": secretText("old-password")}},
	}
	for name, c := range map[string]struct {
		variables, env seal.Values
		want           []string
	}{
		"all is lost":             {seal.Values{}, seal.Values{}, []string{"host", "key", "user", "PASSWORD", "PORT"}},
		"some is changed":         {seal.Values{"host": text("b")}, seal.Values{"PASSWORD": secretText("new")}, []string{"key", "user", "PORT"}},
		"a successor has come in": {seal.Values{}, seal.Values{"ROLE": text("r")}, []string{"host", "key", "PORT"}},
	} {
		testenv.Equal(t, name, last.Restore(schema, last.Inputs, c.variables, c.env), c.want)
		testenv.Equal(t, name+": the port", c.env["PORT"], text("1"))
	}
}
