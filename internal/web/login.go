package web

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
)

const (
	maxFormBytes   = 64 << 10
	maxReturnBytes = 2048
)

type loginPage struct {
	Next string
	// StartURL is empty without a provider to log in at.
	StartURL string
	// TakesToken is false where nobody would have one to paste.
	TakesToken bool
	LoggedOut  bool
	Notice     string
	Problem    *problem
}

func (s *Site) renderLogin(req *request, status int, content loginPage) {
	content.Next = returnPath(content.Next)
	content.TakesToken = s.opts.Auth.HasTokens() || !s.opts.Auth.CanLogIn()
	if s.opts.Auth.CanLogIn() {
		query := url.Values{"next": {content.Next}}
		if content.LoggedOut {
			query.Set("account", "other") // The provider would otherwise log the same person straight back in.
		}
		content.StartURL = s.links.To(pathStart) + "?" + query.Encode()
	}
	s.render(req, status, page{Template: "login", Title: "Log in", Content: content})
}

func (s *Site) showLogin(req *request) error {
	query := req.r.URL.Query()
	if !s.opts.Auth.Enabled() {
		return s.redirect(req, returnPath(query.Get("next")))
	}
	if s.isLoggedIn(req) {
		return s.redirect(req, returnPath(query.Get("next")))
	}
	content := loginPage{Next: query.Get("next")}
	if query.Has("out") {
		content.Notice, content.LoggedOut = "You have logged out.", true
	}
	s.renderLogin(req, http.StatusOK, content)
	return nil
}

func (s *Site) isLoggedIn(req *request) bool {
	token, err := s.sessionToken(req.w, req.r)
	if token == "" || err != nil {
		return false
	}
	_, authErr := s.opts.Auth.Authenticate(req.r.Context(), httpx.WithToken(req.r, token))
	return authErr == nil
}

// askForLogin answers a refusal with the form, at the address that was asked for.
func (s *Site) askForLogin(req *request, authErr *auth.Error, next string) {
	req.record.FailHTTP(authErr.Status, authErr.Err)
	s.showLoginForm(req, httpx.Unauthenticated(req.w, authErr), next)
}

func (s *Site) showLoginForm(req *request, authErr *httpx.Error, next string) {
	content := loginPage{Next: next}
	switch {
	case authErr.Err.Code == errcode.TokenMissing:
	case req.byCookie && authErr.Status == http.StatusUnauthorized:
		s.cookies.clear(req, sessionCookie)
		content.Notice = "Your login has ended. " + authErr.Err.Message + "."
	default:
		content.Problem = new(problemOf(authErr.Err))
	}
	s.renderLogin(req, authErr.Status, content)
}

func (s *Site) logInWithToken(req *request) error {
	req.r.Body = http.MaxBytesReader(req.w, req.r.Body, maxFormBytes)
	if err := req.r.ParseForm(); err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		return failure(status, "Request refused", errcode.New(errcode.InvalidMessage, "The form is malformed, or longer than %d bytes", maxFormBytes).
			WithFix("Go back, and paste only the token."))
	}
	token, next := pastedToken(req.r.PostForm.Get("token")), req.r.PostForm.Get("next")
	if !regexp.MustCompile(tokenShape).MatchString(token) {
		s.askForLogin(req, &auth.Error{Status: http.StatusBadRequest, Err: errcode.New(errcode.TokenRejected, "That is not a token").
			WithFix("Paste only the token: one long word, with no spaces.")}, next)
		return nil
	}
	return s.beginSession(req, session{Token: token}, next)
}

// tokenShape is what the authenticator takes: printable ASCII with no double quote, and not a variable's name.
const tokenShape = `^[!#%-~][!#-~]*$`

// pastedToken drops what comes along when a token is copied from a command or a client's settings.
func pastedToken(text string) string {
	const around = " \t\r\n\u00a0\"'`“”‘’,"
	text = strings.Trim(text, around)
	for _, prefix := range []string{"Authorization:", "Bearer ", "export ", "MCP_TOKEN="} {
		text = strings.Trim(strings.TrimPrefix(text, prefix), around)
	}
	return text
}

func (s *Site) beginSession(req *request, begun session, next string) error {
	if !s.opts.Auth.Enabled() {
		return s.redirect(req, returnPath(next))
	}
	caller, authErr := s.opts.Auth.Authenticate(req.r.Context(), httpx.WithToken(req.r, begun.Token))
	if authErr != nil {
		req.record.FailHTTP(authErr.Status, authErr.Err)
		httpErr := httpx.Unauthenticated(req.w, authErr)
		if pasted := req.r.Method == http.MethodPost; pasted && httpErr.Err.Code == errcode.TokenRejected {
			httpErr.Err = errcode.New(errcode.TokenRejected, "That token does not work here").With("Reason", httpErr.Err.Message).
				WithFix("It may be cut short: copy it again, whole. If that fails, ask this server's operator for a new one.")
		}
		s.showLoginForm(req, httpErr, next)
		return nil
	}
	req.record.SetCaller(string(caller.Kind), caller.Subject)
	err := writeCookie(s.cookies, req, sessionCookie, begun, s.opts.LoginLifetime)
	if errors.Is(err, errCookieTooLarge) {
		return failure(http.StatusBadRequest, "Could not log in", errcode.New(errcode.TokenRejected, "The token is too large to keep in a browser").
			WithFix("Ask the login provider's administrator to put fewer groups in tokens."))
	} else if err != nil {
		return err
	}
	s.revokeSession(req.ctx, req.r) // The browser forgets the cookie that this one replaces, so no logout could end it.
	return s.redirect(req, returnPath(next))
}

func (s *Site) logOut(req *request) error {
	s.revokeSession(req.ctx, req.r)
	s.cookies.clear(req, sessionCookie)
	return s.redirect(req, pathLogin+"?out")
}

func (s *Site) redirect(req *request, sitePath string) error {
	http.Redirect(req.w, req.r, s.links.To(sitePath), http.StatusSeeOther)
	return nil
}

// returnPath makes of what a caller sent the address of one of the site's own pages, or else "/".
func returnPath(next string) string {
	target, err := url.Parse(next)
	if err != nil || len(next) > maxReturnBytes || target.Scheme != "" || target.Host != "" {
		return "/"
	}
	target.Path = path.Clean(target.Path)
	// A download would leave the browser on the form.
	if id, ok := strings.CutPrefix(target.Path, pathDownload); ok {
		target.Path = pathSkills + id
	}
	if !slices.Contains([]string{"/", pathConnect, pathStatus, pathUsage}, target.Path) &&
		!strings.HasPrefix(target.Path, pathSkills) && !strings.HasPrefix(target.Path, pathChannels) {
		return "/"
	}
	return (&url.URL{Path: target.Path, RawQuery: target.Query().Encode(), Fragment: target.Fragment}).String()
}
