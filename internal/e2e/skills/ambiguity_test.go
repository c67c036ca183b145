package skills

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestSharedNameIsPutToTheUser(t *testing.T) {
	dir := harness.Skills(t, "api/deploy", "web/deploy")
	server := harness.StartHTTP(t, "--skills-dir", dir)
	load := func(session *mcp.ClientSession) *mcp.CallToolResult {
		return harness.CallTool(t, session, "load_skill", object{"skill": "deploy"})
	}
	candidates := []string{"ERR_MCP_315 (422)", "- api/deploy: ", "- web/deploy: "}
	for _, version := range []string{"2025-06-18", legacy, modern} {
		answers := make(chan *mcp.ElicitResult, 1)
		client := harness.Client{Version: version, Options: &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				harness.Contains(t, req.Params.Message, "api/deploy", "web/deploy")
				if answer := <-answers; answer != nil {
					return answer, nil
				}
				return nil, errors.New("no user")
			},
		}}
		local, _ := client.Stdio(t, harness.Command{Args: []string{"--skills-dir", dir}})
		for _, session := range []*mcp.ClientSession{client.HTTP(t, server.URL), local} {
			for _, id := range []string{"web/deploy", "api/deploy"} {
				answers <- &mcp.ElicitResult{Action: "accept", Content: object{"skill": id}}
				harness.Contains(t, harness.Text(load(session)), "Instructions for "+id)
			}
			answers <- &mcp.ElicitResult{Action: "decline"}
			wantFailure(t, load(session), candidates...)
			if version != modern {
				answers <- nil
				wantFailure(t, load(session), candidates...)
			}
		}
		wantFailure(t, load(harness.Client{Version: version}.HTTP(t, server.URL)), candidates...)
	}
}

func TestUnansweredQuestionListsTheCandidates(t *testing.T) {
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, "api/deploy", "web/deploy"), "--request-timeout", "2s")
	session := harness.Client{Version: legacy, Options: &mcp.ClientOptions{
		ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
			return nil, errors.New("nobody answered")
		},
	}}.HTTP(t, server.URL)
	wantFailure(t, harness.CallTool(t, session, "load_skill", object{"skill": "deploy"}), "ERR_MCP_315")
}

func TestAnswerGoesToAnyReplica(t *testing.T) {
	dir := harness.Skills(t, "api/deploy", "web/deploy", "api/test", "web/test")
	replica := func(key string) *harness.Server {
		return harness.Command{Args: []string{"--skills-dir", dir}, Env: []string{"MCP_CLUSTER_KEY=" + key + "-0123456789abcdef0123456789abcdef"}}.HTTP(t)
	}
	first, second, stranger := replica("ours"), replica("ours"), replica("theirs")
	meta := object{mcp.MetaKeyClientCapabilities: object{"elicitation": object{}}}
	pending := decode[struct{ ResultType, RequestState string }](t,
		ask(t, first, modern, "tools/call", object{"name": "load_skill", "arguments": object{"skill": "deploy"}, "_meta": meta}))
	if pending.ResultType != "input_required" {
		t.Fatalf("got %+v", pending)
	}
	answer := func(server *harness.Server, name, state, choice string) string {
		return ask(t, server, modern, "tools/call", object{
			"name": "load_skill", "arguments": object{"skill": name}, "_meta": meta, "requestState": state,
			"inputResponses": object{"skill": object{"action": "accept", "content": object{"skill": choice}}},
		}).Raw
	}
	harness.Contains(t, answer(second, "deploy", pending.RequestState, "web/deploy"), "Instructions for web/deploy")
	harness.Contains(t, answer(second, "deploy", pending.RequestState, "web/test"), "ERR_MCP_315")
	harness.Contains(t, answer(second, "test", pending.RequestState, "web/test"), "ERR_MCP_303", "another skill name")
	harness.Contains(t, answer(second, "deploy", "x"+pending.RequestState, "web/deploy"), "ERR_MCP_303", "altered")
	harness.Contains(t, answer(stranger, "deploy", pending.RequestState, "web/deploy"), "ERR_MCP_303", "altered")
}

func TestStdioReadsOnWhileManyQuestionsArePending(t *testing.T) {
	const limit, calls = 256, 600
	server := harness.StartStdio(t, "--skills-dir", harness.Skills(t, "api/deploy", "web/deploy"), "--request-timeout", "10m")
	params := harness.InitializeParams(legacy)
	params["capabilities"] = object{"elicitation": object{}}
	server.Call(t, "initialize", params)
	for id := range calls {
		server.Send(t, harness.Request(t, fmt.Sprint("call ", id), "tools/call", object{"name": "load_skill", "arguments": object{"skill": "deploy"}}))
	}
	// The calls past the limit are answered with the candidates, and no question.
	harness.Eventually(t, "every call to be taken", func() bool {
		return strings.Count(server.Stdout(), "elicitation/create") == limit && strings.Count(server.Stdout(), "ERR_MCP_315 (422)") == calls-limit
	})
	server.Send(t, `{"jsonrpc":"2.0","id":1,"result":{"action":"accept","content":{"skill":"web/deploy"}}}`)
	harness.Eventually(t, "the answer to be used", func() bool { return strings.Contains(server.Stdout(), `Instructions for web/deploy`) })
	for id := range calls {
		server.Send(t, fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"call %d"}}`, id))
	}
	harness.Eventually(t, "the other questions to be withdrawn", func() bool { return strings.Count(server.Stdout(), "notifications/cancelled") == limit-1 })
}
