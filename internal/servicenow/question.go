package servicenow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/workspace"
)

// The types of a catalog variable.
const (
	yesNo      = "1"
	multiLine  = "2"
	selectBox  = "5"
	singleLine = "6"
	reference  = "8"
	masked     = "25"
)

// A question is a variable on a catalog item's form, or with columns a multi-row set.
type question struct {
	name, label, help string
	kind              string
	mandatory         bool
	choices           []string
	columns           []question
	qualifier         string // the configuration items that a reference offers
}

// asJSON returns a multi-row set's question as one that takes text.
func (q question) asJSON() question {
	var cells []string
	for _, column := range q.columns {
		cells = append(cells, strconv.Quote(column.label)+": …")
	}
	q.help = strings.TrimSpace(q.help + " As JSON: [{" + strings.Join(cells, ", ") + "}]")
	q.kind = multiLine
	q.columns = nil
	return q
}

// choosing returns a question for a stack as one that offers configuration items.
func (q question) choosing(qualifier, help string) question {
	q.kind = reference
	q.qualifier = qualifier
	q.help = help
	return q
}

// questionsFor leaves out what the manifest or the workspace settles. No question has a default filled in, since a blank means that already.
func questionsFor(r *Route, schema *module.Schema, w *workspace.Workspace, hasCMDB bool) (questions []question, err error) {
	operation := schema.Operation(r.Operation)
	if (r.Action == Operate) != (operation != nil) || r.Operation != "" && r.Action != Operate {
		return nil, fault.New(fault.Invalid, "The action operation, and no other, needs one of the item's operations: %s.",
			cmp.Or(strings.Join(schema.OperationNames(), ", "), "it has none"))
	}
	if r.Action != Order {
		q := question{name: "stackyard_stack", label: "Stack", help: "The number of the ticket that ordered it, or its id.", kind: singleLine, mandatory: true}
		if hasCMDB {
			q = q.choosing(stacksToChange(*r), "")
		}
		questions = []question{q}
	}
	switch r.Action {
	case Extend:
		return append(questions, question{name: "stackyard_extend_by", label: "Extend by", help: "Such as 36h or 7d.", kind: singleLine, mandatory: true}), nil
	case Destroy:
		return questions, nil
	case Operate:
		schema = schema.Only(operation.Inputs)
	case Order:
		questions = labelQuestions(r, w)
	default:
	}
	for _, d := range schema.Dependencies {
		q := question{
			name:      "stackyard_dependency_" + variableName(d.Name),
			label:     cmp.Or(d.Label, d.Name),
			help:      strings.TrimSpace(d.Description + " A stack of " + d.Item + ", as WORKSPACE/NAME."),
			kind:      singleLine,
			mandatory: r.Action == Order,
		}
		if hasCMDB {
			q = q.choosing(stacksToDependOn(d.Item, r.Workspace), d.Description)
		}
		questions = append(questions, q)
	}
	inputs, err := inputQuestions(r.Action, schema, w.Reveal().Variables)
	return append(questions, inputs...), err
}

// labelQuestions asks for the labels that the workspace requires. It notes their keys in the route, since a variable's name cannot hold them.
func labelQuestions(r *Route, w *workspace.Workspace) (questions []question) {
	r.Labels = map[string]string{}
	for _, key := range w.Labels.Missing(nil) {
		name := fmt.Sprintf("stackyard_label_%.8s", recordID(key))
		r.Labels[name] = key
		questions = append(questions, question{name: name, label: key, kind: singleLine, mandatory: true})
	}
	return questions
}

func inputQuestions(action Action, schema *module.Schema, settled seal.Values) (questions []question, err error) {
	for _, in := range schema.Inputs {
		if _, isSettled := settled[in.Name]; isSettled && action != Operate || in.OffForm {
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
