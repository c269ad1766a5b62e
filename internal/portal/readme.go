package portal

import (
	"html"
	"regexp"
	"strings"

	"github.com/a-h/templ"
	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	renderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
)

// markdown is GitHub's. It passes raw HTML on, for the sanitizer to judge.
var markdown = goldmark.New(
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), // the page's policy allows no style attribute
		extension.Strikethrough,
		extension.Linkify,
	),
	goldmark.WithParserOptions(parser.WithAutoHeadingID()),
	goldmark.WithRendererOptions(renderer.WithUnsafe()),
)

// sanitizer allows text, its structure, and links to the web or within the README. It allows no image, which would tell another site who reads.
var sanitizer = func() *bluemonday.Policy {
	headings := []string{"h2", "h3", "h4", "h5", "h6"}
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "br", "hr", "pre", "code", "kbd", "b", "strong", "i", "em", "del", "sub", "sup", "blockquote", "details", "summary")
	p.AllowElements("ul", "ol", "li", "dl", "dt", "dd", "table", "thead", "tbody", "tr", "th", "td")
	p.AllowElements(headings...)
	p.AllowAttrs("id").Matching(regexp.MustCompile(`^[^\s"]+$`)).OnElements(append(headings, "a")...)
	p.AllowAttrs("name").Matching(regexp.MustCompile(`^[^\s"]+$`)).OnElements("a")
	p.AllowAttrs("href").Matching(regexp.MustCompile(`^(https?://|#)`)).OnElements("a")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	return p
}()

// finisher keeps a README's anchors apart from the page's own, as GitHub does, and lets a keyboard scroll its tables.
// In sanitized HTML a quote or an angle bracket is always markup.
var finisher = strings.NewReplacer(
	` id="`, ` id="user-content-`,
	` name="`, ` name="user-content-`,
	` href="#`, ` href="#user-content-`,
	"<table>", `<table tabindex="0">`,
)

var alert = regexp.MustCompile(`<blockquote>\s*<p>\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]`)

// readme draws a module's README. An image becomes its words, and so does a link to a file beside it.
func readme(source string) view {
	safe := finisher.Replace(sanitizer.Sanitize(toHTML(source, false)))
	return templ.Raw(alert.ReplaceAllStringFunc(safe, func(start string) string {
		kind := strings.ToLower(alert.FindStringSubmatch(start)[1])
		return `<blockquote class="alert-` + kind + `"><p><strong>` + capital(kind) + "</strong><br>"
	}))
}

func toHTML(source string, dropsImages bool) string {
	document := markdown.Parser().Parse(text.NewReader([]byte(source)))
	var images []ast.Node
	level := 1                                                                          // the page has its own first heading
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walker never fails
		if heading, isHeading := node.(*ast.Heading); isHeading && entering {
			level = min(heading.Level+1, level+1, 6)
			heading.Level = level
		}
		if node.Kind() == ast.KindImage && entering {
			images = append(images, node)
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		parent := image.Parent()
		for image.HasChildren() && !dropsImages {
			parent.InsertBefore(parent, image, image.FirstChild())
		}
		parent.RemoveChild(parent, image)
	}
	var rendered strings.Builder
	_ = markdown.Renderer().Render(&rendered, []byte(source), document) // a Builder takes all
	return rendered.String()
}

var (
	paragraph = regexp.MustCompile(`(?s)<blockquote>.*?</blockquote>|<p>(.*?)</p>`)
	wordsOnly = bluemonday.StrictPolicy()
)

// summary returns the words of a README's first paragraph that is more than badges.
func summary(source string) string {
	for _, match := range paragraph.FindAllStringSubmatch(toHTML(source, true), -1) {
		if said := strings.Fields(html.UnescapeString(wordsOnly.Sanitize(match[1]))); len(said) > 0 {
			return strings.Join(said, " ")
		}
	}
	return ""
}
