package module

import (
	"errors"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// functions are those that give the engines' result, or else an unknown. A rule that calls any other is left to the plan.
var functions = map[string]function.Function{
	"can": tryfunc.CanFunc, "try": tryfunc.TryFunc,

	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "max": stdlib.MaxFunc, "min": stdlib.MinFunc,

	"lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc, "substr": stdlib.SubstrFunc, "split": stdlib.SplitFunc, "join": stdlib.JoinFunc,
	"trim": stdlib.TrimFunc, "trimspace": stdlib.TrimSpaceFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc,
	"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "jsonencode": stdlib.JSONEncodeFunc,
	"startswith": stringTest(strings.HasPrefix), "endswith": stringTest(strings.HasSuffix), "strcontains": stringTest(strings.Contains),

	"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc,
	"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "values": stdlib.ValuesFunc, "merge": stdlib.MergeFunc, "sort": stdlib.SortFunc,
	"setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
	"length": length, "alltrue": truthTest(false), "anytrue": truthTest(true),

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),

	"cidrhost": onCIDR, "cidrnetmask": onCIDR, "cidrsubnet": onCIDR,
}

func callsKnownFunctions(expr hclsyntax.Expression) bool {
	known := true
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			_, has := functions[call.Name]
			known = known && has
		}
		return nil
	})
	return known
}

func define(result cty.Type, impl func(args []cty.Value) (cty.Value, error), parameters ...cty.Type) *function.Spec {
	spec := &function.Spec{
		Type: function.StaticReturnType(result),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	}
	for _, t := range parameters {
		spec.Params = append(spec.Params, function.Parameter{Type: t})
	}
	return spec
}

func stringTest(test func(s, part string) bool) function.Function {
	return function.New(define(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String))
}

// truthTest returns anytrue for true and alltrue for false: each ends at the first element of that truth. A null is false.
func truthTest(decisive bool) function.Function {
	return function.New(define(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		if !args[0].IsWhollyKnown() {
			return cty.UnknownVal(cty.Bool), nil
		}
		for _, element := range args[0].AsValueSlice() {
			if element.RawEquals(cty.True) == decisive {
				return cty.BoolVal(decisive), nil
			}
		}
		return cty.BoolVal(!decisive), nil
	}, cty.List(cty.Bool)))
}

// length, unlike the library's, also takes strings and objects.
var length = function.New(define(cty.Number, func(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		return stdlib.Strlen(v)
	case v.CanIterateElements():
		return v.Length(), nil
	default:
		return cty.NilVal, errors.New("it has no length")
	}
}, cty.DynamicPseudoType))

var looksLikeCIDR = regexp.MustCompile(`^(\d+\.\d+\.\d+\.\d+|[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*)/\d+$`)

// onCIDR serves can(cidrhost(var.x, 0)). It fails for what is no range at all, and leaves the finer points to the engine.
var onCIDR = func() function.Function {
	spec := define(cty.String, func(args []cty.Value) (cty.Value, error) {
		if !looksLikeCIDR.MatchString(args[0].AsString()) {
			return cty.NilVal, errors.New("it is no address range")
		}
		return cty.UnknownVal(cty.String), nil
	}, cty.String)
	spec.VarParam = &function.Parameter{Type: cty.Number}
	return function.New(spec)
}()
