package bulk

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/sheet"
)

// EmptySheet returns a workbook with a column for each input of the order form, the likeliest key first.
func EmptySheet(schema *module.Schema) ([]byte, error) {
	inputs := slices.DeleteFunc(slices.Clone(schema.Inputs), func(in module.Input) bool { return in.OffForm })
	slices.SortStableFunc(inputs, func(a, b module.Input) int { return rank(a) - rank(b) })
	columns := make([]sheet.Column, len(inputs))
	for i, in := range inputs {
		columns[i] = sheet.Column{Heading: in.Name, Help: helpOf(in), Choices: choicesOf(in), IsNumber: in.IsNumber()}
	}
	for _, d := range schema.Dependencies {
		help := "Required. A stack of " + d.Item + ", as WORKSPACE/NAME. " + d.Description
		columns = append(columns, sheet.Column{Heading: "dependency." + d.Name, Help: strings.TrimSpace(help)})
	}
	return sheet.Empty(columns)
}

// rank is lower for an input that is likelier to tell rows apart.
func rank(in module.Input) int {
	isName := nameLike.MatchString(in.Name) && !in.Secret()
	switch {
	case isName && in.Required:
		return 0
	case in.Required && !in.Secret():
		return 1
	case isName:
		return 2
	default:
		return 3
	}
}

func helpOf(in module.Input) string {
	switch {
	case in.Required:
		return strings.TrimSpace("Required, unless the workspace has it. " + in.Description)
	case in.Default != nil:
		return strings.TrimSpace("By default " + textOf(in.Default) + ". " + in.Description)
	default:
		return in.Description
	}
}

func choicesOf(in module.Input) (choices []string) {
	if in.FormType() == cty.Bool {
		return []string{"Yes", "No"}
	}
	if in.Type.IsCollectionType() { // a cell has several
		return nil
	}
	for _, option := range in.Options {
		choices = append(choices, textOf(option))
	}
	return choices
}

func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
