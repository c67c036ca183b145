package yamlfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/org/mcp-skills-server/internal/textfile"
)

// Text returns a file's content with LF line ends and no byte order mark. UTF-16 with such a mark becomes UTF-8.
func Text(data []byte) string {
	text := strings.TrimRight(strings.TrimLeft(string(textfile.Decode(data)), "\ufeff"), "\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

// mendComments lets a line that is only a comment be in any code page, since nothing reads it.
func mendComments(text string) string {
	var mended strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimLeft(line, " \t"), "#") {
			line = strings.ToValidUTF8(line, "\ufffd")
		}
		mended.WriteString(line)
	}
	return mended.String()
}

// checkEncoding refuses to guess a code page: a wrong guess would change a path, or a name in an access rule.
func checkEncoding(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return &Problem{Line: number, Message: "this line is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return nil
}

const (
	fenced    = "(?s)^(\\s*)```\\w* *(\n.*\n) *```\\s*$"
	bullet    = `(?m)^([ \t]*)[–—−‐‑•][ \t]`
	tabIndent = `(?m)^ *\t[ \t]*`
)

// undoPasting removes a Markdown fence around the whole text, and what word processors make of spaces and of a
// list's dashes. Every line keeps its number.
func undoPasting(text string) string {
	text = regexp.MustCompile(fenced).ReplaceAllString(textfile.PlainSpaces(text), "$1$2")
	return regexp.MustCompile(bullet).ReplaceAllString(text, "$1- ")
}

// expandTabs replaces the tabs in each line's indentation.
func expandTabs(text string, width int) string {
	return regexp.MustCompile(tabIndent).ReplaceAllStringFunc(text, func(indent string) string {
		return strings.ReplaceAll(indent, "\t", strings.Repeat(" ", width))
	})
}
