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

func (s *Site) renderLogin(v *request, status int, content loginPage) {
	content.Next = returnPath(content.Next)
	content.TakesToken = s.opts.Auth.HasTokens() || !s.opts.Auth.CanLogIn()
	if s.opts.Auth.CanLogIn() {
		query := url.Values{"next": {content.Next}}
		if content.LoggedOut {
			query.Set("account", "other") // The provider would otherwise log the same person straight back in.
		}
		content.StartURL = s.links.To(pathStart) + "?" + query.Encode()
	}
	s.render(v, status, page{Template: "login", Title: "Log in", Content: content})
}

func (s *Site) showLogin(v *request) error {
	query := v.r.URL.Query()
	if !s.opts.Auth.Enabled() {
		return s.redirect(v, returnPath(query.Get("next")))
	}
	if s.isLoggedIn(v) {
		return s.redirect(v, returnPath(query.Get("next")))
	}
	content := loginPage{Next: query.Get("next")}
	if query.Has("out") {
		content.Notice, content.LoggedOut = "You have logged out.", true
	}
	s.renderLogin(v, http.StatusOK, content)
	return nil
}

func (s *Site) isLoggedIn(v *request) bool {
	token, err := s.sessionToken(v.w, v.r)
	if token == "" || err != nil {
		return false
	}
	_, authErr := s.opts.Auth.Authenticate(httpx.WithToken(v.r, token))
	return authErr == nil
}

// askForLogin answers a refusal with the form, at the address that was asked for.
func (s *Site) askForLogin(v *request, authErr *auth.Error, next string) {
	v.record.FailHTTP(authErr.Status, authErr.Err)
	s.showLoginForm(v, httpx.Unauthenticated(v.w, authErr), next)
}

func (s *Site) showLoginForm(v *request, authErr *httpx.Error, next string) {
	content := loginPage{Next: next}
	switch {
	case authErr.Err.Code == errcode.TokenMissing:
	case v.byCookie && authErr.Status == http.StatusUnauthorized:
		s.cookies.clear(v, sessionCookie)
		content.Notice = "Your login has ended. " + authErr.Err.Message + "."
	default:
		content.Problem = new(problemOf(authErr.Err))
	}
	s.renderLogin(v, authErr.Status, content)
}

func (s *Site) logInWithToken(v *request) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if err := v.r.ParseForm(); err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		return failure(status, "Request refused", errcode.New(errcode.InvalidMessage, "The form is malformed, or longer than %d bytes", maxFormBytes).
			WithFix("Go back, and paste only the token."))
	}
	token, next := pastedToken(v.r.PostForm.Get("token")), v.r.PostForm.Get("next")
	if !regexp.MustCompile(tokenShape).MatchString(token) {
		s.askForLogin(v, &auth.Error{Status: http.StatusBadRequest, Err: errcode.New(errcode.TokenRejected, "That is not a token").
			WithFix("Paste only the token: one long word, with no spaces.")}, next)
		return nil
	}
	return s.beginSession(v, session{Token: token}, next)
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

func (s *Site) beginSession(v *request, begun session, next string) error {
	if !s.opts.Auth.Enabled() {
		return s.redirect(v, returnPath(next))
	}
	caller, authErr := s.opts.Auth.Authenticate(httpx.WithToken(v.r, begun.Token))
	if authErr != nil {
		v.record.FailHTTP(authErr.Status, authErr.Err)
		refusal := httpx.Unauthenticated(v.w, authErr)
		if pasted := v.r.Method == http.MethodPost; pasted && refusal.Err.Code == errcode.TokenRejected {
			refusal.Err = errcode.New(errcode.TokenRejected, "That token does not work here").With("Reason", refusal.Err.Message).
				WithFix("It may be cut short: copy it again, whole. If that fails, ask this server's operator for a new one.")
		}
		s.showLoginForm(v, refusal, next)
		return nil
	}
	v.record.SetCaller(string(caller.Kind), caller.Subject)
	err := writeCookie(s.cookies, v, sessionCookie, begun, s.opts.LoginLifetime)
	if errors.Is(err, errCookieTooLarge) {
		return failure(http.StatusBadRequest, "Could not log in", errcode.New(errcode.TokenRejected, "The token is too large to keep in a browser").
			WithFix("Ask the login provider's administrator to put fewer groups in tokens."))
	} else if err != nil {
		return err
	}
	s.revokeSession(v.ctx, v.r) // The browser forgets the cookie that this one replaces, so no logout could end it.
	return s.redirect(v, returnPath(next))
}

func (s *Site) logOut(v *request) error {
	s.revokeSession(v.ctx, v.r)
	s.cookies.clear(v, sessionCookie)
	return s.redirect(v, pathLogin+"?out")
}

func (s *Site) redirect(v *request, sitePath string) error {
	http.Redirect(v.w, v.r, s.links.To(sitePath), http.StatusSeeOther)
	return nil
}

// returnPath makes of what a visitor sent the address of one of the site's own pages, or else "/".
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
