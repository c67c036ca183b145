package skills

import (
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestLogNotificationsFollowTheClientsLevel(t *testing.T) {
	server, _ := serve(t, variedSkills())
	retired := object{"name": "retired"}
	received := func(response harness.Response) (params []string) {
		for _, message := range response.Messages(t) {
			if message.Method == "notifications/message" {
				params = append(params, string(message.Params))
			}
		}
		return params
	}
	const (
		loaded     = `{"data":"Loaded retired/SKILL.md","level":"info","logger":"skills"}`
		deprecated = `{"data":"retired: Deprecated: Use refund instead","level":"warning","logger":"skills"}`
	)
	newSession := func() []string {
		id := server.Post(t, harness.Request(t, 1, "initialize", harness.InitializeParams(legacy))).Header.Get("Mcp-Session-Id")
		server.Post(t, harness.Request(t, nil, "notifications/initialized", nil), "Mcp-Session-Id", id)
		return []string{"Mcp-Session-Id", id}
	}
	session, other := newSession(), newSession()

	for level, want := range map[string][]string{"debug": {loaded, deprecated}, "warning": {deprecated}, "error": nil} {
		ask(t, server, legacy, "logging/setLevel", object{"level": level}, session...).Decode(t, &object{})
		for client, got := range map[string][]string{
			"another session": received(post(t, server, legacy, "tools/call", retired, other...)),
			"no logLevel":     received(post(t, server, modern, "tools/call", retired)),
		} {
			if got != nil {
				t.Errorf("%s heard %v", client, got)
			}
		}
		if got := received(post(t, server, legacy, "tools/call", retired, session...)); !slices.Equal(got, want) {
			t.Errorf("a session at %s heard %v", level, got)
		}
		if got := received(post(t, server, modern, "tools/call", object{"name": "retired", "_meta": object{mcp.MetaKeyLogLevel: level}})); !slices.Equal(got, want) {
			t.Errorf("a request at %s heard %v", level, got)
		}
	}
	ask(t, server, legacy, "logging/setLevel", object{"level": "loud"}, session...).WantError(t, -32602, "ERR_MCP_303")
	ask(t, server, modern, "tools/call", object{"name": "retired", "_meta": object{mcp.MetaKeyLogLevel: "loud"}}).WantError(t, -32602, "ERR_MCP_303")
}
