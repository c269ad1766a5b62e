package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"go.yaml.in/yaml/v3"

	"github.com/stackyard/stackyard/api"
)

// readVarFile reads inputs from a .tfvars, .json or YAML file.
func readVarFile(name string, schema inputSchema) (api.Inputs, error) {
	source, err := ReadText(name)
	if err != nil {
		return nil, err
	}
	var inputs api.Inputs
	switch strings.ToLower(filepath.Ext(name)) {
	case ".tfvars":
		inputs, err = fromHCL(hclsyntax.ParseConfig(source, name, hcl.InitialPos))
	case ".json":
		inputs, err = fromHCL(hcljson.Parse(source, name))
	case ".yaml", ".yml":
		if inputs, err = fromYAML(source, schema); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	default:
		err = fmt.Errorf("%s: a variable file's name must end in .tfvars, .json, .yaml or .yml", name)
	}
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("%s sets no input", name)
	}
	return inputs, err
}

func fromHCL(file *hcl.File, diagnostics hcl.Diagnostics) (api.Inputs, error) {
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	attributes, diagnostics := file.Body.JustAttributes()
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	inputs := api.Inputs{}
	for name, attribute := range attributes {
		value, diagnostics := attribute.Expr.Value(nil)
		if diagnostics.HasErrors() {
			return nil, diagnostics
		}
		var err error
		if inputs[name], err = json.Marshal(ctyjson.SimpleJSONValue{Value: value}); err != nil {
			return nil, fmt.Errorf("%s: %w", attribute.Range, err)
		}
	}
	return inputs, nil
}

func fromYAML(source []byte, schema inputSchema) (inputs api.Inputs, err error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var second any
	if err := decoder.Decode(&second); second != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it has more than one document")
	}
	// Decoding also refuses repeated keys, and aliases that loop or explode.
	if err := document.Decode(new(map[string]any)); err != nil {
		return nil, err
	}
	encoded, err := yamlToJSON(document.Content[0], schema)
	if err == nil {
		err = json.Unmarshal(encoded, &inputs)
	}
	return inputs, err
}

// wouldChangeAsNumber matches 1.10, 007 and 1e3.
var wouldChangeAsNumber = regexp.MustCompile(`\.\d*0$|^0\d|[eE]`)

// yamlToJSON goes by the input's type and not by YAML's guess, so that 007 and 1.10 stay text where text is wanted.
func yamlToJSON(node *yaml.Node, schema inputSchema) (_ json.RawMessage, err error) {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return yamlToJSON(node.Alias, schema)
	case node.Kind == yaml.SequenceNode:
		list := make([]json.RawMessage, len(node.Content))
		for i, element := range node.Content {
			if list[i], err = yamlToJSON(element, schema.element(i)); err != nil {
				return nil, err
			}
		}
		return json.Marshal(list)
	case node.Kind == yaml.MappingNode:
		var nodes map[string]yaml.Node
		if err := node.Decode(&nodes); err != nil {
			return nil, err
		}
		object := map[string]json.RawMessage{}
		for name, attribute := range nodes {
			if object[name], err = yamlToJSON(&attribute, schema.attribute(name)); err != nil {
				return nil, err
			}
		}
		return json.Marshal(object)
	case tag == "!!null":
		return json.RawMessage("null"), nil
	case schema.Type == "boolean" || tag == "!!bool" && schema.Type != "string":
		var truth bool // also from yes, no, on and off
		if node.Decode(&truth) == nil {
			return json.Marshal(truth)
		}
		return quote(node.Value), nil // for the server to take or refuse
	case schema.Type == "string", schema.Untyped && wouldChangeAsNumber.MatchString(node.Value), tag != "!!int" && tag != "!!float":
		return quote(node.Value), nil
	case json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value), nil // with every digit
	default:
		return nil, fmt.Errorf("line %d: %s is ambiguous: write a plain decimal number, or put it in quotes", node.Line, node.Value)
	}
}
