package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
)

const (
	// attemptLifetime allows for a password reset or a new second factor on the way.
	attemptLifetime = time.Hour
	// maxAttempts bounds the cookies of logins that a browser began and left.
	maxAttempts = 4
)

// attempt is a login that is under way at the provider. Each has a cookie of its own, so tabs do not disturb each other.
type attempt struct {
	Login oauth.Login `json:"login"`
	// Next is the page to return to, unless the login is for Client.
	Next   string          `json:"next,omitempty"`
	Client *broker.Request `json:"client,omitempty"`
}

func attemptCookie(state string) string { return attemptPrefix + state[:min(len(state), 8)] }

func (s *Site) startLogin(req *request) error {
	query := req.r.URL.Query()
	next := returnPath(query.Get("next"))
	if !s.opts.Auth.CanLogIn() {
		return s.redirect(req, pathLogin+"?"+url.Values{"next": {next}}.Encode())
	}
	if s.moveToPublicHost(req) {
		return nil
	}
	login := oauth.NewLogin(s.opts.PublicURL + PathCallback)
	if s.opts.Broker != nil {
		login = s.opts.Broker.NewLogin(login.RedirectURI)
	}
	login.SelectAccount = query.Has("account")
	return s.sendToProvider(req, attempt{Login: login, Next: next})
}

// moveToPublicHost sends the browser to where the provider returns it, since the cookies must be set there. Moving only
// once suits a proxy that rewrites Host.
func (s *Site) moveToPublicHost(req *request) (moved bool) {
	query := req.r.URL.Query()
	if strings.EqualFold(req.r.Host, s.publicHost) || query.Has("moved") {
		return false
	}
	query.Set("moved", "1")
	http.Redirect(req.w, req.r, s.opts.PublicURL+req.r.URL.Path+"?"+query.Encode(), http.StatusSeeOther)
	return true
}

func (s *Site) sendToProvider(req *request, begun attempt) error {
	address, authErr := s.opts.Auth.AuthorizationURL(req.ctx, begun.Login)
	if authErr != nil {
		return s.failLogin(req, begun, authErr.Status, authErr.Err)
	}
	s.cookies.keepNewest(req, attemptPrefix, maxAttempts-1)
	if err := writeCookie(s.cookies, req, attemptCookie(begun.Login.State), begun, attemptLifetime); err != nil {
		return err
	}
	http.Redirect(req.w, req.r, address, http.StatusSeeOther)
	return nil
}

func (s *Site) finishLogin(req *request) error {
	query := req.r.URL.Query()
	name := attemptCookie(query.Get("state"))
	cookie, ok := readCookie[attempt](s.cookies, req.r, name)
	begun := cookie.value
	if !ok || !s.opts.Auth.CanLogIn() || subtle.ConstantTimeCompare([]byte(begun.Login.State), []byte(query.Get("state"))) != 1 {
		return s.failLogin(req, attempt{}, http.StatusBadRequest, notBegunHere())
	}
	s.cookies.clear(req, name)
	if simpler, ok := s.opts.Auth.Provider().Retry(begun.Login, query.Get("error")); ok {
		begun.Login = simpler
		return s.sendToProvider(req, begun)
	}

	callback := broker.Callback{Login: begun.Login, Expires: cookie.expires, Query: query}
	switch {
	case s.opts.Broker != nil && begun.Client != nil:
		return s.finishForClient(req, callback, *begun.Client)
	case s.opts.Broker != nil:
		tokens, err := s.opts.Broker.FinishForPage(req.ctx, callback, s.opts.LoginLifetime)
		if err != nil {
			return s.failLogin(req, begun, loginStatus(err), err.Cause())
		}
		return s.beginSession(req, newSession(tokens), begun.Next)
	case query.Has("error"):
		reason := strings.TrimSpace(query.Get("error") + " " + query.Get("error_description"))
		return s.failLogin(req, begun, http.StatusForbidden, errcode.New(errcode.TokenRejected, "The login provider did not log you in").
			With("Its answer", clip.Characters(reason, 300)).WithFix("Log in again, or ask the provider's administrator for access to this application."))
	}
	token, authErr := s.opts.Auth.Exchange(req.r, begun.Login, query.Get("code"))
	if authErr != nil {
		s.askForLogin(req, authErr, begun.Next)
		return nil
	}
	return s.beginSession(req, session{Token: token}, begun.Next)
}

func notBegunHere() *errcode.Error {
	return errcode.New(errcode.LoginRefused, "This login was not begun in this browser, or took too long").
		WithFix("Start it again, from your agent or from this page, and allow cookies for this site.")
}

func loginStatus(err *broker.Error) int {
	switch err.Code {
	case "access_denied":
		return http.StatusForbidden
	case "invalid_client":
		return http.StatusBadRequest
	}
	return err.Status()
}

// failLogin offers the page's form again. A client's login can begin again only in the client.
func (s *Site) failLogin(req *request, begun attempt, status int, err *errcode.Error) error {
	if begun.Client != nil || s.opts.LoginOnly {
		return failure(status, "Could not log in", err)
	}
	s.askForLogin(req, &auth.Error{Status: status, Err: err}, begun.Next)
	return nil
}
