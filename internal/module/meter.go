package module

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A publisher's expressions run in the server, and nested loops could run for years. So each value
// that one makes is charged to a budget, by its size. When that is spent, the rest is left to the plan.
const (
	totalBudget = 4 << 20  // for one request
	maxValue    = 64 << 10 // for any one value, since some functions take quadratic time
	maxRule     = 4 << 10  // bytes of source, which also bounds its depth
	valueCost   = 64       // beside a string's bytes
)

// meter makes the parts of expr that can repeat or grow pay for their values.
func meter(expr hclsyntax.Expression, budget *int) {
	var parts []*hclsyntax.Expression
	all := func(list []hclsyntax.Expression) {
		for i := range list {
			parts = append(parts, &list[i])
		}
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch n := node.(type) {
		case *hclsyntax.ForExpr:
			parts = append(parts, &n.CollExpr, &n.KeyExpr, &n.ValExpr, &n.CondExpr)
		case *hclsyntax.BinaryOpExpr:
			parts = append(parts, &n.LHS, &n.RHS)
		case *hclsyntax.ConditionalExpr:
			parts = append(parts, &n.TrueResult, &n.FalseResult)
		case *hclsyntax.IndexExpr:
			parts = append(parts, &n.Key)
		case *hclsyntax.ObjectConsExpr:
			for i := range n.Items {
				parts = append(parts, &n.Items[i].KeyExpr)
			}
		case *hclsyntax.FunctionCallExpr:
			all(n.Args)
		case *hclsyntax.TemplateExpr:
			all(n.Parts)
		}
		return nil
	})
	for _, part := range parts {
		if *part != nil {
			*part = &metered{Expression: *part, budget: budget}
		}
	}
}

type metered struct {
	hclsyntax.Expression

	budget *int
}

func (m *metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if *m.budget <= 0 {
		return cty.DynamicVal, nil
	}
	value, diagnostics := m.Expression.Value(ctx)
	size := sizeOf(value)
	if *m.budget -= size; size > maxValue {
		*m.budget = 0
		return cty.DynamicVal, nil
	}
	return value, diagnostics
}

// sizeOf stops counting once it is past maxValue.
func sizeOf(value cty.Value) int {
	size := valueCost
	value, _ = value.Unmark()
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		size += len(value.AsString())
	case value.Type() == cty.Number: // as many digits as it would take to write
		exponent := value.AsBigFloat().MantExp(nil)
		size += max(exponent, -exponent)
	case value.CanIterateElements():
		for elements := value.ElementIterator(); size <= maxValue && elements.Next(); {
			_, element := elements.Element()
			size += sizeOf(element)
		}
	}
	return size
}
