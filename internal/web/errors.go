package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
)

func failure(status int, title string, err *errcode.Error) error {
	return httpx.NewError(status, err).Titled(title)
}

type errorPage struct {
	Status  int
	Title   string
	Problem problem
	// TraceID is given for the server's own failures, to quote to its operator.
	TraceID string
}

// problem is what a caller is told of an error. It leaves out the cause, which is for the operator.
type problem struct {
	Message, Fix string
	Details      []errcode.Detail
	Code         errcode.Code
}

// problemOf rewords the advice that is meant for a program with a token.
func problemOf(err *errcode.Error) problem {
	p := problem{Message: err.Message, Details: err.Details, Fix: err.Remedy(), Code: err.Code}
	switch {
	case err.Code == errcode.ProviderUnavailable && err.Fix == "":
		p.Message, p.Fix = "The login provider does not answer", "Try again in a moment. If it goes on, tell this server's operator."
	case err.Code == errcode.ScopeMissing && err.Fix == "":
		p.Fix = "Log in again, and allow what this server asks for."
	}
	return p
}

func noSuchPage() *httpx.Error {
	return httpx.NewError(http.StatusNotFound, errcode.New(errcode.InvalidMessage, "Nothing is served at this address").
		WithFix("Check the address, or look for the skill in the catalog.")).Titled("No such page")
}

// WriteNotFound answers an address that no route has: a browser with a page, and a program with JSON.
func (s *Site) WriteNotFound(w http.ResponseWriter, r *httpx.Request, err *httpx.Error) {
	if s.opts.LoginOnly || err.Status != http.StatusNotFound || !strings.Contains(r.Header.Get("Accept"), "text/html") {
		httpx.WriteJSONError(w, r, err)
		return
	}
	s.showError(w, r, noSuchPage())
}

func (s *Site) showError(w http.ResponseWriter, r *httpx.Request, err *httpx.Error) {
	req := newRequest(w, r)
	if err.Unauthenticated {
		s.showLoginForm(req, err, r.URL.RequestURI())
		return
	}
	content := errorPage{Status: err.Status, Title: cmp.Or(err.Title, err.Err.Code.Entry().Title), Problem: problemOf(err.Err)}
	if err.Status >= http.StatusInternalServerError {
		content.TraceID = r.Record.TraceID()
	}
	s.render(req, err.Status, page{Template: "error", Title: content.Title, Content: content})
}
