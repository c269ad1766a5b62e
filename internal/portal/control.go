package portal

import (
	"cmp"
	"maps"

	"github.com/a-h/templ"
)

// A control is a field of one of the portal's own forms. Its name is the path that the services give its faults.
type control struct {
	name, label, value, help string
	kind                     string // an input's type, or textarea; by default text
	options                  []string
	labels                   map[string]string // what the options are called, if not by themselves
	blank                    string            // what the option "" is called
	verbatim                 bool              // the options are names, and no words of ours
	on, required             bool
	extra                    templ.Attributes
}

func (c control) attributes(v *visit) templ.Attributes {
	all := described(c.name, v.problemWith(c.name) != "")
	all["required"] = c.required
	maps.Copy(all, c.extra)
	return all
}

func described(name string, wrong bool) templ.Attributes {
	all := templ.Attributes{"id": name, "name": name, "aria-describedby": name + "-about", "autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
	if wrong {
		all["aria-invalid"] = "true"
	}
	return all
}

func (c control) optionLabel(option string) string {
	if label := c.labels[option]; label != "" {
		return label
	}
	if !c.verbatim {
		option = words(option)
	}
	return cmp.Or(option, c.blank)
}

// isOn keeps a checkbox as it was posted, if its own form was refused: a browser sends nothing for one that is off.
func (c control) isOn(v *visit) bool {
	if v.problem != nil && v.PostForm.Has(c.value) {
		return v.checked(c.name)
	}
	return c.on
}

// checkbox returns a control that stands in the same form as the field beside.
func checkbox(name, label string, on bool, beside string) control {
	return control{name: name, label: label, kind: "checkbox", on: on, value: beside}
}

func asStrings[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}
