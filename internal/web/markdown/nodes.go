package markdown

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

const (
	// IDPrefix keeps a heading from taking the id of a part of the page.
	IDPrefix      = "md-"
	maxAddress    = 4096
	outsideLink   = ` rel="noopener noreferrer nofollow"`
	unresolvedTag = `<span class="unresolved" title="This link leads to nothing that can be shown here">`
)

// safeNodes replaces goldmark's rendering of every node that can hold HTML or an address. Write errors are left to
// the writer, which keeps the first.
type safeNodes struct {
	resolve Resolver
	out     *boundedText
	ids     map[string]int

	namedAnchor, lineFragment, languageName *regexp.Regexp

	outline []Heading
	// closers end the links that are open.
	closers []string
}

func (s *safeNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindHeading, s.heading)
	r.Register(ast.KindLink, s.link)
	r.Register(ast.KindAutoLink, s.autoLink)
	r.Register(ast.KindImage, s.image)
	r.Register(ast.KindCodeSpan, s.codeSpan)
	r.Register(ast.KindRawHTML, s.rawHTML)
	r.Register(ast.KindHTMLBlock, s.htmlBlock)
	r.Register(ast.KindLinkReferenceDefinition, s.definition)
	r.Register(ast.KindFencedCodeBlock, s.fencedCode)
	r.Register(table.KindTableRow, s.tableRow)
}

func (s *safeNodes) heading(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	written := node.(*ast.Heading).Level
	level := min(written+1, 6)
	if !entering {
		fmt.Fprintf(w, "</h%d>\n", level)
		return ast.WalkContinue, nil
	}
	title := decode(plainText(node, source))
	name := slug(title)
	id := IDPrefix + name
	if earlier := s.ids[name]; earlier > 0 {
		id += "-" + strconv.Itoa(earlier)
	}
	s.ids[name]++
	if written == 2 && title != "" {
		s.outline = append(s.outline, Heading{ID: id, Text: title})
	}
	fmt.Fprintf(w, `<h%d id="%s">`, level, html.EscapeString(id))
	return ast.WalkContinue, nil
}

// slug follows GitHub, for which authors write their links to headings.
func slug(title string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.N):
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

// lineFragment is GitHub's link to a line, or to a range from it.
const lineFragment = `^(L\d+)(?:C\d+)?(?:-L?\d+(?:C\d+)?)?$`

// locate allows the few kinds of address that are safe, and takes any other for one that leads nowhere.
func (s *safeNodes) locate(address string) (target Target, outside bool) {
	if len(address) > maxAddress {
		return Target{}, false
	}
	reference, fragment, _ := strings.Cut(address, "#")
	line := s.lineFragment.FindStringSubmatch(fragment)
	if fragment != "" {
		fragment = "#" + IDPrefix + strings.ToLower(fragment)
	}
	if reference == "" {
		return Target{Page: fragment}, false
	}
	parsed, err := url.Parse(reference)
	switch {
	case err != nil: // A file's name may hold a bare "%".
	case (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "", parsed.Scheme == "mailto":
		return Target{Page: address}, true
	case parsed.Scheme == "" && parsed.Host == "":
		reference = parsed.Path
	}
	target, ok := s.resolve(reference)
	if line != nil && target.Lines != "" {
		target.Page = target.Lines + "#" + line[1]
	} else if ok && !strings.Contains(target.Page, "#") {
		target.Page += fragment
	}
	return target, false
}

// open starts a link, or what stands in for one, and returns its closing tag.
func (s *safeNodes) open(w util.BufWriter, target Target, outside bool) (closer string) {
	switch {
	case len(s.closers) > 0: // Links do not nest.
		return ""
	case target.Page == "":
		fmt.Fprint(w, unresolvedTag)
		return "</span>"
	case outside:
		fmt.Fprintf(w, `<a href="%s"%s>`, html.EscapeString(target.Page), outsideLink)
	default:
		fmt.Fprintf(w, `<a href="%s">`, html.EscapeString(target.Page))
	}
	return "</a>"
}

func (s *safeNodes) locateDestination(destination []byte) (Target, bool) {
	if len(destination) > maxAddress {
		return Target{}, false
	}
	return s.locate(decode(string(destination)))
}

func (s *safeNodes) link(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if s.out.full {
		return ast.WalkStop, ErrTooCostly
	}
	if entering {
		target, outside := s.locateDestination(node.(*ast.Link).Destination)
		s.closers = append(s.closers, s.open(w, target, outside))
	} else {
		last := len(s.closers) - 1
		fmt.Fprint(w, s.closers[last])
		s.closers = s.closers[:last]
		if link := node.(*ast.Link); link.Reference == nil {
			writeTitle(w, link.Title)
		}
	}
	return ast.WalkContinue, nil
}

func (s *safeNodes) autoLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		link := node.(*ast.AutoLink)
		address := string(link.URL(source))
		if link.AutoLinkType == ast.AutoLinkEmail {
			address = "mailto:" + address
		}
		target, outside := s.locate(address)
		closer := s.open(w, target, outside)
		fmt.Fprint(w, html.EscapeString(string(link.Label(source))), closer)
	}
	return ast.WalkContinue, nil
}

// image links to a picture from elsewhere: loading it would tell its host who reads the skill.
func (s *safeNodes) image(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if s.out.full {
		return ast.WalkStop, ErrTooCostly
	}
	if entering {
		label := html.EscapeString(decode(plainText(node, source)))
		if target, outside := s.locateDestination(node.(*ast.Image).Destination); target.Picture != "" {
			fmt.Fprintf(w, `<img src="%s" alt="%s" loading="lazy">`, html.EscapeString(target.Picture), label)
		} else {
			closer := s.open(w, target, outside)
			fmt.Fprintf(w, "[%s]%s", cmp.Or(label, "image"), closer)
		}
		if image := node.(*ast.Image); image.Reference == nil {
			writeTitle(w, image.Title)
		}
	}
	return ast.WalkSkipChildren, nil
}

func (s *safeNodes) codeSpan(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		code, closer := strings.ReplaceAll(plainText(node, source), "\n", " "), ""
		if target, ok := s.resolve(code); ok && target.IsFile {
			closer = s.open(w, target, false)
		}
		fmt.Fprintf(w, "<code>%s</code>%s", html.EscapeString(code), closer)
	}
	return ast.WalkSkipChildren, nil
}

// rawHTML shows tags and comments rather than drop them, since the model reads them too.
func (s *safeNodes) rawHTML(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		tag := string(node.(*ast.RawHTML).Segments.Value(source))
		if tag == "<br>" || tag == "<br/>" || tag == "<br />" { // The only way to break a line in a table.
			fmt.Fprint(w, "<br>")
		} else {
			fmt.Fprintf(w, `%s<span class="markup">%s</span>`, s.anchorsIn(tag), html.EscapeString(tag))
		}
	}
	return ast.WalkSkipChildren, nil
}

func (s *safeNodes) htmlBlock(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		block := node.(*ast.HTMLBlock)
		text := string(block.Lines().Value(source))
		if block.HasClosure() {
			text += string(block.ClosureLine.Value(source))
		}
		fmt.Fprintf(w, "<p class=\"markup\">%s%s</p>\n", s.anchorsIn(text), html.EscapeString(strings.TrimSpace(text)))
	}
	return ast.WalkContinue, nil
}

// definition shows what Markdown hides, and so is used for comments: [//]: # (text).
func (s *safeNodes) definition(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		definition := node.(*ast.LinkReferenceDefinition)
		// A footnote of one word has the form of a definition.
		if label, isFootnote := strings.CutPrefix(string(definition.Label), "^"); isFootnote {
			note := fmt.Sprintf("%s %s", definition.Destination, definition.Title)
			fmt.Fprintf(w, "<p>%s %s</p>\n", footnoteLabel(label), html.EscapeString(strings.TrimSpace(note)))
			return ast.WalkSkipChildren, nil
		}
		text := fmt.Sprintf("[%s]: %s %s", definition.Label, definition.Destination, definition.Title)
		fmt.Fprintf(w, "<p class=\"markup\">%s</p>\n", html.EscapeString(strings.TrimSpace(text)))
	}
	return ast.WalkSkipChildren, nil
}

const languageName = `^[\w+#.-]{1,12}$`

// fencedCode shows what follows the opening fence, unless that only names a language.
func (s *safeNodes) fencedCode(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		if info := node.(*ast.FencedCodeBlock).Info; info != nil && !s.languageName.Match(info.Value(source)) {
			fmt.Fprintf(w, "<p class=\"markup\">%s</p>\n", html.EscapeString(string(info.Value(source))))
		}
		fmt.Fprintf(w, "<pre><code>%s</code></pre>\n", html.EscapeString(string(node.Lines().Value(source))))
	}
	return ast.WalkContinue, nil
}

// tableRow shows the cells that a row has beyond its header's, which Markdown drops.
func (s *safeNodes) tableRow(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		fmt.Fprint(w, "<tr>\n")
		return ast.WalkContinue, nil
	}
	if last := node.LastChild(); last != nil && last.Lines().Len() > 0 {
		rest, _, _ := bytes.Cut(source[last.Lines().At(0).Stop:], []byte("\n"))
		if rest = bytes.Trim(rest, "| \t\r"); len(rest) > 0 {
			fmt.Fprintf(w, "<td><span class=\"markup\">%s</span></td>\n", html.EscapeString(string(rest)))
		}
	}
	fmt.Fprint(w, "</tr>\n")
	if node.NextSibling() == nil {
		fmt.Fprint(w, "</tbody>\n")
	}
	return ast.WalkContinue, nil
}

func writeTitle(w util.BufWriter, title []byte) {
	if len(title) > 0 {
		fmt.Fprintf(w, ` <span class="markup">%s</span>`, html.EscapeString(string(title)))
	}
}

func plainText(node ast.Node, source []byte) string {
	var text strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if leaf, ok := child.(*ast.Text); ok {
			text.Write(leaf.Value(source))
		} else {
			text.WriteString(plainText(child, source))
		}
	}
	return text.String()
}

// decode undoes Markdown's backslashes and entities.
func decode(text string) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations([]byte(text)))))
}
