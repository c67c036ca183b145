package markdown

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const (
	footnoteDefinition = `(?m)^ {0,3}\[\^([^\s\[\]]{1,64})\]:`
	footnoteMark       = `^\[\^([^\s\[\]]{1,64})\](:?)`
	alertMark          = `(?i)^\[!(note|tip|important|warning|caution)\]\s*$`
	namedAnchor        = `(?i)<a\s+(?:name|id)\s*=\s*["']?([^\s"'<>]{1,200})`
)

// markParser reads GitHub's footnotes and alerts. Unlike goldmark's extension, it leaves each footnote where it is
// written, and drops none: a model reads the unused ones too.
type markParser struct {
	footnotes               map[string]bool
	footnoteMark, alertMark *regexp.Regexp
}

func newMarkParser(source string) markParser {
	p := markParser{footnotes: map[string]bool{}, footnoteMark: regexp.MustCompile(footnoteMark), alertMark: regexp.MustCompile(alertMark)}
	for _, match := range regexp.MustCompile(footnoteDefinition).FindAllStringSubmatch(source, -1) {
		p.footnotes[strings.ToLower(match[1])] = true
	}
	return p
}

func (markParser) Trigger() []byte { return []byte{'['} }

func (p markParser) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	if quote, ok := parent.Parent().(*ast.Blockquote); ok && quote.FirstChild() == parent && !parent.HasChildren() {
		if match := p.alertMark.FindSubmatch(line); match != nil {
			kind := strings.ToLower(string(match[1]))
			quote.SetAttributeString("class", []byte("alert alert-"+kind))
			block.Advance(len("[!]") + len(kind))
			return trusted(`<strong class="alert-title">` + kind + `</strong>`)
		}
	}
	match := p.footnoteMark.FindSubmatch(line)
	if match == nil || !p.footnotes[strings.ToLower(string(match[1]))] {
		return nil
	}
	label := string(match[1])
	if len(match[2]) > 0 && (block.PrecendingCharacter() == '\n' || !parent.HasChildren()) {
		block.Advance(len(match[0]))
		if parent.HasChildren() {
			return trusted("<br>" + footnoteLabel(label))
		}
		return trusted(footnoteLabel(label))
	}
	block.Advance(len("[^]") + len(label))
	return trusted(fmt.Sprintf(`<sup><a href="#%s">%s</a></sup>`, footnoteID(label), html.EscapeString(label)))
}

// trusted is written to the page as it is.
func trusted(markup string) ast.Node {
	node := ast.NewString([]byte(markup))
	node.SetCode(true)
	return node
}

func footnoteID(label string) string {
	return html.EscapeString(IDPrefix + "fn:" + strings.ToLower(label))
}

func footnoteLabel(label string) string {
	return fmt.Sprintf(`<sup id="%s">%s</sup>`, footnoteID(label), html.EscapeString(label))
}

// anchorsIn returns a place to link to for each <a name> in HTML that is itself shown as text.
func (s *safeNodes) anchorsIn(markup string) string {
	var anchors strings.Builder
	for _, match := range s.namedAnchor.FindAllStringSubmatch(markup, -1) {
		fmt.Fprintf(&anchors, `<span id="%s"></span>`, html.EscapeString(IDPrefix+strings.ToLower(match[1])))
	}
	return anchors.String()
}
