package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

var errHugeNumber = errors.New("has a number with more than 1,000 digits")

// fromJSON reads a value as the engines read a variable file: arrays are tuples, and strings are never templates.
func fromJSON(raw json.RawMessage) (cty.Value, error) {
	decoded, err := decodeJSON(raw)
	if err != nil {
		return cty.NilVal, err
	}
	return toValue(decoded)
}

func decodeJSON(raw json.RawMessage) (decoded any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return nil, errors.New("is not JSON")
	}
	return decoded, nil
}

func toValue(decoded any) (value cty.Value, err error) {
	switch v := decoded.(type) {
	case string:
		return cty.StringVal(v), nil
	case bool:
		return cty.BoolVal(v), nil
	case json.Number:
		if !isReasonable(v.String()) {
			return cty.NilVal, errHugeNumber
		}
		return cty.ParseNumberVal(v.String())
	case float64: // as in the prior state of a plan
		return cty.NumberFloatVal(v), nil
	case []any:
		elements := make([]cty.Value, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			elements[i], err = toValue(v[i])
		}
		if err != nil {
			return cty.NilVal, err
		}
		return cty.TupleVal(elements), nil
	case map[string]any:
		attributes := make(map[string]cty.Value, len(v))
		for name, attribute := range v {
			if attributes[name], err = toValue(attribute); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.ObjectVal(attributes), nil
	default:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
}

// isReasonable is false for a number such as 1e999999999, which takes hours to write out.
func isReasonable(number string) bool {
	const maxDigits = 1000
	digits, exponent, scientific := strings.Cut(strings.ToLower(number), "e")
	power, err := strconv.Atoi(exponent)
	return len(digits) <= maxDigits && (!scientific || err == nil && -maxDigits <= power && power <= maxDigits)
}
