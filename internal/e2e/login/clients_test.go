//go:build e2e

package login

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// balanced is a fleet behind HAProxy, with Chromium at hand.
type balanced struct {
	*fleet
	haproxy, chromium *harness.Process
	steps, kills      int
}

func startBalanced(t *testing.T, providerEnv []string, front, providerKind string) *balanced {
	t.Helper()
	b := &balanced{fleet: newFleet(t, providerEnv)}
	b.url = "http://" + front
	b.start(0, 1)
	config := fmt.Sprintf(`defaults
  mode http
  option http-server-close
  option redispatch 1
  timeout connect 5s
  timeout client 60s
  timeout server 60s
listen mcp
  bind %s
  balance roundrobin
  server r0 %s
  server r1 %s
`, front, b.listen[0], b.listen[1])
	b.haproxy = harness.Command{Path: harness.Tool(t, "haproxy"), Args: []string{"-db", "-f", harness.File(t, "haproxy.cfg", config)}}.Start(t)
	b.chromium = harness.NodeScript(t, "browser.mjs", harness.Tool(t, "chromium"), providerKind).Start(t)
	t.Cleanup(func() {
		b.chromium.Stdin.Close()
		b.chromium.Wait(t)
	})
	harness.Eventually(t, "HAProxy to listen", func() bool {
		conn, err := net.Dial("tcp", front)
		return err == nil && conn.Close() == nil
	})
	return b
}

// killOne brings back the replica that is down, if any, and kills the other.
func (b *balanced) killOne() {
	if b.kills > 0 {
		b.start((b.kills - 1) % 2)
	}
	b.replicas[b.kills%2].Kill()
	b.kills++
}

// logIn takes Chromium through a login, kills a replica halfway, and returns what the client was sent.
func (b *balanced) logIn(address string) url.Values {
	var landed string
	for _, line := range []string{address, "go on"} {
		if line == "go on" {
			b.killOne()
		}
		fmt.Fprintln(b.chromium.Stdin, line)
		b.steps++
		landed = strings.Fields(b.chromium.WaitForOutput(b.t, fmt.Sprintf("done %d ", b.steps)))[2]
	}
	u, err := url.Parse(landed)
	harness.Must(b.t, err)
	return u.Query()
}

func TestRealClientsLogInFromTheURLAlone(t *testing.T) {
	run := func(t *testing.T, b *balanced) {
		callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "done") }))
		defer callback.Close()
		b.typeScript(callback.URL + "/callback")
		b.goSDK(callback.URL + "/callback")
		b.codex()
	}
	t.Run("oidc-provider", func(t *testing.T) {
		address, front := harness.FreeAddress(t), harness.FreeAddress(t)
		harness.NodeScript(t, "provider.mjs", address, "http://"+front).Start(t).WaitForOutput(t, "listening")
		run(t, startBalanced(t, []string{"MCP_OAUTH_PROVIDER_URL=http://" + address, "MCP_OAUTH_CLIENT_ID=skills", "MCP_OAUTH_CLIENT_SECRET=test-only"}, front, "form"))
	})
	for name, start := range mocks() {
		t.Run(name, func(t *testing.T) { run(t, startBalanced(t, start(t).Env(), harness.FreeAddress(t), "mock")) })
	}
}

const refundText = "Instructions for payments/refund"

func (b *balanced) typeScript(callback string) {
	t := b.t
	client := harness.NodeScript(t, "client.mjs", b.url+"/mcp", callback).Start(t)
	fmt.Fprintln(client.Stdin, b.logIn(strings.TrimPrefix(client.WaitForOutput(t, "open "), "open ")).Get("code"))
	client.WaitForOutput(t, "logged in")
	for _, call := range []string{"first call", "second call"} {
		b.killOne()
		fmt.Fprintln(client.Stdin, call)
		harness.Contains(t, client.WaitForOutput(t, call), refundText)
	}
}

// alwaysRefresh is a token source whose every token has expired.
type alwaysRefresh struct {
	config *oauth2.Config
	ctx    context.Context
	mu     sync.Mutex
	token  *oauth2.Token
}

func (a *alwaysRefresh) Token() (_ *oauth2.Token, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.token, err = a.config.TokenSource(a.ctx, &oauth2.Token{RefreshToken: a.token.RefreshToken}).Token()
	return a.token, err
}

func (b *balanced) goSDK(callback string) {
	t := b.t
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "go", RedirectURIs: []string{callback}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			sent := b.logIn(args.URL)
			return &auth.AuthorizationResult{Code: sent.Get("code"), State: sent.Get("state"), Iss: sent.Get("iss")}, nil
		},
		NewTokenSource: func(ctx context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			return &alwaysRefresh{config: config, ctx: ctx, token: token}, nil
		},
	})
	harness.Must(t, err)
	session := harness.Client{}.Connect(t, &mcp.StreamableClientTransport{Endpoint: b.url + "/mcp", OAuthHandler: handler})
	defer session.Close()
	for range 2 {
		b.killOne()
		harness.Contains(t, harness.Text(harness.CallTool(t, session, "refund", nil)), refundText)
	}
}

func (b *balanced) codex() {
	t := b.t
	home := harness.Files{".codex/config.toml": fmt.Sprintf(`check_for_update_on_startup = false
mcp_oauth_credentials_store = "file"
[analytics]
enabled = false
[mcp_servers.skills]
url = %q
`, b.url+"/mcp")}.Write(t)
	command := harness.NodeProgram(t, "codex", "mcp", "login", "skills")
	// Whatever else it might ask for goes to a closed port.
	command.Env = []string{"HOME=" + home, "CODEX_HOME=" + filepath.Join(home, ".codex"), "BROWSER=true", "HTTPS_PROXY=http://" + harness.FreeAddress(t)}
	codex := command.Start(t)
	address := strings.TrimSpace(codex.WaitForOutput(t, b.url+"/oauth/authorize?"))
	// Any other document would be fetched from the internet.
	if id := regexp.MustCompile(`client_id=([^&]+)`).FindStringSubmatch(address)[1]; strings.HasPrefix(id, "http") && id != url.QueryEscape("https://chatgpt.com/oauth/codex/client.json") {
		t.Fatalf("Codex calls itself %s", id)
	}
	if !regexp.MustCompile(`client_id=msc_|redirect_uri=http%3A%2F%2F127.0.0.1%3A\d+%2Fcallback(&|$)`).MatchString(address) {
		t.Fatalf("Codex has a new redirect URI: %s", address)
	}
	b.logIn(address)
	harness.Equal(t, "the exit status of codex mcp login", codex.Wait(t), 0)

	stored, err := os.ReadFile(filepath.Join(home, ".codex", ".credentials.json"))
	harness.Must(t, err)
	var logins map[string]answer
	harness.Must(t, json.Unmarshal(stored, &logins))
	harness.Equal(t, "logins", len(logins), 1)
	for _, login := range logins {
		b.killOne()
		alive := b.kills % 2
		harness.Equal(t, "what Codex's token sees", b.sees(alive, login.Access), withPayments)
		harness.Equal(t, "after a refresh", b.sees(alive, client{fleet: b.fleet, id: login.ClientID}.refresh(alive, login.Refresh).Access), withPayments)
	}
}
