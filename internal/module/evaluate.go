package module

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// An Object is an instance of a resource or of a data source, as a plan or a state has it.
type Object struct {
	Address    string
	Attributes any // as JSON decodes them
	Unknown    any // a plan's after_unknown
}

// An evaluator computes what it can of a configuration's expressions, as an engine would. The rest is unknown.
type evaluator struct {
	config    *Config
	variables validator
	objects   func() []Object
	values    map[definition]cty.Value
}

func (e *evaluator) value(d definition) cty.Value {
	if value, seen := e.values[d]; seen {
		return value
	}
	e.values[d] = cty.DynamicVal // for a local that reads itself
	expr := d.parse()
	if expr == nil {
		return cty.DynamicVal
	}
	scope := e.scopeOf(d.module, expr)
	e.variables.budget -= len(d.source)
	meter(expr, &e.variables.budget)
	value, diagnostics := expr.Value(scope)
	if !diagnostics.HasErrors() && e.variables.budget > 0 {
		e.values[d] = value
	}
	return e.values[d]
}

// A nameTree is the part of a scope that an expression reads, such as data → aws_region → this.
type nameTree struct {
	value    cty.Value
	children map[string]*nameTree
}

func (t *nameTree) put(path []string, value cty.Value) {
	if len(path) == 0 {
		t.value = value
		return
	}
	if t.children == nil {
		t.children = map[string]*nameTree{}
	}
	if t.children[path[0]] == nil {
		t.children[path[0]] = &nameTree{}
	}
	t.children[path[0]].put(path[1:], value)
}

func (t *nameTree) attributes() map[string]cty.Value {
	attributes := map[string]cty.Value{}
	for name, child := range t.children {
		attributes[name] = child.value
		if child.value.Type() == cty.NilType {
			attributes[name] = cty.ObjectVal(child.attributes())
		}
	}
	return attributes
}

func (e *evaluator) scopeOf(module string, expr hclsyntax.Expression) *hcl.EvalContext {
	var scope nameTree
	for _, traversal := range expr.Variables() {
		scope.put(e.lookUp(module, traversal))
	}
	called := map[string]function.Function{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			called[call.Name] = unknownResult
		}
		return nil
	})
	maps.Copy(called, functions)
	called["lookup"] = stdlib.LookupFunc
	return &hcl.EvalContext{Variables: scope.attributes(), Functions: called}
}

// unknownResult stands in for a function that only the engines have. A missing function would make try take its next argument.
var unknownResult = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

// lookUp returns the names at the start of a reference that stand for one value, and that value.
func (e *evaluator) lookUp(module string, traversal hcl.Traversal) ([]string, cty.Value) {
	reference := names(traversal)
	kind := reference[0]
	switch {
	case len(reference) < 2:
		return reference, cty.DynamicVal
	case kind == "var" && module == "":
		if in := e.variables.schema.Input(reference[1]); in != nil {
			return reference[:2], e.variables.value(in)
		}
	case kind == "var", kind == "local":
		return reference[:2], e.value(e.config.define(module, reference)[0])
	case kind == "module" && len(reference) > 2 && nameOf(traversal[2]) != "":
		if outputs := e.config.define(module, reference); len(outputs) == 1 {
			return reference[:3], e.value(outputs[0])
		}
	case kind == "data" && len(reference) > 2:
		return reference[:3], e.instances(module, reference[:3])
	case isProvided(reference):
		return reference[:2], e.instances(module, reference[:2])
	}
	return reference[:2], cty.DynamicVal
}

// instances returns the value of a resource: its one instance, or all by index or key.
func (e *evaluator) instances(module string, resource []string) cty.Value {
	address := strings.TrimPrefix(moduleAddress(module)+"."+strings.Join(resource, "."), ".")
	byIndex, byKey := map[int]cty.Value{}, map[string]cty.Value{}
	for _, object := range e.objects() {
		if object.Address == address {
			return withUnknowns(object.Attributes, object.Unknown)
		}
		subscript, isInstance := strings.CutPrefix(object.Address, address+"[")
		if !isInstance {
			continue
		}
		var key any
		_ = json.Unmarshal([]byte(strings.TrimSuffix(subscript, "]")), &key) // a key that is no JSON leaves its instance out
		switch key := key.(type) {
		case string:
			byKey[key] = withUnknowns(object.Attributes, object.Unknown)
		case float64:
			byIndex[int(key)] = withUnknowns(object.Attributes, object.Unknown)
		}
	}
	if len(byKey) > 0 {
		return cty.ObjectVal(byKey)
	}
	var list []cty.Value
	for i := range len(byIndex) {
		instance, exists := byIndex[i]
		if !exists {
			return cty.DynamicVal
		}
		list = append(list, instance)
	}
	if list == nil {
		return cty.DynamicVal
	}
	return cty.TupleVal(list)
}

// withUnknowns makes a top-level attribute unknown if any part of it is.
func withUnknowns(attributes, unknown any) cty.Value {
	known, _ := attributes.(map[string]any)
	values := map[string]cty.Value{}
	for name, attribute := range known {
		value, err := toValue(attribute)
		if err != nil {
			value = cty.DynamicVal
		}
		values[name] = value
	}
	marks, _ := unknown.(map[string]any)
	for name, mark := range marks {
		if marked, err := toValue(mark); err != nil || hasTrue(marked) {
			values[name] = cty.DynamicVal
		}
	}
	return cty.ObjectVal(values)
}

func hasTrue(marks cty.Value) bool {
	for _, mark := range cty.DeepValues(marks) {
		if mark.RawEquals(cty.True) {
			return true
		}
	}
	return false
}

// fingerprint is for an expression whose value is unknown. It returns a digest of the expression and of all that it reads,
// and whether it reads an attribute that only the apply will tell.
func (e *evaluator) fingerprint(start definition) (digest string, pending bool) {
	sum := sha256.New()
	seen := map[definition]bool{start: true}
	for queue := []definition{start}; len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		fmt.Fprintln(sum, strings.Fields(d.source))
		expr := d.parse()
		if expr == nil {
			continue
		}
		scope := e.scopeOf(d.module, expr)
		for _, traversal := range expr.Variables() {
			value, diagnostics := traversal.TraverseAbs(scope)
			if !diagnostics.HasErrors() && value.IsWhollyKnown() {
				fmt.Fprintln(sum, value.GoString())
				continue
			}
			if _, resource := e.lookUp(d.module, traversal); isProvided(names(traversal)) && resource.IsKnown() {
				pending = pending || !diagnostics.HasErrors()
			}
			for _, next := range e.config.define(d.module, names(traversal)) {
				if !seen[next] {
					seen[next] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil)), pending
}
