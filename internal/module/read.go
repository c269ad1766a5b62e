package module

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/fault"
)

var (
	fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "variable", LabelNames: []string{"name"}},
		{Type: "output", LabelNames: []string{"name"}},
	}}
	blockSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "description"}, {Name: "type"}, {Name: "default"}, {Name: "nullable"}, {Name: "sensitive"}, {Name: "ephemeral"},
	}, Blocks: []hcl.BlockHeaderSchema{{Type: "validation"}}}
	validationSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "condition", Required: true}, {Name: "error_message", Required: true}}}
)

// Read returns the module's schema as Terraform, or OpenTofu, would see it.
// Its error lists every fault with file and line.
func (r Root) Read(tofu bool) (*Schema, error) {
	names := r.configFiles(tofu)
	if len(names) == 0 && r.hasConfig() {
		return nil, fault.New(fault.Invalid, "The module has only .tofu files, which Terraform does not read. Publish it with the engine tofu.")
	}
	rd := reader{defaults: map[string]*hcl.Attribute{}, schema: Schema{NoModule: len(names) == 0}}
	for _, name := range names {
		if file, diagnostics := r.parse(name); rd.ok(diagnostics) {
			rd.source = file.Bytes
			rd.readConfig(file.Body, isOverride(name))
		}
	}
	for _, name := range r.valueFiles() {
		if file, diagnostics := r.parse(name); rd.ok(diagnostics) {
			rd.readValues(file.Body)
		}
	}
	for i := range rd.schema.Inputs {
		rd.settleDefault(&rd.schema.Inputs[i])
	}
	if r.hasManifest() && rd.faults == nil {
		if file, diagnostics := r.parse(ManifestName); rd.ok(diagnostics) {
			rd.readManifest(file)
		}
	}
	if len(rd.schema.Operations) > 0 {
		rd.faults = append(rd.faults, rd.schema.CheckOperations(r.Config(tofu), false)...)
	}
	rd.schema.NoteNeeds(r, tofu)
	return &rd.schema, rd.faults.Err()
}

type reader struct {
	source   []byte // of the file in hand
	schema   Schema
	defaults map[string]*hcl.Attribute
	faults   fault.Fields

	expressions []expression // of the manifest
}

// ok records the errors among diagnostics, and reports whether there were none.
func (rd *reader) ok(diagnostics hcl.Diagnostics) bool {
	for _, d := range diagnostics {
		if d.Severity == hcl.DiagError {
			rd.faults.Add(position(d.Subject), "%s", strings.TrimSuffix(d.Summary+": "+d.Detail, ": "))
		}
	}
	return !diagnostics.HasErrors()
}

func position(at *hcl.Range) string {
	if at == nil {
		return "module"
	}
	return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line)
}

func (rd *reader) readConfig(body hcl.Body, override bool) {
	content, _, diagnostics := body.PartialContent(fileSchema)
	rd.ok(diagnostics)
	for _, block := range content.Blocks {
		settings, _, diagnostics := block.Body.PartialContent(blockSchema)
		rd.ok(diagnostics)
		name, isInput := block.Labels[0], block.Type == "variable"
		known := isInput && rd.schema.Input(name) != nil || !isInput && rd.schema.Output(name) != nil
		switch {
		case known && !override:
			rd.faults.Add(position(&block.DefRange), "%s %q is declared twice", block.Type, name)
		case !known && override:
			rd.faults.Add(position(&block.DefRange), "there is no %s %q to override", block.Type, name)
		case isInput:
			rd.readInput(name, settings.Attributes)
			rd.readValidations(rd.schema.Input(name), settings.Blocks)
		default:
			rd.readOutput(name, settings.Attributes)
		}
	}
}

func (rd *reader) readInput(name string, settings hcl.Attributes) {
	if rd.schema.Input(name) == nil {
		rd.schema.Inputs = append(rd.schema.Inputs, Input{Name: name, Type: cty.DynamicPseudoType})
	}
	in := rd.schema.Input(name)
	nullable := !in.NotNull
	decode(rd, settings["description"], &in.Description)
	decode(rd, settings["sensitive"], &in.Sensitive)
	decode(rd, settings["ephemeral"], &in.Ephemeral)
	decode(rd, settings["nullable"], &nullable)
	in.NotNull = !nullable
	if setting := settings["type"]; setting != nil {
		in.Type, in.TypeSource = rd.readType(setting.Expr), rd.sourceOf(setting.Expr, "", "\n")
	}
	if setting := settings["default"]; setting != nil {
		rd.defaults[name] = setting
	}
}

func (rd *reader) readValidations(in *Input, blocks hcl.Blocks) {
	for _, block := range blocks {
		if rule, _, diagnostics := block.Body.PartialContent(validationSchema); rd.ok(diagnostics) {
			template := func(name string) string { return rd.sourceOf(rule.Attributes[name].Expr, openTemplate, closeTemplate) }
			in.Validations = append(in.Validations, Validation{Condition: template("condition"), Message: template("error_message")})
		}
	}
}

// sourceOf returns an expression's text between before and after. In a JSON file, a string already is such a text.
func (rd *reader) sourceOf(expr hcl.Expression, before, after string) string {
	text := expr.Range().SliceBytes(rd.source)
	var within string
	if isJSON(expr.Range().Filename) && json.Unmarshal(text, &within) == nil {
		return within
	}
	return before + string(text) + after
}

func (rd *reader) readType(expr hcl.Expression) cty.Type {
	// In a JSON file the type is a string, which is parsed only now.
	if text, _ := expr.Value(nil); text.IsKnown() && !text.IsNull() && text.Type() == cty.String {
		if !rd.ok(checkNative([]byte(text.AsString()), expr.Range().Filename)) {
			return cty.DynamicPseudoType
		}
	}
	switch hcl.ExprAsKeyword(expr) { // the engines still take these two short forms
	case "list":
		return cty.List(cty.DynamicPseudoType)
	case "map":
		return cty.Map(cty.DynamicPseudoType)
	}
	t, _, diagnostics := typeexpr.TypeConstraintWithDefaults(expr)
	rd.ok(diagnostics)
	return t
}

func (rd *reader) readOutput(name string, settings hcl.Attributes) {
	if rd.schema.Output(name) == nil {
		rd.schema.Outputs = append(rd.schema.Outputs, Output{Name: name})
	}
	out := rd.schema.Output(name)
	decode(rd, settings["description"], &out.Description)
	decode(rd, settings["sensitive"], &out.Sensitive)
}

func decode[T string | bool | []string](rd *reader, setting *hcl.Attribute, into *T) {
	if setting != nil {
		rd.ok(gohcl.DecodeExpression(setting.Expr, nil, into))
	}
}

// readValues takes a variable file that ships with the module. To a requester, its values are defaults.
func (rd *reader) readValues(body hcl.Body) {
	values, diagnostics := body.JustAttributes()
	rd.ok(diagnostics)
	for name, value := range values {
		rd.defaults[name] = value
	}
}

func (rd *reader) settleDefault(in *Input) {
	setting := rd.defaults[in.Name]
	if setting == nil {
		in.Required = true
		return
	}
	value, diagnostics := setting.Expr.Value(nil)
	if !rd.ok(diagnostics) {
		return
	}
	value, err := convert.Convert(in.withDefaults(value), in.Type)
	if err != nil {
		rd.faults.Add(position(&setting.Range), "the value of %q does not fit its type: %v", in.Name, err)
		return
	}
	if !in.Secret() {
		// Only infinity has no JSON, and then the default is merely not shown.
		in.Default, _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value})
	}
}
