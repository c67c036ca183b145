package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strconv"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/httpx"
)

//go:embed templates/*.html
var templateFiles embed.FS

// page is what a template is given.
type page struct {
	Template string
	Title    string
	// Section is the entry of the navigation to mark.
	Section string
	// Content is of the type that the template expects.
	Content any

	// render sets the rest.
	Authenticated, Admin, CanLogOut bool
	Visitor, Version                string
}

func (s *Site) parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"link":     s.links.To,
		"skillURL": s.links.skill,
		"asset":    func(name string) string { return s.links.To(pathAssets) + name + "?v=" + s.assets[name].version },
		"docs":     s.links.manual,
		"number":   number,
		"counted":  counted,
		"size":     format.Bytes,
		"shorten":  clip.Characters,
		"sentence": sentence,
		"revision": shortRevision,
		"ago":      ago,
		"prose":    prose,
	}).ParseFS(templateFiles, "templates/*.html"))
}

func (s *Site) render(req *request, status int, p page) {
	if p.Authenticated = req.caller != nil; p.Authenticated {
		p.Admin, p.CanLogOut, p.Version = req.admin, req.byCookie, buildinfo.Version
		if s.opts.Auth.Enabled() {
			p.Visitor = cmp.Or(req.caller.Name, req.caller.Email, req.caller.Alias, req.caller.Subject)
		}
	}
	var written bytes.Buffer
	if err := s.templates().ExecuteTemplate(&written, p.Template, p); err != nil {
		req.record.FailHTTP(http.StatusInternalServerError, errcode.New(errcode.Internal, "").Wrap(err))
		http.Error(req.w, "The page could not be made. Trace: "+req.record.TraceID(), http.StatusInternalServerError)
		return
	}
	body := revealHidden(written.Bytes())
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	req.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	req.w.WriteHeader(status)
	req.send(body)
}

func (req *request) send(body []byte) {
	if _, err := httpx.Paced(req.w).Write(body); err != nil {
		req.record.Cancelled()
	}
}
