package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/stackyard/stackyard/internal/plan"
)

// maxRulings bounds those of one rule.
const maxRulings = 100

var (
	// ruleName is conftest's convention, and approve. The suffix is what an exception names.
	ruleName = regexp.MustCompile(`^(?:(deny|violation|warn)(?:_(\w+))?|approve)$`)
	levels   = map[string]plan.Level{"deny": plan.Deny, "violation": plan.Deny, "warn": plan.Warn, "approve": plan.Approve}

	// outsideBuiltins reach the network or the machine. A JSON Schema can refer to a URL or a file.
	outsideBuiltins = []string{"http.send", "net.lookup_ip_addr", "opa.runtime", "json.match_schema", "json.verify_schema"}
)

// A judge has one policy compiled.
type judge struct {
	opinion
	compiler *ast.Compiler
	input    ast.Value
}

func (b brief) consider() opinion {
	var j judge
	if b.Plan == nil {
		j.compile(b.Files, inputSchema())
		return j.opinion
	}
	rules := j.compile(b.Files, nil)
	if j.Faults != nil {
		return j.opinion
	}
	var err error
	j.input, err = newInput(b.Plan, b.Facts)
	if err != nil {
		j.Faults.Add("plan", "cannot be read")
		return j.opinion
	}
	for _, rule := range rules {
		j.apply(rule)
	}
	return j.opinion
}

// A rule is one that rules on plans.
type rule struct {
	pkg  ast.Ref
	name string
}

func (j *judge) compile(files map[string]string, schemas *ast.SchemaSet) (rules []rule) {
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.AllowNet = []string{}
	capabilities.Builtins = slices.DeleteFunc(capabilities.Builtins, func(b *ast.Builtin) bool { return slices.Contains(outsideBuiltins, b.Name) })

	modules, seen := map[string]*ast.Module{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		module, err := parse(name, strings.TrimPrefix(files[name], "\ufeff"))
		if err != nil {
			j.note(name, err)
			continue
		}
		modules[name] = module
		for _, r := range module.Rules {
			found := rule{module.Package.Path, r.Head.Ref()[0].String()}
			if key := found.pkg.String() + "." + found.name; ruleName.MatchString(found.name) && len(r.Head.Args) == 0 && !seen[key] {
				rules, seen[key] = append(rules, found), true
			}
		}
	}
	if j.Faults != nil {
		return nil
	}
	j.compiler = ast.NewCompiler().WithCapabilities(capabilities).WithSchemas(schemas)
	if j.compiler.Compile(modules); j.compiler.Failed() {
		j.note("files", j.compiler.Errors)
	} else if rules == nil {
		j.Faults.Add("files", "have no rule named deny, violation, warn or approve, so the policy would never act")
	}
	return rules
}

// parse takes both versions of the language, since many policies were written before OPA 1.0.
func parse(name, source string) (*ast.Module, error) {
	module, err := ast.ParseModuleWithOpts(name, source, ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err != nil {
		if old, oldErr := ast.ParseModuleWithOpts(name, source, ast.ParserOptions{RegoVersion: ast.RegoV0}); oldErr == nil {
			return old, nil
		}
	}
	return module, err
}

// note records the library's errors by file and line.
func (j *judge) note(path string, err error) {
	list, _ := errors.AsType[ast.Errors](err)
	for _, e := range list {
		j.noteAt(path, e.Location, e.Message+missingInput(e))
	}
	if e, ok := errors.AsType[*topdown.Error](err); ok {
		j.noteAt(path, e.Location, e.Message)
	} else if list == nil {
		j.noteAt(path, nil, err.Error())
	}
}

// missingInput returns a clause for an error about a path that no input has, or "".
func missingInput(e *ast.Error) string {
	detail, ok := e.Details.(*ast.RefErrInvalidDetail)
	if !ok || len(detail.OneOf) == 0 {
		return ""
	}
	var names []string
	for _, name := range detail.OneOf {
		names = append(names, strings.Trim(name.String(), `"`))
	}
	return ": there is never such a field, so the rule would pass every plan; there are " + strings.Join(names, ", ")
}

func (j *judge) noteAt(path string, at *ast.Location, message string) {
	if at != nil && at.Row > 0 {
		path = fmt.Sprintf("%s:%d", at.File, at.Row)
	}
	if slices.Contains(outsideBuiltins, strings.TrimPrefix(message, "undefined function ")) {
		message += ": policies cannot reach the network or the machine"
	}
	j.Faults.Add(path, "%s", message)
}

func (j *judge) apply(r rule) {
	parts := ruleName.FindStringSubmatch(r.name)
	for _, excepted := range asList(j.evaluate(rule{r.pkg, "exception"})) {
		if slices.Contains(asList(excepted), any(parts[2])) {
			return
		}
	}
	results := asList(j.evaluate(r))
	for _, result := range results[:min(len(results), maxRulings)] {
		j.Rulings = append(j.Rulings, plan.Ruling{Level: levels[cmp.Or(parts[1], r.name)], Message: messageOf(r, result), Group: groupOf(result)})
	}
}

// evaluate returns a rule's value, or nil if it is undefined.
func (j *judge) evaluate(r rule) any {
	var failures []topdown.Error
	query := ast.NewBody(ast.NewExpr(ast.NewTerm(r.pkg.Append(ast.StringTerm(r.name)))))
	results, err := rego.New(rego.Compiler(j.compiler), rego.ParsedQuery(query), rego.ParsedInput(j.input), rego.BuiltinErrorList(&failures)).Eval(context.Background())
	if err != nil {
		j.note(r.name, err)
	}
	// An operand of the wrong type leaves a rule undefined, as under conftest: policies count on that for attributes that are null.
	if i := slices.IndexFunc(failures, func(e topdown.Error) bool { return e.Code != topdown.TypeErr }); i >= 0 {
		j.note(r.name, &failures[i])
	}
	if len(results) == 0 {
		return nil
	}
	return results[0].Expressions[0].Value
}

// asList returns a rule's results. Beside the usual set, a rule may be a single value, or an object with messages as its keys.
func asList(value any) (list []any) {
	switch v := value.(type) {
	case []any:
		return v
	case map[string]any:
		if v["msg"] == nil && v["group"] == nil {
			for _, key := range slices.Sorted(maps.Keys(v)) {
				list = append(list, key)
			}
			return list
		}
	}
	if value == nil || value == false {
		return nil
	}
	return []any{value}
}

// groupOf returns the group that a result of the form {"msg": …, "group": …} names, or "".
func groupOf(result any) string {
	object, _ := result.(map[string]any)
	name, _ := object["group"].(string)
	if name == "" {
		return ""
	}
	return "group:" + strings.TrimPrefix(name, "group:")
}

func messageOf(r rule, result any) string {
	if object, ok := result.(map[string]any); ok && object["msg"] != nil {
		result = object["msg"]
	}
	if result == true {
		return "its rule " + r.name + " holds"
	}
	if text, ok := result.(string); ok {
		return text
	}
	return string(util.MustMarshalJSON(result))
}
