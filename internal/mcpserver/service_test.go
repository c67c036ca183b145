package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/auth"
	ct "github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/telemetry"
)

func newService(t *testing.T, files ct.Files, opts Options) *Service {
	t.Helper()
	opts.Catalog = reload.New(reload.Options{Sources: []source.Source{source.Embedded("test", ct.InMemory(files), "")}})
	ct.Must(t, opts.Catalog.Load(t.Context()))
	var err error
	opts.Keys, err = seal.NewKeyring("")
	ct.Must(t, err)
	opts.Telemetry, opts.PageBytes = telemetry.Nop(), 20_000
	service, err := New(opts)
	ct.Must(t, err)
	return service
}

// connect returns a go-sdk client of a Service over the files, for a remote caller who cannot see the hidden ids.
func connect(t *testing.T, files ct.Files, opts Options, hidden ...string) *mcp.ClientSession {
	t.Helper()
	service := newService(t, files, opts)
	server, view := service.NewServer(), service.opts.Catalog.Current().View(ct.Hiding(hidden))
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			return next(WithCall(ctx, &Call{Caller: &auth.Caller{}, View: view, Version: versionStructured}), method, req)
		}
	})
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), serverEnd, nil)
	ct.Must(t, err)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: versionStructured})
	ct.Must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// outcome returns a result as JSON, or the error's text.
func outcome[Result any](result Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text, _ := json.Marshal(result) // It came as JSON.
	return string(text)
}

// useTool takes the arguments as names and values in turn.
func useTool(t *testing.T, session *mcp.ClientSession, name string, pairs ...string) string {
	arguments := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		arguments[pair[0]] = pair[1]
	}
	return outcome(session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in: %s", part, text)
		}
	}
}

func numberedSkills(n int) ct.Files {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("s%04d", i)
	}
	return ct.SkillsAt(ids...)
}

func TestAHiddenSkillIsAnsweredExactlyLikeAnAbsentOne(t *testing.T) {
	public := func() ct.Files { return ct.SkillsAt("web/deploy") }
	all := public().And(ct.SkillsAt("hr/salaries", "hr/deploy")).And(ct.Files{"hr/salaries/bands.md": "Bands."})
	opts, ctx := Options{Mode: ToolsBoth, Pins: []string{"salaries"}}, t.Context()
	open, hiding, absent := connect(t, all, opts), connect(t, all, opts, "hr/salaries", "hr/deploy"), connect(t, public(), opts)

	type client = *mcp.ClientSession
	for name, ask := range map[string]func(client) string{
		"instructions":   func(c client) string { return c.InitializeResult().Instructions },
		"tools/list":     func(c client) string { return outcome(c.ListTools(ctx, nil)) },
		"prompts/list":   func(c client) string { return outcome(c.ListPrompts(ctx, nil)) },
		"resources/list": func(c client) string { return outcome(c.ListResources(ctx, nil)) },
		"its tool":       func(c client) string { return useTool(t, c, "salaries") },
		"a near miss":    func(c client) string { return useTool(t, c, "load_skill", "skill", "salarys") },
		"a shared name":  func(c client) string { return useTool(t, c, "load_skill", "skill", "deploy") },
		"check_skill":    func(c client) string { return useTool(t, c, "check_skill", "skill", "salaries") },
		"its file": func(c client) string {
			return useTool(t, c, "read_skill_file", "skill", "salaries", "path", "bands.md")
		},
		"its prompt": func(c client) string { return outcome(c.GetPrompt(ctx, &mcp.GetPromptParams{Name: "salaries"})) },
		"its resource": func(c client) string {
			return outcome(c.ReadResource(ctx, &mcp.ReadResourceParams{URI: "skill://hr/salaries/bands.md"}))
		},
		"completion": func(c client) string {
			return outcome(c.Complete(ctx, &mcp.CompleteParams{
				Ref: &mcp.CompleteReference{Type: "ref/resource", URI: "skill://{+skill}/{+path}"}, Argument: mcp.CompleteParamsArgument{Name: "skill"},
			}))
		},
	} {
		ct.Equal(t, name, ask(hiding), ask(absent))
		if ask(open) == ask(absent) {
			t.Errorf("%s does not depend on the skills, so it proves nothing: %s", name, ask(open))
		}
	}
}

func TestTheModeAndTheNumberOfSkillsChooseTheListedTools(t *testing.T) {
	for name, test := range map[string]struct {
		opts           Options
		skills, listed int
		catalog        bool
	}{
		"auto at the limit":   {Options{Mode: ToolsAuto}, autoLimitRemote, autoLimitRemote, true},
		"auto past the limit": {Options{Mode: ToolsAuto}, autoLimitRemote + 1, 0, true},
		"auto on stdio":       {Options{Mode: ToolsAuto, Local: true}, autoLimitRemote + 1, autoLimitRemote + 1, true},
		"skills":              {Options{Mode: ToolsSkills}, 3, 3, false},
		"catalog with a pin":  {Options{Mode: ToolsCatalog, Pins: []string{"s0001"}}, 3, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			session := connect(t, numberedSkills(test.skills), test.opts)
			tools := outcome(session.ListTools(t.Context(), nil))
			ct.Equal(t, "skills listed", strings.Count(tools, `"name":"s0`), test.listed)
			ct.Equal(t, "catalog tools listed", strings.Contains(tools, `"name":"load_skill"`), test.catalog)
			wantParts(t, useTool(t, session, "s0002"), "Does s0002 things.")
		})
	}
}

func TestFrontmatterKeepsASkillFromTheModelOrTheUser(t *testing.T) {
	with := func(name, line string) string {
		return "---\nname: " + name + "\ndescription: A skill.\n" + line + "\n---\nSecret steps.\n"
	}
	session := connect(t, ct.Files{
		"manual/SKILL.md": with("manual", "disable-model-invocation: true"), "background/SKILL.md": with("background", "user-invocable: false"),
	}, Options{Mode: ToolsBoth})
	prompt := func(name string) string {
		return outcome(session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: name}))
	}

	wantParts(t, prompt("manual"), "Secret steps.")
	wantParts(t, useTool(t, session, "manual"), "Unknown tool")
	wantParts(t, useTool(t, session, "load_skill", "skill", "manual"), `"isError":true`, "Ask the user to run the prompt")
	wantParts(t, useTool(t, session, "background"), "Secret steps.")
	wantParts(t, prompt("background"), "Unknown prompt")
}

func TestAFileIsReadOnlyFromItsOwnSkill(t *testing.T) {
	session := connect(t, ct.SkillsAt("audit", "other").And(ct.Files{"audit/notes.md": "Our notes.", "other/notes.md": "Their notes."}), Options{Mode: ToolsCatalog})
	wantParts(t, useTool(t, session, "read_skill_file", "skill", "audit", "path", "notes.md"), "Our notes.")
	for _, path := range []string{"../other/notes.md", "/other/notes.md", `..\other\notes.md`, "absent.md"} {
		wantParts(t, useTool(t, session, "read_skill_file", "skill", "audit", "path", path), `"isError":true`)
	}
}

func TestAListCursorSurvivesAChangeAndFitsNoOtherList(t *testing.T) {
	same := func(id string) string { return id }
	first, cursor, err := listPage([]string{"a", "b", "c", "d"}, same, promptsCursor, "", 2)
	ct.Must(t, err)
	rest, last, err := listPage([]string{"c", "d"}, same, promptsCursor, cursor, 2)
	ct.Must(t, err)
	ct.Equal(t, "both pages, then the last cursor", slices.Concat(first, rest, []string{last}), []string{"a", "b", "c", "d", ""})
	if _, _, err := listPage([]string{"a"}, same, resourcesCursor, cursor, 2); err == nil {
		t.Error("a cursor of prompts was taken for resources")
	}
}
