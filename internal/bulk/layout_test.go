package bulk

import (
	"fmt"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestKeyIsGuessedOnlyWhereASecondSendingHasTheSame(t *testing.T) {
	schema := &module.Schema{Inputs: []module.Input{
		{Name: "hostname", Type: cty.String, Required: true},
		{Name: "env", Type: cty.String, Required: true},
		{Name: "cpus", Type: cty.Number},
		{Name: "note", Type: cty.String},
		{Name: "team", Type: cty.String},
	}}
	for _, c := range []struct{ file, named, last, want string }{
		{file: "hostname,note\na,urgent", want: "key hostname"},
		{file: "env,cpus\ndev,1", want: "key env"},
		{file: "note,env\nurgent,a", want: "reads as a remark"},
		{file: "team,cpus\nthe shop,1", want: "reads as a remark"},
		{file: "cpus,env\n4,a", want: "is a setting"},
		{file: "env,cpus\n1,4\n2,4", want: "counts the rows"},
		{file: "env,hostname\ndev,a", want: `no likelier than "hostname"`},
		{file: "team,env\nshop,a", want: `no likelier than "env"`},
		{file: "note,hostname\nurgent,a", named: "note", want: "key note"},
		{file: "env,Hostname\ndev,a", last: "hostname", want: "key Hostname"},
		{file: "env\ndev", last: "hostname", want: `went by the column "hostname"`},
	} {
		l, err := readLayout([]byte(c.file), Order{Key: c.named}, c.last, schema)
		got := fmt.Sprint(err)
		if err == nil {
			got = "key " + l.Headings[l.key]
		}
		testenv.Contains(t, got, c.want)
	}
}
