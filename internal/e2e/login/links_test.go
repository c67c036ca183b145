package login

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestADownloadLinkDiesWithItsLogin(t *testing.T) {
	t.Parallel()
	scripted := harness.Files{"shared/tool/SKILL.md": harness.Skill("tool", "A tool.", "Run it.\n"), "shared/tool/run.sh": "true\n"}.Write(t)
	c := startFleet(t, oauthtest.OIDC(t), "--source", scripted).newClient()
	tokens := c.logIn()
	text := harness.Text(harness.CallTool(t, c.replicas[0].Connect(t, "Authorization", "Bearer "+tokens.Access), "load_skill", harness.Object{"skill": "tool"}))
	link := regexp.MustCompile(`/link/[^']+`).FindString(text)
	harness.Equal(t, "on another replica", c.replicas[1].Get(t, link).Status, http.StatusOK)
	c.post(0, "/oauth/revoke", "token", tokens.Refresh, "client_id", c.id)
	harness.Equal(t, "after a logout", c.replicas[1].Get(t, link).Status, http.StatusUnauthorized)
}

func TestABlockOnANewlyNamedGroupEndsItsLinksAndStreams(t *testing.T) {
	t.Parallel()
	scripted := harness.Files{"shared/tool/SKILL.md": harness.Skill("tool", "A tool.", "Run it.\n"), "shared/tool/run.sh": "true\n"}.Write(t)
	provider := oauthtest.Entra(t)
	provider.SetUser(claims{"groups": []string{"interns"}})
	// Neither limit may be what ends the stream.
	c := startFleet(t, provider, "--source", scripted, "--oauth-cache-ttl", "1h", "--handshake-timeout", "1h").newClient()
	server, token := c.replicas[0], c.logIn().Access
	text := harness.Text(harness.CallTool(t, server.Connect(t, harness.Bearer(token)...), "load_skill", harness.Object{"skill": "tool"}))
	link := regexp.MustCompile(`/link/[^']+`).FindString(text)
	harness.Equal(t, "the link", server.Get(t, link).Status, http.StatusOK)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Base+"/sse", nil)
	harness.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"text/event-stream"}}
	stream, err := server.Client.Do(request)
	harness.Must(t, err)
	defer stream.Body.Close()
	harness.Equal(t, "the stream", stream.StatusCode, http.StatusOK)

	harness.Must(t, os.WriteFile(c.policy, []byte(teamPolicy+"blocked: [{groups: [interns]}]\n"), 0o600))
	_, err = io.Copy(io.Discard, stream.Body) // The client's timeout is an error.
	harness.Must(t, err)
	harness.Equal(t, "the link after the block", server.Get(t, link).Status, http.StatusUnauthorized)
}

func TestABlockOnANewlyNamedGroupEndsAStreamThatAnotherReplicaRelays(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Entra(t)
	provider.SetUser(claims{"groups": []string{"interns"}})
	// Neither limit may be what ends the stream.
	c := startFleet(t, provider, "--oauth-cache-ttl", "1h", "--handshake-timeout", "1h").newClient()
	owner, relay, bearer := c.replicas[0], c.replicas[1], "Bearer "+c.logIn().Access
	opened := owner.Post(t, harness.Request(t, 1, "initialize", object{
		"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"},
	}), "Authorization", bearer)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, relay.Base+"/mcp", nil)
	harness.Must(t, err)
	request.Header = http.Header{"Authorization": {bearer}, "Accept": {"text/event-stream"}, "Mcp-Session-Id": {opened.Header.Get("Mcp-Session-Id")}}
	stream, err := relay.Client.Do(request)
	harness.Must(t, err)
	defer stream.Body.Close()
	harness.Equal(t, "the stream", stream.StatusCode, http.StatusOK)
	harness.Contains(t, relay.Get(t, "/metrics", "Authorization", "Bearer "+metricsToken).Body, `mcp_server_forwards_total{result="ok"} 1`)

	harness.Must(t, os.WriteFile(c.policy, []byte(teamPolicy+"blocked: [{groups: [interns]}]\n"), 0o600))
	_, err = io.Copy(io.Discard, stream.Body) // The client's timeout is an error.
	harness.Must(t, err)
}
