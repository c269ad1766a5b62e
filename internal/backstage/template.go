package backstage

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/stackyard/stackyard/internal/module"
)

// An Offer is a version of an item, and where a template orders it.
type Offer struct {
	Item, Version string
	Schema        *module.Schema
	Workspace     string   // if empty, the form asks for one
	Settled       []string // the inputs that the workspace gives
	Labels        []string // the keys that it requires
}

type templateSpec struct {
	Type       string `json:"type"`
	Parameters []page `json:"parameters"`
	Steps      []step `json:"steps"`
	Output     struct {
		Links []link `json:"links"`
	} `json:"output"`
}

// A page is a step of the form. All pages' answers end up in one object.
type page struct {
	Title      string              `json:"title"`
	Required   []string            `json:"required,omitempty"`
	Order      []string            `json:"ui:order,omitempty"`
	Properties map[string]question `json:"properties"`
}

type question struct {
	module.JSONSchema

	Field string `json:"ui:field,omitempty"`
}

type step struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Action string  `json:"action"`
	Input  request `json:"input"`
}

type request struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Headers map[string]string `json:"headers"`
	Body    order             `json:"body"`
}

// An order is the body of POST /v1/stacks, with Backstage's expressions for values.
type order struct {
	Workspace    string            `json:"workspace"`
	Item         string            `json:"item"`
	Version      string            `json:"version"`
	Name         string            `json:"name"`
	Owner        string            `json:"owner"`
	Inputs       map[string]string `json:"inputs"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
}

// Template returns a software template whose form is the item's inputs, and whose one step orders a stack for the person who fills it in.
func Template(o Offer) ([]byte, error) {
	about, body := o.aboutPage()
	inputs := o.inputsPage(&body)
	spec := templateSpec{Type: "resource", Parameters: []page{about, inputs}}
	spec.Steps = []step{{ID: "order", Name: "Order the stack", Action: "http:backstage:request", Input: request{
		Method:  http.MethodPost,
		Path:    "/proxy/stackyard-orders",
		Headers: map[string]string{"Content-Type": "application/json"},
		Body:    body,
	}}}
	spec.Output.Links = []link{{"${{ steps.order.output.body.url }}", "Follow it in Stackyard"}}
	return toYAML(entity[templateSpec]{"scaffolder.backstage.io/v1beta3", "Template", metadata{
		Name:        nameOf(strings.TrimSuffix(o.Item+"-"+o.Workspace, "-")),
		Title:       cmp.Or(o.Schema.Title, o.Item),
		Description: fmt.Sprintf("Orders %s %s from Stackyard.", o.Item, o.Version),
	}, spec})
}

// answerTo returns the expression for an answer. A name has no quotes in it.
func answerTo(source, name string) string { return "${{ " + source + "['" + name + "'] }}" }

// ask adds a text field, under a name that no input is likely to have, and returns the expression for its answer.
func (p *page) ask(name, title, description string, isRequired bool) string {
	name = "stackyard-" + nameOf(name)
	p.Properties[name] = question{JSONSchema: module.JSONSchema{Type: "string", Title: title, Description: description}}
	p.Order = append(p.Order, name)
	if isRequired {
		p.Required = append(p.Required, name)
	}
	return answerTo("parameters", name)
}

func (o Offer) aboutPage() (page, order) {
	p := page{Title: "Stack", Properties: map[string]question{}}
	body := order{
		Workspace:    o.Workspace,
		Item:         o.Item,
		Version:      o.Version,
		Name:         p.ask("name", "Name", "If it is blank, the item gives it one.", false),
		Owner:        "user:${{ user.ref | parseEntityRef | pick('name') }}",
		Inputs:       map[string]string{},
		Dependencies: map[string]string{},
		Labels:       map[string]string{},
	}
	if o.Workspace == "" {
		body.Workspace = p.ask("workspace", "Workspace", "", true)
	}
	for _, d := range o.Schema.Dependencies {
		body.Dependencies[d.Name] = p.ask("dependency-"+d.Name, cmp.Or(d.Label, d.Name), "A stack of "+d.Item+", as WORKSPACE/NAME.", true)
	}
	for _, key := range o.Labels {
		body.Labels[key] = p.ask("label-"+key, "Label "+key, "", true)
	}
	return p, body
}

// inputsPage asks for a secret with Backstage's field for those, which keeps it out of the task's record.
func (o Offer) inputsPage(body *order) page {
	schema := o.Schema.FormSchema(o.Settled)
	p := page{Title: "Inputs", Required: schema.Required, Order: schema.Order, Properties: map[string]question{}}
	for name, property := range schema.Properties {
		q := question{JSONSchema: property}
		q.Type = cmp.Or(q.Type, "string")
		body.Inputs[name] = answerTo("parameters", name)
		if property.WriteOnly {
			q = question{module.JSONSchema{Type: "string", Title: q.Title, Description: q.Description}, "Secret"}
			body.Inputs[name] = answerTo("secrets", name)
		}
		p.Properties[name] = q
	}
	return p
}
