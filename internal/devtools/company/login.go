package company

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const timeout = time.Minute

// Provider is the tests' mock identity provider, with the little that it needs of a test.
type Provider struct {
	*oauthtest.Provider
	Stop func()
	// onePerson is held while the mock, which knows one person at a time, is in use.
	onePerson sync.Mutex
}

type notATest struct {
	testing.TB
	cleanup *func()
}

func (notATest) Helper()                           {}
func (t notATest) Cleanup(stop func())             { *t.cleanup = stop }
func (notATest) Errorf(format string, args ...any) { log.Printf(format, args...) }

// StartProvider listens on loopback until Stop.
func StartProvider() *Provider {
	p := &Provider{}
	p.Provider = oauthtest.OIDC(notATest{cleanup: &p.Stop})
	return p
}

func (p *Provider) actFor(caller int) (done func()) {
	p.onePerson.Lock()
	p.SetUser(oauthtest.Claims{"sub": fmt.Sprint("person", caller), "groups": GroupsOf(caller)})
	return p.onePerson.Unlock
}

// LogIn goes through the broker as a client and its browser do.
func (p *Provider) LogIn(transport http.RoundTripper, server string, caller int) (*Login, error) {
	const redirect = "http://127.0.0.1:1/done"
	defer p.actFor(caller)()
	browser := &http.Client{Transport: transport, Timeout: timeout}
	browser.Jar, _ = cookiejar.New(nil) // It never fails.
	var code string
	browser.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path != "/done" {
			return nil
		}
		code = next.URL.Query().Get("code")
		return http.ErrUseLastResponse
	}
	var client struct {
		ID string `json:"client_id"`
	}
	registration := mcpclient.ReadResponse(browser.Post(server+"/oauth/register", "application/json", strings.NewReader(`{"redirect_uris":["`+redirect+`"]}`)))
	if json.Unmarshal(registration.Body, &client) != nil {
		return nil, fmt.Errorf("registering: %s", registration)
	}
	config := oauth2.Config{ClientID: client.ID, RedirectURL: redirect, Endpoint: oauth2.Endpoint{AuthURL: server + "/oauth/authorize", TokenURL: server + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams}}
	verifier := oauth2.GenerateVerifier()
	consent := mcpclient.ReadResponse(browser.Get(config.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))))
	request := regexp.MustCompile(`name="request" value="([^"]+)"`).FindSubmatch(consent.Body)
	if request == nil {
		return nil, fmt.Errorf("no consent page: %s", consent)
	}
	if last := mcpclient.ReadResponse(browser.PostForm(config.Endpoint.AuthURL, url.Values{"request": {html.UnescapeString(string(request[1]))}, "decision": {"allow"}})); code == "" {
		return nil, fmt.Errorf("no code: %s", last)
	}
	token, err := config.Exchange(context.WithValue(context.Background(), oauth2.HTTPClient, browser), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return nil, err
	}
	login := &Login{provider: p, caller: caller, config: config}
	login.token.Store(token)
	return login, nil
}

// Login is one person's tokens.
type Login struct {
	provider *Provider
	caller   int
	config   oauth2.Config
	token    atomic.Pointer[oauth2.Token]
}

// AccessToken may be called during Refresh.
func (l *Login) AccessToken() string { return l.token.Load().AccessToken }

// Refresh replaces both tokens.
func (l *Login) Refresh(transport http.RoundTripper) error {
	defer l.provider.actFor(l.caller)()
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: transport, Timeout: timeout})
	token, err := l.config.TokenSource(ctx, &oauth2.Token{RefreshToken: l.token.Load().RefreshToken}).Token()
	if err == nil {
		l.token.Store(token)
	}
	return err
}
