package servicenow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
)

// The types of a catalog variable.
const (
	yesNo      = "1"
	multiLine  = "2"
	selectBox  = "5"
	singleLine = "6"
	masked     = "25"
)

// A question is a variable on a catalog item's form, or with columns a multi-row set.
type question struct {
	name, label, help string
	kind              string
	mandatory         bool
	choices           []string
	columns           []question
}

// questionsFor leaves out what the manifest or the workspace settles. No question has a default filled in, since a blank means that already.
func questionsFor(o Offer, schema *module.Schema, workspace seal.Values) (questions []question, err error) {
	action := o.Action
	operation := schema.Operation(o.Operation)
	if (action == Operate) != (operation != nil) || o.Operation != "" && action != Operate {
		return nil, fault.New(fault.Invalid, "The action operation, and no other, needs one of the item's operations: %s.",
			cmp.Or(strings.Join(schema.OperationNames(), ", "), "it has none"))
	}
	if action != Order {
		questions = []question{{name: "stackyard_stack", label: "Stack", help: "The number of the ticket that ordered it, or its id.", kind: singleLine, mandatory: true}}
	}
	switch action {
	case Extend:
		return append(questions, question{name: "stackyard_extend_by", label: "Extend by", help: "Such as 36h or 7d.", kind: singleLine, mandatory: true}), nil
	case Destroy:
		return questions, nil
	case Operate:
		schema = schema.Only(operation.Inputs)
	default:
	}
	for _, d := range schema.Dependencies {
		questions = append(questions, question{
			name:      "stackyard_dependency_" + variableName(d.Name),
			label:     cmp.Or(d.Label, d.Name),
			help:      strings.TrimSpace(d.Description + " A stack of " + d.Item + ", as WORKSPACE/NAME."),
			kind:      singleLine,
			mandatory: action == Order,
		})
	}
	for _, in := range schema.Inputs {
		if _, settled := workspace[in.Name]; settled && action != Operate || in.OffForm {
			continue
		}
		q := questionFor(in.Type, in.Secret(), in.Options)
		q.name, q.label, q.mandatory = "tf_var_"+variableName(in.Name), cmp.Or(in.Label, in.Name), in.Required && action == Order
		if schema.FormInput(q.name) != in.Name {
			return nil, fault.New(fault.Invalid, "ServiceNow could not tell the input %q from another, since its variables' names have no capitals and no hyphens.", in.Name)
		}
		switch q.help = strings.TrimSpace(in.Description + " " + q.help); {
		case action != Order:
			q.help += " Leave it blank to keep the stack's value."
		case in.Default != nil:
			q.help += fmt.Sprintf(" If blank: %.200s", in.Default)
		}
		questions = append(questions, q)
	}
	return questions, nil
}

func questionFor(t cty.Type, secret bool, options []json.RawMessage) question {
	switch isList := t.IsListType() || t.IsSetType(); {
	case secret:
		return question{kind: masked}
	case t == cty.Bool:
		return question{kind: yesNo}
	case options != nil && !isList:
		q := question{kind: selectBox}
		for _, option := range options {
			text := string(option)
			_ = json.Unmarshal(option, &text) // a string goes without its quotes
			q.choices = append(q.choices, cmp.Or(text, module.FormEmpty))
		}
		return q
	case t.IsPrimitiveType(), t == cty.DynamicPseudoType:
		return question{kind: singleLine}
	case isList && t.ElementType().IsObjectType() && len(t.ElementType().AttributeTypes()) > 0:
		return question{columns: columnsFor(t.ElementType())}
	case isList && t.ElementType().IsPrimitiveType():
		return question{kind: multiLine, help: "One on each line."}
	case t.IsMapType() && t.ElementType().IsPrimitiveType():
		return question{kind: multiLine, help: "One name=value on each line."}
	default:
		return question{kind: multiLine, help: "As JSON."}
	}
}

func columnsFor(row cty.Type) (columns []question) {
	for _, name := range slices.Sorted(maps.Keys(row.AttributeTypes())) {
		q := questionFor(row.AttributeType(name), false, nil)
		if q.columns != nil { // sets do not nest
			q = question{kind: multiLine, help: "As JSON."}
		}
		q.name, q.label, q.mandatory = variableName(name), name, !row.AttributeOptional(name)
		columns = append(columns, q)
	}
	return columns
}

func variableName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }
