package module

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/testenv"
)

func validate(t *testing.T, files texts, body string) (faults []string) {
	t.Helper()
	var given map[string]json.RawMessage
	testenv.Must(t, json.Unmarshal([]byte(body), &given))
	schema := stored(t, rootOf(files), false)
	for _, field := range schema.Validate(schema.Resolve(schema.Given(given), Surroundings{})) {
		faults = append(faults, field.Path+": "+field.Message)
	}
	return faults
}

func rule(name, settings, condition, message string) string {
	return fmt.Sprintf("variable %q {\n%s\nvalidation {\ncondition = %s\nerror_message = %s\n}\n}\n", name, settings, condition, message)
}

func TestValidationBlocksSpeakInTheAuthorsWords(t *testing.T) {
	files := texts{
		"main.tf": rule("size", `default = "small"`, `contains(["small", "large"], var.size)`, "<<-E\n  No size is called\n  ${var.size}.\nE") +
			rule("disks", "type = list(object({ gb = optional(number, 10) }))", "alltrue([\nfor d in var.disks : d.gb >= 10 # comment\n])", `"Too small."`) +
			rule("backup", "default = false", `var.backup || var.size != "large"`, `"A large one needs a backup."`) +
			rule("key", "sensitive = true\ndefault = null", "var.key == null ? true : length(var.key) > 9", `"${var.key} is short."`),
		"more.tf.json": `{"variable": {"cidr": {"default": "10.0.0.0/8", "validation": {"condition": "${can(cidrhost(var.cidr, 0))}", "error_message": "${var.cidr} is no range."}}}}`,
	}
	testenv.Equal(t, "faults", validate(t, files, `{"disks": [{}, {"gb": "20"}]}`), nil)
	testenv.Equal(t, "faults", validate(t, files, `{"size": "large", "disks": "mistyped"}`), []string{"inputs.backup: A large one needs a backup."})
	testenv.Equal(t, "faults", validate(t, files, `{"size": "huge", "disks": [{"gb": 1}], "key": "hunter2", "cidr": "10.0.0.0"}`), []string{
		"inputs.size: No size is called huge.",
		"inputs.disks: Too small.",
		"inputs.key: fails the module's validation, whose message would show a secret",
		"inputs.cidr: 10.0.0.0 is no range.",
	})
}

func TestOptionalAttributesHaveTheirDefaultsWhenValidated(t *testing.T) {
	const settings = `type = object({ # a comment
		  kind  = optional(string, "docker")
		  inner = optional(object({ size = optional(number, 3) }), {})
		})
		default = {}`
	files := texts{"main.tf": rule("v", settings, `contains(["docker"], "${var.v.kind}") && var.v.inner.size == 3`, `"Not ${var.v.kind}."`)}
	for _, body := range []string{`{}`, `{"v": {}}`, `{"v": {"kind": null, "inner": {}}}`} {
		testenv.Equal(t, "faults of "+body, validate(t, files, body), nil)
	}
	testenv.Equal(t, "faults", validate(t, files, `{"v": {"inner": {"size": 4}}}`), []string{"inputs.v: Not docker."})
	testenv.Equal(t, "default", string(stored(t, rootOf(files), false).Inputs[0].Default), `{"inner":{"size":3},"kind":"docker"}`)
}

func TestWhatCannotBeEvaluatedIsLeftToThePlan(t *testing.T) {
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	for _, condition := range []string{
		"can(base64decode(var.v))",
		"can(local.allowed[var.v])",
		`try(data.a.b.c, "") == var.v`,
		"var.v.nowhere",
		"length(" + strings.Repeat("[for a in "+ten+" : ", 12) + "var.v" + strings.Repeat("]", 12) + ") == 0",
		"length(" + strings.Repeat("[for s in ", 40) + "[var.v]" + strings.Repeat(` : "${s}${s}"]`, 40) + ") == 0",
		`"${1e99999999}${var.v}" == ""`,
	} {
		testenv.Equal(t, condition, validate(t, texts{"main.tf": rule("v", "", condition, `"No."`)}, `{"v": "x"}`), nil)
	}
}
