package module

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// In a form every value is text, and a blank means "not given". These two stand for what a blank cannot.
const (
	FormEmpty = "(empty)"
	FormNull  = "(null)"
)

// envPrefix marks an input that is an environment variable of its stack's runs.
const envPrefix = "tf_env_"

// formName matches the names that HashiCorp's ServiceNow app has made usual.
var formName = regexp.MustCompile(`^(?i:(sensitive_)?tf_(var_hcl|var|env)_)(.+)$`)

// FromForm converts text to each input's type, at every depth, and leaves out what is blank.
// What it cannot place it passes on as it is, for Check to refuse. No message quotes a value.
func (s *Schema) FromForm(values map[string]json.RawMessage) (seal.Values, fault.Fields) {
	inputs, sources := seal.Values{}, map[string]string{}
	var c converter
	for _, field := range slices.Sorted(maps.Keys(values)) {
		name, want, sensitive, literal := s.readFormName(field)
		value, err := decodeJSON(values[field])
		if text, isText := value.(string); err == nil && isText && literal && !isBlank(text) {
			value, err = readLiteral(text)
		}
		if err != nil {
			c.Add("inputs."+name, "%v", err)
			continue
		}
		value, given := c.convert("inputs."+name, value, want)
		if !given {
			continue
		}
		if sources[name] != "" {
			c.Add("inputs."+name, "is given twice, as %.80q and as %.80q", sources[name], field)
		}
		encoded, _ := json.Marshal(value) // it is made of JSON's own parts
		inputs[name], sources[name] = seal.Value{JSON: encoded, Sensitive: sensitive}, field
	}
	return s.Marked(inputs), c.Fields
}

// FormInput returns the name of the input that a field or a column stands for, or "".
func (s *Schema) FormInput(field string) string {
	if name, _, _, _ := s.readFormName(field); s.Input(name) != nil || s.envName(name) != "" {
		return name
	}
	return ""
}

func (s *Schema) readFormName(field string) (name string, want cty.Type, sensitive, literal bool) {
	name = field
	if parts := formName.FindStringSubmatch(field); parts != nil && s.Input(field) == nil {
		if name, sensitive, literal = parts[3], parts[1] != "", strings.EqualFold(parts[2], "var_hcl"); strings.EqualFold(parts[2], "env") {
			return envPrefix + name, cty.String, sensitive, false
		}
	}
	in := s.called(name)
	if in == nil {
		return name, cty.DynamicPseudoType, sensitive, literal
	}
	return in.Name, in.FormType(), sensitive, literal
}

// IsNumber reports whether a form's text for the input is read as a number.
func (in *Input) IsNumber() bool { return in.FormType() == cty.Number }

// IsUntyped reports whether the variable has no type argument. An engine then takes the text of -var as it is.
func (in *Input) IsUntyped() bool { return in.Type == cty.DynamicPseudoType && in.TypeSource == "" }

// FormType goes by the default of a variable that has no type. A number there may be a version such as 1.10, so text stays text.
func (in *Input) FormType() cty.Type {
	if in.Type != cty.DynamicPseudoType || len(in.Default) == 0 {
		return in.Type
	}
	first := in.Default[0]
	isNumber := first == '-' || '0' <= first && first <= '9'
	switch {
	case first == 't' || first == 'f':
		return cty.Bool
	case first == '[':
		return cty.List(cty.DynamicPseudoType)
	case isNumber && !in.IsUntyped():
		return cty.Number
	case isNumber, first == '"':
		return cty.String
	default:
		return in.Type
	}
}

// Match returns the one of the names that text is, but perhaps for letter case and for - or a space in place of _; or "".
func Match(text string, names []string) string {
	if slices.Contains(names, text) {
		return text
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return fold(name) != fold(text) })
	if len(alike) != 1 {
		return ""
	}
	return alike[0]
}

func fold(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || unicode.IsSpace(r) }), "_")
}

// envName returns the environment variable that an input's name stands for, or "".
func (s *Schema) envName(input string) string {
	if name, ok := strings.CutPrefix(input, envPrefix); ok && s.Input(input) == nil {
		return name
	}
	return ""
}

// Env returns those of the inputs that are environment variables, by the variable's name.
func (s *Schema) Env(inputs seal.Values) seal.Values {
	env := seal.Values{}
	for input, value := range inputs {
		if name := s.envName(input); name != "" && string(value.JSON) != "null" {
			env[name] = value
		}
	}
	return env
}
