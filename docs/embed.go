// Package docs holds the manual, which the catalog page serves and "help manual" prints.
package docs

import (
	"embed"
	"strings"
)

// Pages are the manual's Markdown files.
//
//go:embed *.md
var Pages embed.FS

// Read splits a page, such as "clients.md", into its title and the rest.
func Read(name string) (title, body string, ok bool) {
	text, err := Pages.ReadFile(name)
	_, titled, _ := strings.Cut(string(text), "# ")
	title, body, _ = strings.Cut(titled, "\n")
	return title, body, err == nil
}
