package web

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// number groups the digits of a count in threes.
func number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

func shortRevision(revision string) string {
	const digits = 12
	return revision[:min(len(revision), strings.IndexByte(revision, ':')+1+digits)]
}

func ago(then time.Time) string {
	switch since := time.Since(then); {
	case then.IsZero():
		return "never"
	case since < time.Second:
		return "just now"
	case since < time.Minute:
		return counted(int(since.Seconds()), "second") + " ago"
	case since < 2*time.Hour:
		return counted(int(since.Minutes()), "minute") + " ago"
	case since < 48*time.Hour:
		return counted(int(since.Hours()), "hour") + " ago"
	default:
		return counted(int(since.Hours()/24), "day") + " ago"
	}
}

// revealHidden spells out the characters that would let a skill read one way to a person and another to a model:
// controls, overrides of direction, and tags. What it writes is harmless anywhere in HTML.
func revealHidden(html []byte) []byte {
	var revealed []byte
	copied := 0
	for at := 0; at < len(html); {
		r, size := utf8.DecodeRune(html[at:])
		hidden := unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' ||
			0x202A <= r && r <= 0x202E || 0x2066 <= r && r <= 0x2069 || 0xE0000 <= r && r <= 0xE007F
		if hidden {
			revealed = fmt.Appendf(append(revealed, html[copied:at]...), "[%U]", r)
			copied = at + size
		}
		at += size
	}
	if revealed == nil {
		return html
	}
	return append(revealed, html[copied:]...)
}

// prose sets what a message has between backticks as code.
func prose(text string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text), "`")
	if len(parts)%2 == 0 {
		return template.HTML(strings.Join(parts, "`"))
	}
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}
