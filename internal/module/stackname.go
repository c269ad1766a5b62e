package module

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/seal"
)

// readStackName takes the manifest's name for a stack. That is settled before the stack exists, and everyone sees it.
func (rd *reader) readStackName(setting *hcl.Attribute) {
	at := position(&setting.Range)
	for _, reference := range setting.Expr.Variables() {
		steps := append(names(reference), "")
		in := rd.schema.Input(steps[1])
		switch {
		case steps[0] != "input" && steps[0] != "workspace":
			rd.faults.Add(at, "name can read inputs and workspace.name, and not %s", steps[0])
		case steps[0] == "input" && in != nil && in.Secret():
			rd.faults.Add(at, "name reads the input %q, which is secret", in.Name)
		}
	}
	rd.schema.StackName = rd.readExpression("name", setting)
}

// NameStack returns the name that the manifest gives a stack with these inputs, or "" if it gives none.
func (s *Schema) NameStack(inputs seal.Values, around Surroundings) (string, error) {
	if s.StackName == "" {
		return "", nil
	}
	value, err := s.NewScope(inputs, around).evaluate(s.StackName, cty.NilVal)
	if err != nil {
		return "", err
	}
	if value.ContainsMarked() {
		return "", errors.New("it would show a secret")
	}
	name, err := convert.Convert(value, cty.String)
	if err != nil || !name.IsKnown() || name.IsNull() || strings.TrimSpace(name.AsString()) == "" {
		return "", errors.New("it does not come out as text")
	}
	return strings.TrimSpace(name.AsString()), nil
}

// ReadsStackName reports whether objects may be named after the stack. A blueprint's components get their names from it.
func (s *Schema) ReadsStackName() bool {
	return len(s.Components) > 0 || slices.ContainsFunc(s.Inputs, func(in Input) bool {
		return in.Fixed != "" && slices.Contains(manifestReads(definition{source: in.Fixed}.parse()), StackName)
	})
}
