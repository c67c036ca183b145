// Package markdown renders a skill's Markdown as HTML that is safe to put in a page. HTML in the text is shown as text,
// and the only addresses in the result are web and mail links and those that the caller resolved.
package markdown

import (
	"errors"
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// ErrTooCostly means that the text would take too much time or memory to render.
var ErrTooCostly = errors.New("the Markdown is too costly to render")

// Target is where a reference leads.
type Target struct {
	// Page is the address to link to.
	Page string
	// Lines is the address that shows it as numbered lines, if there is one.
	Lines string
	// IsFile is set for a supporting file, which is worth a link even where code only mentions it.
	IsFile bool
	// Picture is the address of its bytes, if they may be shown in the page.
	Picture string
}

// Resolver finds what a relative path, already decoded, or a skill:// URI refers to.
type Resolver func(reference string) (Target, bool)

// Document is rendered Markdown.
type Document struct {
	HTML template.HTML
	// Outline holds the headings of the text's second level.
	Outline []Heading
}

// Heading is a place to link to.
type Heading struct{ ID, Text string }

// Render renders GitHub's flavour of Markdown. Headings move down a level, to fit under the page's own.
func Render(text string, resolve Resolver) (Document, error) {
	if tooCostly(text) {
		return Document{}, ErrTooCostly
	}
	out := &boundedText{}
	nodes := &safeNodes{
		resolve: resolve, out: out, ids: map[string]int{},
		namedAnchor: regexp.MustCompile(namedAnchor), lineFragment: regexp.MustCompile(lineFragment), languageName: regexp.MustCompile(languageName),
	}
	engine := goldmark.New(
		goldmark.WithExtensions(
			// The default aligns cells with a style attribute, which the page's policy forbids.
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.TaskList, extension.Linkify,
		),
		goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(newMarkParser(text), 1))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(nodes, 1))),
	)
	if err := engine.Convert([]byte(text), out); err != nil {
		return Document{}, err
	}
	return Document{HTML: template.HTML(out.text.String()), Outline: nodes.outline}, nil
}

// boundedText stops a short text from growing without end, as by repeating a reference to a long address.
type boundedText struct {
	text strings.Builder
	full bool
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.full = b.text.Len()+len(data) > maxHTMLBytes; b.full {
		return 0, ErrTooCostly
	}
	return b.text.Write(data)
}
