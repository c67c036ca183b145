package cli_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	listTools   = `{"jsonrpc": "2.0", "method": "list_tools", "id": 1}`
	callTool    = `{"jsonrpc": "2.0", "method": "call_tool", "params": {"name": "init-ideas"}, "id": 2}`
	callUnknown = `{"jsonrpc": "2.0", "method": "call_tool", "params": {"name": "non-existent-skill"}, "id": 3}`

	initIdeasHead = "---\nname: \"init-ideas\"\ndescription: \"Initialize project ideas and documentation\"\n---\n\n# AI Builder - Init Ideas\n\n"
	// untouched holds things that look like paths, and are not.
	untouched = "Send `application/json` to `origin/main`; see `tech-stack.md` and `{SRC}/README.md`.\n"
)

// devSwarms writes a project with three skills in the default directory.
func devSwarms(t *testing.T) string {
	t.Helper()
	const prefix = "dev-swarms/skills/dev-swarms-"
	return harness.Files{
		prefix + "init-ideas/SKILL.md":              initIdeasHead + "Write `00-init-ideas/README.md` from [this](references/outline.md).\n" + untouched,
		prefix + "init-ideas/references/outline.md": "An outline.\n",
		prefix + "init-ideas/scripts/check.sh":      "#!/bin/sh\necho script-body\n",
		prefix + "code-development/SKILL.md":        harness.Skill("code-development", "Feature-driven development workflow", "Build."),
		prefix + "draft-commit-message/SKILL.md":    harness.Skill("draft-commit-message", "Draft conventional commit messages", "Draft."),
	}.Write(t)
}

func checkListAndUnknownTool(t *testing.T, roundTrip func(request string) harness.Message) {
	t.Helper()
	var list map[string][]map[string]string
	roundTrip(listTools).Decode(t, &list)
	want := map[string][]map[string]string{"tools": {
		{"name": "code-development", "description": "Feature-driven development workflow"},
		{"name": "draft-commit-message", "description": "Draft conventional commit messages"},
		{"name": "init-ideas", "description": "Initialize project ideas and documentation"},
	}}
	if diff := cmp.Diff(want, list); diff != "" {
		t.Errorf("list_tools (-want +got):\n%s", diff)
	}

	reply := roundTrip(callUnknown)
	if reply.Error == nil {
		t.Fatalf("an unknown tool gave %s", reply.Raw)
	}
	reply.WantError(t, -32601, "ERR_MCP_300")
	var data struct {
		ToolName  string   `json:"tool_name"`
		Available []string `json:"available_tools"`
	}
	harness.Must(t, json.Unmarshal(reply.Error.Data, &data))
	slices.Sort(data.Available)
	if reply.Error.Message != "Method not found" || data.ToolName != "non-existent-skill" ||
		!slices.Equal(data.Available, []string{"code-development", "draft-commit-message", "init-ideas"}) {
		t.Errorf("an unknown tool gave %s", reply.Raw)
	}
}

func loadInitIdeas(t *testing.T, roundTrip func(request string) harness.Message) string {
	t.Helper()
	var result map[string]string
	roundTrip(callTool).Decode(t, &result)
	if len(result) != 1 || !strings.HasPrefix(result["content"], initIdeasHead) {
		t.Errorf("call_tool gave %q", result)
	}
	harness.InOrder(t, result["content"], untouched, "scripts/check.sh")
	harness.Lacks(t, result["content"], "script-body")
	return result["content"]
}

func TestTranscriptsOverStdio(t *testing.T) {
	project := devSwarms(t)
	server := harness.Command{Dir: project}.Stdio(t)
	roundTrip := func(request string) harness.Message {
		server.Send(t, request)
		return server.Receive(t)
	}
	checkListAndUnknownTool(t, roundTrip)
	folder := filepath.Join(project, "dev-swarms", "skills", "dev-swarms-init-ideas")
	harness.Contains(t, loadInitIdeas(t, roundTrip),
		"`"+filepath.Join(project, "00-init-ideas", "README.md")+"`", "("+filepath.Join(folder, "references", "outline.md")+")")
}

func TestTranscriptsOverHTTP(t *testing.T) {
	project := devSwarms(t)
	server := harness.Command{Dir: project}.HTTP(t)
	roundTrip := func(request string) harness.Message { return server.Post(t, request).Reply(t) }
	checkListAndUnknownTool(t, roundTrip)
	content := loadInitIdeas(t, roundTrip)
	harness.Contains(t, content, "`00-init-ideas/README.md`", "(skill://dev-swarms-init-ideas/init-ideas/references/outline.md)")
	harness.Lacks(t, content, project)
}

func TestProjectRootDecidesProjectPaths(t *testing.T) {
	root := harness.Files{}.Write(t)
	output := harness.Command{Dir: devSwarms(t), Env: []string{"MCP_PROJECT_ROOT=" + root}, Input: callTool + "\n"}.Output(t)
	var result struct{ Content string }
	harness.ParseMessages(t, output)[0].Decode(t, &result)
	harness.Contains(t, result.Content, filepath.Join(root, "00-init-ideas", "README.md"))
}

func TestStdioServesTheLineAfterABadOne(t *testing.T) {
	server := harness.Command{Dir: devSwarms(t)}.Stdio(t)
	for _, c := range []struct {
		line    string
		rpcCode int
		errCode string
	}{
		{`{"jsonrpc": "2.0", "method": `, -32700, "ERR_MCP_301"},
		{`{"id": 1, "method": 7}`, -32600, "ERR_MCP_301"},
		{`{"jsonrpc": "2.0", "method": "call_tool", "params": {"name": 7}, "id": 1}`, -32602, "ERR_MCP_303"},
		{`{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"a": "` + strings.Repeat("a", 20<<20) + `"}}`, -32600, "ERR_MCP_307"},
	} {
		server.Send(t, c.line)
		server.Receive(t).WantError(t, c.rpcCode, c.errCode)
		server.Send(t, "\r\n"+listTools+"\r")
		harness.Contains(t, string(server.Receive(t).Result), "init-ideas")
	}
}

func TestRepliesPendingAtEndOfInputAreWritten(t *testing.T) {
	const count = 200
	requests := make([]string, count)
	for id := range requests {
		requests[id] = harness.Request(t, id, "call_tool", harness.Object{"name": "init-ideas"})
	}
	// DEBUG shows that no log line reaches stdout. The last request has no line end.
	output := harness.Command{Dir: devSwarms(t), Args: []string{"-l", "DEBUG"}, Input: strings.Join(requests, "\n")}.Output(t)
	answered := map[string]bool{}
	for line := range strings.Lines(output) {
		reply := harness.ParseMessages(t, line)[0]
		answered[string(reply.ID)] = reply.Result != nil
	}
	for id := range count {
		if !answered[strconv.Itoa(id)] {
			t.Fatalf("request %d got no result", id)
		}
	}
}

func TestHostAndOriginAreChecked(t *testing.T) {
	server := harness.StartHTTP(t, "--demo")
	for _, header := range [][]string{{"Host", "other.example"}, {"Origin", "https://other.example"}, {"Origin", "null"}} {
		if response := server.Post(t, listTools, header...); response.Status != http.StatusForbidden || !strings.Contains(response.Body, "ERR_MCP_308") {
			t.Errorf("%q got %+v", header, response)
		}
	}
	if response := server.Post(t, listTools, "Origin", server.Base); response.Status != http.StatusOK {
		t.Errorf("the server's own origin got %+v", response)
	}
	for _, probe := range []string{"/healthz", "/readyz"} {
		if response := server.Get(t, probe, "Host", "10.1.2.3:8080"); response.Status != http.StatusOK {
			t.Errorf("%s got %+v", probe, response)
		}
	}
}
