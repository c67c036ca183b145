package web

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/clip"
)

// The provider remembers that a person has approved this server, and a stranger's client could inherit that. So the
// person approves each client here first, and the login is tied to their browser only then.

const consentLifetime = 15 * time.Minute

type consentPage struct {
	broker.Request
	// Sealed is the request, bound to this browser.
	Sealed string
	// Destination is where the login will be sent, in words. RedirectURI has the whole address.
	Destination, Server string
}

type devicePage struct {
	Code    string
	Problem *problem
}

// outcomePage ends a login that has nowhere to send the browser, or that failed.
type outcomePage struct {
	Title, Text string
	Problem     *problem
	// ReturnURL tells the client of the failure.
	ReturnURL template.URL
}

func (s *Site) showAuthorize(req *request) error {
	if s.moveToPublicHost(req) {
		return nil
	}
	asked, err := s.opts.Broker.Authorize(req.ctx, req.r.URL.Query())
	switch {
	case err == nil:
		return s.askConsent(req, asked)
	case asked.RedirectURI == "":
		return failure(loginStatus(err), "Could not log in", err.Cause())
	}
	req.record.FailHTTP(err.Status(), err.Cause())
	http.Redirect(req.w, req.r, s.opts.Broker.Fail(req.ctx, asked, err), http.StatusSeeOther)
	return nil
}

func (s *Site) showDevice(req *request) error {
	if s.moveToPublicHost(req) {
		return nil
	}
	content, status := devicePage{Code: clip.Characters(req.r.URL.Query().Get("user_code"), 20)}, http.StatusOK
	if content.Code != "" {
		asked, err := s.opts.Broker.FindDevice(req.ctx, content.Code)
		if err == nil {
			return s.askConsent(req, asked)
		}
		status, content.Problem = err.Status(), new(problemOf(err.Cause()))
		req.record.FailHTTP(status, err.Cause())
	}
	s.render(req, status, page{Template: "device", Title: "Log in on a device", Content: content})
	return nil
}

func (s *Site) askConsent(req *request, asked broker.Request) error {
	browser, _ := readCookie[string](s.cookies, req.r, browserCookie)
	id := cmp.Or(browser.value, rand.Text())
	encoded, err := json.Marshal(asked)
	if err := errors.Join(err, writeCookie(s.cookies, req, browserCookie, id, consentLifetime)); err != nil {
		return err
	}
	// Browsers hold every redirect after a form to form-action, and these lead through the provider to the client.
	req.w.Header().Set("Content-Security-Policy", strings.Replace(contentSecurityPolicy, "form-action 'self'; ", "", 1))
	req.w.Header().Set("X-Frame-Options", "DENY")
	s.render(req, http.StatusOK, page{Template: "consent", Title: "Allow access", Content: consentPage{
		Request: asked, Sealed: s.opts.Keys.SealUntil("consent "+id, encoded, time.Now().Add(consentLifetime)),
		Destination: destination(asked.RedirectURI), Server: s.publicHost,
	}})
	return nil
}

func destination(redirectURI string) string {
	switch u, err := url.Parse(redirectURI); {
	case err != nil || redirectURI == "":
		return ""
	case u.Scheme == "https":
		return "The website " + u.Host
	case u.Scheme == "http":
		return "A program on this computer"
	default:
		return "The program on this computer that opens " + u.Scheme + ": links"
	}
}

func (s *Site) decide(req *request) error {
	req.r.Body = http.MaxBytesReader(req.w, req.r.Body, maxFormBytes)
	browser, known := readCookie[string](s.cookies, req.r, browserCookie)
	encoded, _, err := s.opts.Keys.OpenUnexpired("consent "+browser.value, req.r.PostFormValue("request"))
	var asked broker.Request
	if !known || err != nil || json.Unmarshal(encoded, &asked) != nil {
		return failure(http.StatusBadRequest, "Could not log in", notBegunHere())
	}
	if decision := req.r.PostFormValue("decision"); decision == "allow" || decision == "switch" {
		login := s.opts.Broker.NewLogin(s.opts.PublicURL + PathCallback)
		login.SelectAccount = decision == "switch"
		return s.sendToProvider(req, attempt{Login: login, Client: &asked})
	}
	s.leave(req, s.opts.Broker.Deny(req.ctx, asked), outcomePage{Title: "Login refused", Text: "The device was given nothing. You can close this tab."})
	return nil
}

func (s *Site) finishForClient(req *request, callback broker.Callback, asked broker.Request) error {
	address, err := s.opts.Broker.Finish(req.ctx, callback, asked)
	if err == nil {
		s.leave(req, address, outcomePage{Title: "You are logged in", Text: "Go back to your device. You can close this tab."})
		return nil
	}
	req.record.FailHTTP(loginStatus(err), err.Cause())
	address = s.opts.Broker.Fail(req.ctx, asked, err)
	// The provider has said why it refused. Any other reason is known only here, and few clients would show it.
	if callback.Query.Get("error") == "access_denied" && address != "" {
		http.Redirect(req.w, req.r, address, http.StatusSeeOther)
		return nil
	}
	content := outcomePage{Title: "Could not log in", Problem: new(problemOf(err.Cause())), ReturnURL: template.URL(address)} //nolint:gosec // The broker has checked its scheme.
	s.render(req, loginStatus(err), page{Template: "outcome", Title: content.Title, Content: content})
	return nil
}

// leave sends the browser to the client, or shows the outcome if a device has it.
func (s *Site) leave(req *request, address string, outcome outcomePage) {
	if address == "" {
		s.render(req, http.StatusOK, page{Template: "outcome", Title: outcome.Title, Content: outcome})
		return
	}
	http.Redirect(req.w, req.r, address, http.StatusSeeOther)
}
