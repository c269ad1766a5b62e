package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	tfjson "github.com/hashicorp/terraform-json"
)

// readPlan reads what `show -json` has written.
func readPlan(file *os.File, goal Goal) (*Plan, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxState {
		return nil, fmt.Errorf("it is larger than %d MB", maxState>>20)
	}
	if goal.BeforeParsing != nil {
		goal.BeforeParsing(int(info.Size()))
	}
	encoded := make([]byte, info.Size())
	if _, err := file.ReadAt(encoded, 0); err != nil {
		return nil, err
	}
	var plan Plan
	if len(encoded) <= goal.KeepJSON {
		plan.JSON = encoded
	}
	plan.Plan, err = parsePlan(encoded)
	return &plan, err
}

// planFields lacks the method with which terraform-json would copy a plan, and scan it three times.
type planFields tfjson.Plan

// parsePlan leaves out the planned values, which only repeat the changes.
func parsePlan(encoded []byte) (*tfjson.Plan, error) {
	var fields planFields
	special := jsonv2.JoinUnmarshalers(jsonv2.UnmarshalFromFunc(keepDigits), jsonv2.UnmarshalFromFunc(skipValues))
	if err := jsonv2.Unmarshal(encoded, &fields, jsonv1.DefaultOptionsV1(), jsonv2.WithUnmarshalers(special)); err != nil {
		return nil, errors.New("it is cut short, or is no plan") // the cause can quote the plan
	}
	plan := tfjson.Plan(fields)
	plan.PlannedValues = nil
	return &plan, plan.Validate()
}

// keepDigits reads a number as a [json.Number], since an id may be too long for a float.
func keepDigits(decoder *jsontext.Decoder, value *any) error {
	if decoder.PeekKind() != '0' {
		return jsonv2.SkipFunc
	}
	digits, err := decoder.ReadValue()
	*value = json.Number(digits)
	return err
}

func skipValues(decoder *jsontext.Decoder, _ *tfjson.StateValues) error { return decoder.SkipValue() }
