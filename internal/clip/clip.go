// Package clip bounds text that others chose, before it is logged, kept or echoed.
package clip

import (
	"strings"
	"unicode/utf8"
)

// Text cuts text to about limit bytes, between characters. A cut text is a copy, so it keeps no large message alive.
func Text(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Characters cuts text for a reader, who counts characters and not bytes.
func Characters(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return strings.TrimSpace(text[:at]) + "…"
		}
	}
	return text
}

// Name bounds a name that a client chose.
func Name(name string) string { return Text(name, 100) }
