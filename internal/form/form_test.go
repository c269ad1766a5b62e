package form

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

// post returns what a browser would send for a form that nobody has touched.
func post(form Form) url.Values {
	posted := url.Values{}
	for _, in := range form {
		posted.Set(in.Name+DigestSuffix, in.Was)
		in.post(posted)
	}
	return posted
}

func encode(t rapid.TB, v any) string {
	encoded, err := json.Marshal(v)
	testenv.Must(t, err)
	return string(encoded)
}

func drawType(t *rapid.T, depth int) cty.Type {
	switch rapid.IntRange(0, 3+4*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return cty.String
	case 1:
		return cty.Number
	case 2:
		return cty.Bool
	case 3:
		return cty.DynamicPseudoType
	case 4:
		return cty.List(drawType(t, depth-1))
	case 5:
		return cty.Map(drawType(t, depth-1))
	case 6:
		return cty.Tuple([]cty.Type{drawType(t, depth-1), drawType(t, depth-1)})
	default:
		return cty.Object(map[string]cty.Type{"a": drawType(t, depth-1), "rows": drawType(t, depth-1)})
	}
}

func drawValue(t *rapid.T, want cty.Type) any {
	texts := []string{"", "007", "true", " a ", "a\nb", `"quoted"`, "<b>", "[1]", " ", "(null)", "(empty)", "a\r\nb"}
	switch {
	case rapid.IntRange(0, 9).Draw(t, "null") == 9:
		return nil
	case want == cty.String:
		return rapid.SampledFrom(texts).Draw(t, "text")
	case want == cty.Number:
		return rapid.SampledFrom([]json.Number{"0", "-1.50", "12345678901234567890123"}).Draw(t, "number")
	case want == cty.Bool:
		return rapid.Bool().Draw(t, "truth")
	case want == cty.DynamicPseudoType:
		return drawValue(t, rapid.SampledFrom([]cty.Type{cty.String, cty.Number, cty.Map(cty.Bool)}).Draw(t, "type"))
	case want.IsListType():
		return append([]any{}, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any { return drawValue(t, want.ElementType()) }), 0, 3).Draw(t, "list")...)
	case want.IsMapType():
		return rapid.MapOfN(rapid.SampledFrom(texts[1:4]), rapid.Custom(func(t *rapid.T) any { return drawValue(t, want.ElementType()) }), 0, 3).Draw(t, "map")
	case want.IsTupleType():
		return []any{drawValue(t, want.TupleElementType(0)), drawValue(t, want.TupleElementType(1))}
	default:
		return map[string]any{"a": drawValue(t, want.AttributeType("a")), "rows": drawValue(t, want.AttributeType("rows"))}
	}
}

func TestAnyValueComesBackFromItsFormAndIsSentOnlyIfTouched(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		schema := &module.Schema{Inputs: []module.Input{{Name: "x", Type: drawType(t, 3), TypeSource: "given", Required: true}}}
		own := map[string]json.RawMessage{"x": json.RawMessage(encode(t, drawValue(t, schema.Inputs[0].Type)))}
		send := func(posted url.Values) string {
			form := New(schema, nil, own)
			form.Read(posted)
			values, err := form.Values()
			testenv.Must(t, err)
			return encode(t, values)
		}
		posted := post(New(schema, nil, own))
		testenv.Equal(t, "untouched", send(posted), "{}")
		posted.Set("in.x"+DigestSuffix, "another")
		testenv.Equal(t, "touched", send(posted), encode(t, own))
	})
}

func testSchema(t rapid.TB) *module.Schema {
	schema, err := module.Root{Dir: ".", Files: tree.Tree{"main.tf": {Mode: tree.Regular, Data: []byte(`
		variable "name" { type = string }
		variable "host" { type = string }
		variable "size" {
		  type    = number
		  default = 2
		}
		variable "zones" {
			type    = list(string)
			default = ["a"]
		}
		variable "key" {
			type      = string
			sensitive = true
		}
		variable "disks" {
			type    = map(object({ gb = number, fast = optional(bool, true), tags = optional(list(string), ["x"]) }))
			default = {}
		}`)}}}.Read(false)
	testenv.Must(t, err)
	return schema
}

func TestUpdateSendsWhatWasChanged(t *testing.T) {
	own := map[string]json.RawMessage{"name": []byte(`"a"`), "size": []byte(`5`), "key": []byte(`"(sensitive)"`)}
	for typed, want := range map[string]string{
		"in.size=":       `{"size":2}`,
		"in.host=other":  `{"host":"other"}`,
		"in.key=new":     `{"key":"new"}`,
		"in.zones~rows=": `{"zones":[]}`,
		"in.name=":       "cannot be left blank",
		"in.size=1,024":  "is ambiguous",
		"in.disks~rows=r&in.disks.r~key=os&in.disks.r.gb=8&in.disks.r.fast~shown=1&in.disks.r.tags~shown=1": `{"disks":{"os":{"fast":false,"gb":8,"tags":[]}}}`,
		"in.disks~rows=r&in.disks.r~key=os&in.disks.r.gb=8":                                                 `{"disks":{"os":{"gb":8}}}`,
		"in.disks~rows=r&in.disks.r.gb=8":                                                                   "needs a key",
		"in.disks~rows=r&in.disks.r~key=a&in.disks~rows=s&in.disks.s~key=a":                                 "key of an earlier row",
	} {
		form := New(testSchema(t), seal.Values{"host": {JSON: []byte(`"shared"`)}}, own)
		posted := post(form)
		changes, err := url.ParseQuery(typed)
		testenv.Must(t, err)
		for name, texts := range changes {
			posted[name] = texts
		}
		form.Read(posted)
		values, err := form.Values()
		if err == nil {
			testenv.Equal(t, typed, encode(t, values), want)
		} else {
			testenv.Contains(t, encode(t, form), want)
		}
	}
}

func TestFormOfAnotherVersionOrWorkspaceSendsNothingThatWasNotTouched(t *testing.T) {
	own := map[string]json.RawMessage{"disks": []byte(`{"os": {"gb": 8}}`)}
	older := testSchema(t)
	older.Input("disks").Type, older.Input("disks").TypeSource = cty.Map(cty.Object(map[string]cty.Type{"gb": cty.Number})), ""
	older.Input("zones").Default = []byte(`["old"]`)
	newer := testSchema(t)
	for _, schema := range []*module.Schema{older, newer} {
		schema.Inputs = append(schema.Inputs, module.Input{Name: "encrypted", Type: cty.Bool, Required: true})
	}
	posted := post(New(older, nil, own))
	for _, want := range []string{`{}`, `{"disks":{"os":{"gb":9}}}`} {
		form := New(newer, seal.Values{"encrypted": {JSON: []byte("true")}}, own)
		form.Read(posted)
		values, err := form.Values()
		testenv.Must(t, err)
		testenv.Equal(t, "values", encode(t, values), want)
		posted.Set("in.disks.0.gb", "9")
	}
}

func TestFaultLandsOnItsRowWhenBlankRowsComeFirst(t *testing.T) {
	form := New(testSchema(t), nil, nil)
	form.Read(url.Values{"in.zones~shown": {"1"}, "in.zones~rows": {"p", "q"}, "in.zones.q": {"b"}})
	_, err := form.Values()
	testenv.Must(t, err)
	rest := form.Blame(fault.Fields{{Path: "inputs.zones[0]", Message: "is wrong"}, {Path: "inputs.names", Message: "is no field"}})
	testenv.Equal(t, "problems", []string{form[3].Parts[0].Problem, form[3].Parts[1].Problem, rest[0].Message}, []string{"", "is wrong", "is no field"})
}

func FuzzPostedForm(f *testing.F) {
	f.Add("in.name=a&in.disks~shown=1&in.disks~rows=r&in.disks.r~key=os&in.disks.r.gb=8&in.disks.r.tags~rows=0")
	schema := testSchema(f)
	f.Fuzz(func(t *testing.T, query string) {
		posted, _ := url.ParseQuery(query)
		form := New(schema, nil, nil)
		form.Read(posted)
		values, _ := form.Values()
		for name, value := range values {
			testenv.Equal(t, name+" is JSON", json.Valid(value), true)
		}
	})
}
