package login

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

type (
	object = harness.Object
	claims = oauthtest.Claims
)

const (
	redirectURI  = "http://127.0.0.1:7777/callback"
	metricsToken = "the-metrics-token-of-the-test"
	firstKey     = "the first cluster key, which is long enough"

	teamPolicy = `version: 1
rules:
  - {skills: ["shared/**"], everyone: true, anyAccount: true}
  - {skills: ["payments/**"], groups: [payments, "github:acme/payments"], domains: [pay.example]}
`
	sharedOnly   = "style"
	withPayments = "refund style"
)

// fleet is two replicas with one public URL. The tests address each replica directly.
type fleet struct {
	t                *testing.T
	url, policy, key string
	env, args        []string
	listen, peers    [2]string
	replicas         [2]*harness.Server
}

func newFleet(t *testing.T, providerEnv []string, args ...string) *fleet {
	t.Helper()
	f := &fleet{t: t, env: providerEnv, key: firstKey, policy: harness.File(t, "policy.yaml", teamPolicy)}
	f.args = append([]string{"--skills-dir", harness.Skills(t, "shared/style", "payments/refund"), "--policy-file", f.policy}, args...)
	for i := range f.replicas {
		f.listen[i], f.peers[i] = harness.FreeAddress(t), harness.FreeAddress(t)
	}
	f.url = "http://" + f.listen[0]
	return f
}

func startFleet(t *testing.T, provider *oauthtest.Provider, args ...string) *fleet {
	t.Helper()
	f := newFleet(t, provider.Env(), args...)
	f.start(0, 1)
	t.Cleanup(func() { harness.Lacks(t, f.logs(), append(provider.Secrets(), "msa_", "msr_", "msk_")...) })
	return f
}

func (f *fleet) start(replicas ...int) {
	f.t.Helper()
	for _, i := range replicas {
		f.replicas[i] = harness.Command{Env: append([]string{"MCP_CLUSTER_KEY=" + f.key, "MCP_METRICS_TOKEN=" + metricsToken}, f.env...), Args: append([]string{
			"--listen", f.listen[i], "--public-url", f.url, "--peer-listen", f.peers[i], "--peers", f.peers[1-i],
			"--log-format", "json", "--log-level", "DEBUG", "--rate-limit", "0",
		}, f.args...)}.HTTP(f.t)
		f.replicas[i].Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
}

func (f *fleet) restartAll() {
	f.replicas[0].Kill()
	f.replicas[1].Kill()
	f.start(0, 1)
}

func (f *fleet) logs() string { return f.replicas[0].Stderr() + f.replicas[1].Stderr() }

// answer is any response of the endpoints that programs call.
type answer struct {
	Status      int
	Error       string `json:"error"`
	Description string `json:"error_description"`
	ClientID    string `json:"client_id"`
	Access      string `json:"access_token"`
	Refresh     string `json:"refresh_token"`
	ExpiresIn   int    `json:"expires_in"`
	DeviceCode  string `json:"device_code"`
	UserCode    string `json:"user_code"`
	URI         string `json:"verification_uri"`
}

func (f *fleet) send(replica int, path, contentType, body string) (a answer) {
	f.t.Helper()
	response := f.replicas[replica].Do(f.t, http.MethodPost, path, body, "Content-Type", contentType)
	harness.Must(f.t, json.Unmarshal([]byte(response.Body), &a))
	a.Status = response.Status
	return a
}

func (f *fleet) post(replica int, path string, pairs ...string) answer {
	f.t.Helper()
	return f.send(replica, path, "application/x-www-form-urlencoded", values(pairs...).Encode())
}

// values takes names and values in turn. A later pair replaces an earlier one, and an empty value removes it.
func values(pairs ...string) url.Values {
	all := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if all.Set(pair[0], pair[1]); pair[1] == "" {
			all.Del(pair[0])
		}
	}
	return all
}

func (f *fleet) register(name string, redirectURIs ...string) answer {
	f.t.Helper()
	body, err := json.Marshal(object{"client_name": name, "redirect_uris": redirectURIs})
	harness.Must(f.t, err)
	return f.send(1, "/oauth/register", "application/json", string(body))
}

// sees returns the names of the skills that the token's holder is shown, or else the HTTP status.
func (f *fleet) sees(replica int, token string) string {
	f.t.Helper()
	response := f.replicas[replica].Post(f.t, harness.Request(f.t, 1, "prompts/list", nil), "Authorization", "Bearer "+token)
	if response.Status != http.StatusOK {
		return strconv.Itoa(response.Status)
	}
	var list struct{ Prompts []struct{ Name string } }
	response.Reply(f.t).Decode(f.t, &list)
	var names []string
	for _, prompt := range list.Prompts {
		names = append(names, prompt.Name)
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " ")
}

// browser keeps cookies and follows redirects, but not to a client.
type browser struct {
	*http.Client
	t *testing.T
	// stopAt is where it stops following.
	stopAt string
}

type page struct {
	*http.Response
	text string
}

func newBrowser(t *testing.T) *browser {
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	b := &browser{t: t, stopAt: "/callback?"}
	b.Client = &http.Client{Jar: jar, Timeout: harness.Timeout, Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		isClient := next.URL.Scheme != "http" || next.URL.Hostname() != "127.0.0.1" || next.URL.Path == "/callback"
		if isClient || strings.HasPrefix(next.URL.Path+"?", b.stopAt) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return b
}

func (b *browser) read(response *http.Response, err error) page {
	b.t.Helper()
	harness.Must(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Must(b.t, err)
	return page{response, html.UnescapeString(string(body))}
}

func (b *browser) open(address string) page { return b.read(b.Get(address)) }

var sealedRequest = regexp.MustCompile(`name="request" value="([^"]+)"`)

func (b *browser) decide(consent page, decision string) page {
	b.t.Helper()
	found := sealedRequest.FindStringSubmatch(consent.text)
	if found == nil {
		b.t.Fatalf("HTTP %d is no consent page: %s", consent.StatusCode, consent.text)
	}
	return b.read(b.PostForm("http://"+consent.Request.URL.Host+"/oauth/authorize", values("request", found[1], "decision", decision)))
}

// sent returns what the client is sent.
func (p page) sent() url.Values {
	location, err := p.Location()
	if err != nil {
		return url.Values{}
	}
	return location.Query()
}

// client is a registered program, with the PKCE secret of its login.
type client struct {
	*fleet
	id, verifier string
}

func (f *fleet) newClient() client {
	return client{f, f.register("Test agent", redirectURI).ClientID, oauth2.GenerateVerifier()}
}

func (c client) authorizeURL(changes ...string) string {
	return c.url + "/oauth/authorize?" + values(append([]string{
		"response_type", "code", "client_id", c.id, "redirect_uri", redirectURI, "state", "the client's state", "resource", c.url + "/mcp",
		"code_challenge", oauth2.S256ChallengeFromVerifier(c.verifier), "code_challenge_method", "S256",
	}, changes...)...).Encode()
}

// approve returns the last page of a login that a person allows.
func (c client) approve() page {
	c.t.Helper()
	b := newBrowser(c.t)
	return b.decide(b.open(c.authorizeURL()), "allow")
}

func (c client) redeem(replica int, code string, changes ...string) answer {
	c.t.Helper()
	return c.post(replica, "/oauth/token", append([]string{
		"grant_type", "authorization_code", "code", code, "client_id", c.id, "code_verifier", c.verifier, "redirect_uri", redirectURI,
	}, changes...)...)
}

func (c client) logIn() answer {
	c.t.Helper()
	last := c.approve()
	tokens := c.redeem(1, last.sent().Get("code"))
	if tokens.Status != http.StatusOK {
		c.t.Fatalf("no login: %+v after %s", tokens, last.text)
	}
	return tokens
}

func (c client) refresh(replica int, token string) answer {
	c.t.Helper()
	return c.post(replica, "/oauth/token", "grant_type", "refresh_token", "refresh_token", token, "client_id", c.id)
}

// mocks are the providers that cannot run here, each with a user who may see payments/refund.
func mocks() map[string]func(*testing.T) *oauthtest.Provider {
	with := func(start func(testing.TB) *oauthtest.Provider, user claims) func(*testing.T) *oauthtest.Provider {
		return func(t *testing.T) *oauthtest.Provider {
			provider := start(t)
			provider.SetUser(user)
			return provider
		}
	}
	return map[string]func(*testing.T) *oauthtest.Provider{
		"google": with(oauthtest.Google, claims{"sub": "1042", "email": "ann@pay.example", "email_verified": true, "hd": "pay.example"}),
		"github": with(oauthtest.GitHub, claims{"id": 1042, "teams": []string{"acme/payments"}, "email": "ann@pay.example", "email_verified": true}),
		"entra":  with(oauthtest.Entra, claims{"oid": "1042", "groups": []string{"payments"}, "email": "ann@pay.example", "xms_edov": true}),
	}
}
