package module

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parsers recurse without limit, and a stack overflow would end the process.
// So a file is measured before it is parsed.
const (
	maxSource = 4 << 20
	maxDepth  = 2000
)

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

func checkSource(source []byte, name string) hcl.Diagnostics {
	if len(source) > maxSource {
		return refuse(name, 1, "File too large: split it into files of at most 4 MB")
	}
	if bytes.ContainsRune(source, '\r') && !bytes.ContainsRune(source, '\n') { // after a first comment, an engine would see nothing
		return refuse(name, 1, "Lines end in CR alone: save the file with LF or CRLF")
	}
	if !isJSON(name) {
		return checkNative(source, name)
	}
	// encoding/json has a depth limit of its own.
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(source, new(json.RawMessage))); ok {
		return refuse(name, 1+bytes.Count(source[:e.Offset], []byte("\n")), "Invalid JSON: "+e.Error())
	}
	return nil
}

// checkNative counts open brackets, and within each the operators since the last comma or `=`.
func checkNative(source []byte, name string) hcl.Diagnostics {
	type level struct {
		closer hclsyntax.TokenType
		depth  int
	}
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos) // the parser reports these faults
	open, depth := []level{{}}, 0
	for _, token := range tokens {
		inner := open[len(open)-1]
		switch t := token.Type; {
		case t == hclsyntax.TokenTemplateControl: // its `if` or `for` stays open after the brace
			depth++
			open = append(open, level{closers[t], depth + 1})
			depth++
		case closers[t] != 0:
			depth++
			open = append(open, level{closers[t], depth})
		case t == inner.closer:
			open, depth = open[:len(open)-1], inner.depth-1
		case t == hclsyntax.TokenComma, t == hclsyntax.TokenEqual:
			depth = inner.depth
		case len(token.Bytes) > 0 && len(token.Bytes) <= 2 && bytes.ContainsAny(token.Bytes[:1], "!-+*/%?&|<>=") &&
			t != hclsyntax.TokenQuotedLit && t != hclsyntax.TokenStringLit:
			depth++
		}
		if depth > maxDepth {
			return refuse(name, token.Range.Start.Line, "Nested too deeply: simplify the expression")
		}
	}
	return nil
}

func refuse(name string, line int, why string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: why, Subject: &hcl.Range{Filename: name, Start: hcl.Pos{Line: line}}}}
}
