package module

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/tree"
)

// The manifest's provider blocks are evaluated by the engine, which knows nothing of stacks. So each fact that they read,
// such as stack.labels, becomes a variable of the module with a fixed value.

// providerFacts has the type of each such fact.
var providerFacts = map[string]cty.Type{
	"stack.id":       cty.String,
	StackName:        cty.String,
	StackExternalRef: cty.String,
	StackLabels:      cty.Map(cty.String),
	"workspace.name": cty.String,
}

// A factUse is where a provider block reads a fact.
type factUse struct {
	fact string
	at   hcl.Range
}

func (u factUse) variable() string { return "stackyard_" + strings.ReplaceAll(u.fact, ".", "_") }

// factsIn returns the uses in a block, at any depth, in the order of the file.
func factsIn(body *hclsyntax.Body) (uses []factUse) {
	for _, attribute := range body.Attributes {
		for _, reference := range attribute.Expr.Variables() {
			if root := reference.RootName(); root == "stack" || root == "workspace" {
				start := reference[:min(2, len(reference))]
				uses = append(uses, factUse{fact: strings.Join(names(start), "."), at: start.SourceRange()})
			}
		}
	}
	for _, block := range body.Blocks {
		uses = append(uses, factsIn(block.Body)...)
	}
	slices.SortFunc(uses, func(a, b factUse) int { return a.at.Start.Byte - b.at.Start.Byte })
	return uses
}

func (rd *reader) readProviderFacts(block *hcl.Block) {
	for _, use := range factsIn(block.Body.(*hclsyntax.Body)) {
		factType, exists := providerFacts[use.fact]
		fixed := openTemplate + use.fact + closeTemplate
		switch in := rd.schema.Input(use.variable()); {
		case !exists:
			rd.faults.Add(position(&use.at), "a provider block can read %s, and not %s", strings.Join(slices.Sorted(maps.Keys(providerFacts)), ", "), use.fact)
		case in == nil:
			description := "Gives " + use.fact + " to the manifest's provider blocks."
			rd.schema.Inputs = append(rd.schema.Inputs, Input{Name: use.variable(), Description: description, Type: factType, Fixed: fixed, OffForm: true})
		case in.Fixed != fixed:
			rd.faults.Add(position(&use.at), "%s needs the name %s, which a variable of the module has", use.fact, in.Name)
		}
	}
}

// AddProviders gives the module the manifest's provider blocks, in a file where they have the same lines.
func (r Root) AddProviders() {
	if !r.hasManifest() {
		return
	}
	file, diagnostics := r.parse(ManifestName)
	if diagnostics.HasErrors() {
		return
	}
	source := bytes.Clone(file.Bytes)
	blank(source)
	var hasBlocks bool
	var uses []factUse
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type != "provider" {
			continue
		}
		at := hcl.RangeBetween(block.TypeRange, block.CloseBraceRange)
		copy(at.SliceBytes(source), at.SliceBytes(file.Bytes))
		hasBlocks = true
		uses = append(uses, factsIn(block.Body)...)
	}
	if hasBlocks || !r.hasConfig() { // an engine needs some file, if only an empty one
		r.Files[path.Join(r.Dir, ManifestName+".tf")] = tree.File{Mode: tree.Regular, Data: withFactVariables(source, uses)}
	}
}

func withFactVariables(source []byte, uses []factUse) []byte {
	types := map[string]cty.Type{}
	for _, use := range slices.Backward(uses) {
		source = slices.Replace(source, use.at.Start.Byte, use.at.End.Byte, []byte("var."+use.variable())...)
		types[use.variable()] = providerFacts[use.fact]
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		source = fmt.Appendf(source, "\nvariable %q {\n  type = %s\n}\n", name, typeexpr.TypeString(types[name]))
	}
	return source
}
