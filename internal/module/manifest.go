package module

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// ManifestName is the optional file, beside the root module's own, that says how the module is offered.
const ManifestName = "stackyard.hcl"

var (
	manifestSchema = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "title"}, {Name: "category"}, {Name: "name"}},
		Blocks: []hcl.BlockHeaderSchema{
			{Type: "input", LabelNames: []string{"name"}},
			{Type: "output", LabelNames: []string{"name"}},
			{Type: "provider", LabelNames: []string{"name"}},
			{Type: "component", LabelNames: []string{"name"}},
			{Type: "dependency", LabelNames: []string{"name"}},
			{Type: "operation", LabelNames: []string{"name"}},
			{Type: "identity", LabelNames: []string{"type"}},
		},
	}
	manifestInputSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "label"},
		{Name: "description"},
		{Name: "options"},
		{Name: "default"},
		{Name: "value"},
		{Name: "sensitive"},
		{Name: "on_form"},
		{Name: "type"},
		{Name: "renamed_from"},
	}}
	manifestOutputSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "sensitive"},
		{Name: "description"},
		{Name: "value"},
		{Name: "for_dependents"},
		{Name: "for_owner"},
	}}
	identitySchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "attributes", Required: true}}}
)

func (r Root) hasManifest() bool { return slices.Contains(r.names(), ManifestName) }

// readManifest comes after the module's own files and defaults.
func (rd *reader) readManifest(file *hcl.File) {
	rd.source = file.Bytes
	content, diagnostics := file.Body.Content(manifestSchema)
	rd.ok(diagnostics)
	for name, into := range map[string]*string{"title": &rd.schema.Title, "category": &rd.schema.Category} {
		if setting := content.Attributes[name]; setting != nil {
			decode(rd, setting, into)
			rd.faults.CheckLabel(position(&setting.Range), *into, 100)
		}
	}
	inputs, outputs := rd.schema.InputNames(), rd.schema.OutputNames()
	seen := map[string]bool{}
	var operations hcl.Blocks
	for _, block := range content.Blocks {
		name, at := block.Labels[0], position(&block.DefRange)
		switch {
		case block.Type == "provider": // for the engine to read: see AddProviders
			rd.readProviderFacts(block)
		case seen[block.Type+" "+name]:
			rd.faults.Add(at, "%s %q is given twice", block.Type, name)
		case !hclsyntax.ValidIdentifier(name) || len(name) > 100:
			rd.faults.Add(at, "%.100q is not a valid name: use up to 100 letters, digits, _ and -", name)
		case block.Type == "identity":
			rd.readIdentity(name, block.Body)
		case block.Type == "component":
			rd.readComponent(block)
		case block.Type == "dependency":
			rd.readDependency(block)
		case block.Type == "operation":
			operations = append(operations, block)
		case block.Type == "input":
			rd.readManifestInput(block, inputs)
		default:
			rd.readManifestOutput(block, outputs)
		}
		seen[block.Type+" "+name] = true
	}
	for _, block := range operations {
		rd.readOperation(block)
	}
	if rd.schema.NoModule && len(rd.schema.Components) == 0 && rd.faults == nil {
		rd.faults.Add(ManifestName, "has no component, and there are no .tf files beside it; if the module is elsewhere, say where with subdir")
	}
	if setting := content.Attributes["name"]; setting != nil {
		rd.readStackName(setting)
	}
	rd.checkRenames()
	rd.checkExpressions()
}

// checkRenames makes sure that each name leads to one input.
func (rd *reader) checkRenames() {
	for _, in := range rd.schema.Inputs {
		if in.RenamedFrom == "" {
			continue
		}
		if rd.schema.Input(in.RenamedFrom) != nil {
			rd.faults.Add(ManifestName, "the input %q is renamed from %q, which this version still has", in.Name, in.RenamedFrom)
		}
		if first := rd.schema.successor(in.RenamedFrom); first.Name != in.Name {
			rd.faults.Add(ManifestName, "the inputs %q and %q are both renamed from %q", first.Name, in.Name, in.RenamedFrom)
		}
	}
}

func (rd *reader) readIdentity(resourceType string, body hcl.Body) {
	content, diagnostics := body.Content(identitySchema)
	var attributes []string
	if !rd.ok(diagnostics) || !rd.ok(gohcl.DecodeExpression(content.Attributes["attributes"].Expr, nil, &attributes)) {
		return
	}
	if len(attributes) == 0 || slices.Contains(attributes, "") {
		rd.faults.Add(position(&content.Attributes["attributes"].Range), "attributes must name at least one attribute of %s", resourceType)
	}
	if rd.schema.Identities == nil {
		rd.schema.Identities = map[string][]string{}
	}
	rd.schema.Identities[resourceType] = attributes
}

func (rd *reader) readManifestInput(block *hcl.Block, variables []string) {
	content, diagnostics := block.Body.Content(manifestInputSchema)
	rd.ok(diagnostics)
	name, settings, sensitive, onForm := block.Labels[0], content.Attributes, false, true
	switch declared, typed := slices.Contains(variables, name), settings["type"]; {
	case declared && typed != nil:
		rd.faults.Add(position(&typed.Range), "the module's variable %q has its type already", name)
	case !declared && typed == nil:
		rd.faults.Add(position(&block.DefRange), "the module has no variable %q%s", name, cmp.Or(fault.Suggest(name, variables), "; for an input of the manifest's own, give its type"))
		return
	case !declared:
		rd.schema.Inputs = append(rd.schema.Inputs, Input{Name: name, Type: rd.readType(typed.Expr), TypeSource: rd.sourceOf(typed.Expr, "", "\n"), Required: true, Extra: true})
	}
	in := rd.schema.Input(name)
	decode(rd, settings["label"], &in.Label)
	decode(rd, settings["description"], &in.Description)
	decode(rd, settings["sensitive"], &sensitive)
	decode(rd, settings["on_form"], &onForm)
	decode(rd, settings["renamed_from"], &in.RenamedFrom)
	in.OffForm, in.Sensitive = !onForm, in.Sensitive || sensitive // a manifest can add secrecy, and not take it away

	if setting := settings["options"]; setting != nil {
		rd.readOptions(in, setting)
	}
	if setting := settings["default"]; setting != nil {
		if value, diagnostics := setting.Expr.Value(nil); rd.ok(diagnostics) {
			in.Preset, _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // without JSON, it fails the check
			in.Default, in.Required = in.Preset, false
			rd.checkAt(setting, *in, in.Preset)
		}
	}
	if setting := settings["value"]; setting != nil {
		in.Fixed, in.Required, in.OffForm, in.Default = rd.readExpression("input."+name, setting), false, true, nil
		if settings["default"] != nil || settings["options"] != nil {
			rd.faults.Add(position(&setting.Range), "value cannot be combined with default or options")
		}
	}
	if in.Secret() {
		in.Default = nil
	}
}

func (rd *reader) readOptions(in *Input, setting *hcl.Attribute) {
	if len(setting.Expr.Variables()) > 0 {
		in.OptionsFrom = rd.readExpression("options."+in.Name, setting)
		return
	}
	list, diagnostics := setting.Expr.Value(nil)
	if !rd.ok(diagnostics) {
		return
	}
	if list.IsNull() || !list.Type().IsTupleType() || list.LengthInt() == 0 {
		rd.faults.Add(position(&setting.Range), "options must be a list of at least one value")
		return
	}
	for _, option := range list.AsValueSlice() {
		encoded, err := in.encodeOption(option)
		if err != nil {
			rd.faults.Add(position(&setting.Range), "an option does not fit the type of %q: %v", in.Name, err)
		}
		in.Options = append(in.Options, encoded)
	}
}

// checkAt checks a value of the manifest's as it would an order's.
func (rd *reader) checkAt(setting *hcl.Attribute, in Input, value json.RawMessage) {
	var c checker
	c.checkInput(in.Name, in, value)
	for _, field := range c.Fields {
		rd.faults.Add(position(&setting.Range), "%s %s", field.Path, field.Message)
	}
	alone := Schema{Inputs: []Input{in}} // a rule that reads another variable may hold for some orders
	for _, field := range alone.Validate(Resolved{Values: seal.Values{in.Name: {JSON: value}}}) {
		rd.faults.Add(position(&setting.Range), "%s: %s", in.Name, field.Message)
	}
}

func (rd *reader) readManifestOutput(block *hcl.Block, outputs []string) {
	content, diagnostics := block.Body.Content(manifestOutputSchema)
	rd.ok(diagnostics)
	name, sensitive := block.Labels[0], false
	switch declared, value := slices.Contains(outputs, name), content.Attributes["value"]; {
	case declared && value != nil:
		rd.faults.Add(position(&value.Range), "the module's output %q has its value already", name)
	case !declared && value == nil:
		rd.faults.Add(position(&block.DefRange), "the module has no output %q%s", name, cmp.Or(fault.Suggest(name, outputs), "; for an output of the manifest's own, give its value"))
		return
	case !declared:
		rd.schema.Outputs = append(rd.schema.Outputs, Output{Name: name, Value: rd.readExpression("output."+name, value)})
	}
	out := rd.schema.Output(name)
	decode(rd, content.Attributes["description"], &out.Description)
	decode(rd, content.Attributes["for_dependents"], &out.ForDependents)
	decode(rd, content.Attributes["for_owner"], &out.ForOwner)
	if decode(rd, content.Attributes["sensitive"], &sensitive); sensitive && out.Value == "" {
		rd.schema.MarkedOutputs = append(rd.schema.MarkedOutputs, name)
	}
	out.Sensitive = out.Sensitive || sensitive
}
