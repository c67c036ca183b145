package web

import (
	"io/fs"
	"net/http"
	"strings"

	"github.com/org/mcp-skills-server/docs"
	"github.com/org/mcp-skills-server/internal/web/markdown"
)

const pathManual = "/docs/"

type manualPage struct {
	Title    string
	Rendered markdown.Document
	Pages    []facet
}

// manual returns the address of a page of the manual, given as "clients.md#heading".
func (l links) manual(reference string) string {
	return l.To(pathManual) + strings.Replace(reference, "#", "#"+markdown.IDPrefix, 1)
}

func (s *Site) showManual(req *request) error {
	name := req.r.PathValue("name")
	if name == "" {
		return s.redirect(req, pathManual+"catalog-page.md")
	}
	title, body, ok := docs.Read(name)
	if !ok {
		return noSuchPage()
	}
	if err := s.renders.Acquire(req.ctx, 1); err != nil {
		return err
	}
	rendered, err := markdown.Render(body, func(reference string) (markdown.Target, bool) {
		if _, err := fs.Stat(docs.Pages, reference); err != nil {
			return markdown.Target{}, false
		}
		return markdown.Target{Page: s.links.manual(reference)}, true
	})
	s.renders.Release(1)
	if err != nil {
		return err
	}
	content := manualPage{Title: title, Rendered: rendered}
	entries, _ := docs.Pages.ReadDir(".") // It is in the binary.
	for _, entry := range entries {
		title, _, _ := docs.Read(entry.Name())
		content.Pages = append(content.Pages, facet{Name: title, URL: s.links.manual(entry.Name()), On: entry.Name() == name})
	}
	s.render(req, http.StatusOK, page{Template: "manual", Title: title, Content: content})
	return nil
}
