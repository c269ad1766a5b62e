package module

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/tree"
)

// stateBlocks are the blocks within `terraform` that decide where, or in what form, state is kept.
var stateBlocks = []string{"backend", "cloud", "state_store", "encryption"}

// IsLeftover reports whether a file or folder of this name comes from working on a module, and is no part of it.
func IsLeftover(name string) bool {
	return slices.Contains([]string{".git", ".terraform", "__MACOSX", ".DS_Store"}, name) || strings.HasPrefix(name, "._")
}

// Detach removes the module's own backend, so that it uses the local state file that a run gives it.
// The blocks are cut out of the files, since the module's own override could beat one of ours.
// Line numbers stay as they were. Files that do not parse are left for Read to report.
func (r Root) Detach() {
	for _, name := range r.names() {
		if !configName.MatchString(name) {
			continue
		}
		file, diagnostics := r.parse(name)
		if diagnostics.HasErrors() {
			continue
		}
		source := bytes.Clone(file.Bytes)
		if body, ok := file.Body.(*hclsyntax.Body); ok {
			blankNative(source, body)
		} else {
			blankJSON(source)
		}
		if !bytes.Equal(source, file.Bytes) {
			r.Files[path.Join(r.Dir, name)] = tree.File{Mode: tree.Regular, Data: source}
		}
	}
}

func blankNative(source []byte, body *hclsyntax.Body) {
	for _, settings := range body.Blocks {
		for _, block := range settings.Body.Blocks {
			if settings.Type == "terraform" && slices.Contains(stateBlocks, block.Type) {
				blank(hcl.RangeBetween(block.TypeRange, block.CloseBraceRange).SliceBytes(source))
			}
		}
	}
}

// blankJSON turns each state block into a comment, which in HCL's JSON is a property named "//".
func blankJSON(source []byte) {
	eachProperty(source, func(name string, _, settings []byte) {
		if name != "terraform" {
			return
		}
		eachProperty(settings, func(name string, key, value []byte) {
			if slices.Contains(stateBlocks, name) {
				blank(key)
				blank(value)
				copy(key, `"//"`)
				value[0] = '0'
			}
		})
	})
}

// eachProperty visits the properties of a JSON object, or of each object in an array.
// The key and value that it passes are parts of source.
func eachProperty(source []byte, visit func(name string, key, value []byte)) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.Clone(source)))
	next := func() (json.RawMessage, []byte) {
		var raw json.RawMessage
		_ = decoder.Decode(&raw) // the file has parsed
		end := int(decoder.InputOffset())
		return raw, source[end-len(raw) : end]
	}
	opening, _ := decoder.Token()
	for opening == json.Delim('[') && decoder.More() {
		if raw, element := next(); raw != nil {
			eachProperty(element, visit)
		} else {
			return
		}
	}
	for opening == json.Delim('{') && decoder.More() {
		from := int(decoder.InputOffset())
		token, _ := decoder.Token()
		name, ok := token.(string)
		if !ok {
			return
		}
		key := bytes.TrimLeft(source[from:decoder.InputOffset()], ", \t\r\n")
		if raw, value := next(); raw != nil {
			visit(name, key, value)
		}
	}
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' && c != '\r' {
			text[i] = ' '
		}
	}
}
