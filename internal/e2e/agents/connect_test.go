package agents

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/org/mcp-skills-server/internal/client/connect"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const shared = ".agents/skills"

func smallCatalog() harness.Files {
	return harness.Files{
		"refund/SKILL.md": harness.Skill("refund", "Refunds a payment.", "Refund it."),
		"travel/SKILL.md": harness.Skill("travel", "Books a trip.", "Book it."),
	}
}

func cursorOnly(t *testing.T) laptop { return newLaptop(t, harness.Files{".cursor/mcp.json": "{}"}) }

// localServer is the command that Cursor would start.
func (l laptop) localServer() harness.Command {
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	harness.Must(l.t, json.Unmarshal([]byte(l.read(".cursor/mcp.json")), &settings))
	c := l.command(settings.MCPServers["skills"].Args...)
	c.Path = settings.MCPServers["skills"].Command
	return c
}

func TestConnectSetsUpSevenAgentsAndDisconnectRestoresEveryByte(t *testing.T) {
	t.Parallel()
	s := startServer(t, smallCatalog())
	settings := harness.Files{
		".claude.json":                    `{"numStartups":12345678901234567890,"mcpServers":{"skills":{"type":"http","url":"` + s.URL + `"}}}`,
		".codex/config.toml":              "# mine\r\nmodel = \"x\" # why\r\nnote = '''\r\n[mcp_servers.skills]\r\n'''\r\n\r\n[mcp_servers.skills]\r\nurl = \"" + s.URL + "\"\r\n\r\n# docs\r\n[mcp_servers.docs]\r\ncommand = \"docs\"",
		".gemini/settings.json":           "\ufeff{\r\n\t// my theme\r\n\t\"theme\": \"dark\"\r\n}\r\n",
		".config/opencode/opencode.jsonc": "{\n  \"mcp\": { // servers\n    \"docs\": {}, /* last */\n  },\n}\n",
		".config/Code/User/mcp.json":      "{\"servers\": {}}",
		".cursor/mcp.json":                "{}",
	}
	l := newLaptop(t, settings)
	harness.Files{".claude/skills/own/SKILL.md": "mine", ".copilot/config.json": "{}"}.WriteTo(t, l.home)
	harness.Must(t, os.Rename(filepath.Join(l.home, ".cursor/mcp.json"), filepath.Join(l.home, "dotfile.json")))
	harness.Must(t, os.Symlink("../dotfile.json", filepath.Join(l.home, ".cursor/mcp.json")))
	before := l.files()
	everyAgent := []string{"Claude Code", "Codex", "Gemini CLI", "OpenCode", "Copilot CLI", "VS Code", "Cursor", "refund"}

	harness.Contains(t, l.connect(s, "--dry-run").Output(t), everyAgent...)
	harness.Equal(t, "after a dry run", l.files(), before)

	harness.Contains(t, l.connect(s).Output(t), everyAgent...)
	settings[".copilot/mcp-config.json"], settings["dotfile.json"] = "", ""
	for name := range settings {
		harness.Contains(t, l.read(name), "--source", s.Base)
		harness.Lacks(t, l.read(name), s.token, s.URL)
	}
	harness.Contains(t, l.read(".codex/config.toml")+l.read(".gemini/settings.json"), "# mine", "# why", "# docs", "// my theme")
	harness.Equal(t, "the shared folder", l.installed(shared), "refund travel")
	harness.Equal(t, "Claude Code's folder", l.installed(".claude/skills"), "own refund travel")
	connected := l.files()
	harness.Lacks(t, l.command("connect", s.URL).Output(t), "set up", "added", "linked", "note")
	again := l.files()
	for _, files := range []harness.Files{connected, again} {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, ".cache/") })
	}
	harness.Equal(t, "after a second run", again, connected)

	s.Kill()
	l.command("disconnect").Output(t)
	harness.Equal(t, "after disconnect", l.files(), before)
}

func TestConnectLeavesAFileThatItCannotUseAndSetsUpTheRest(t *testing.T) {
	t.Parallel()
	s := startServer(t, smallCatalog())
	broken := harness.Files{
		".codex/config.toml": "mcp_servers = { docs = { command = \"docs\" } }\n", ".gemini/settings.json": `{"theme": `,
		".copilot/mcp-config.json": `{"mcpServers": {"skills": {"command": "another"}}}`, ".config/Code/User/mcp.json": `{"servers": []}`,
	}
	l := cursorOnly(t)
	broken.WriteTo(t, l.home)
	result := l.connect(s).Run(t)
	harness.Equal(t, "it fails", result.Exit != 0, true)
	for name, content := range broken {
		harness.Equal(t, name, l.read(name), content)
		harness.Contains(t, result.Stderr, name)
	}
	harness.Contains(t, l.read(".cursor/mcp.json"), "--source")
}

func TestConnectChangesNothingWithoutALoginOrForAnUnknownName(t *testing.T) {
	t.Parallel()
	s, l := startServer(t, smallCatalog()), cursorOnly(t)
	harness.Contains(t, l.command("connect", s.Base).Run(t).Stderr, "MCP_TOKEN")
	harness.Contains(t, l.connect(s, "refnud").Run(t).Stderr, "Did you mean refund?")
	harness.Equal(t, "the home", l.files(), harness.Files{".cursor/mcp.json": "{}"})
}

func TestOfALargeCatalogThePinnedAndTheNamedAreInstalledWithinTheBudget(t *testing.T) {
	t.Parallel()
	s, l := startServer(t, largeCatalog(), "--pin", "reports/report-100"), cursorOnly(t)
	l.connect(s).Output(t)
	harness.Equal(t, "the pinned", l.installed(shared), "report-100")
	l.connect(s, "report-007").Output(t)
	l.connect(s).Output(t)
	harness.Equal(t, "and the named", l.installed(shared), "report-007 report-100")

	harness.Contains(t, l.connect(s, "reports").Output(t), "left out")
	forCursor := len(strings.Fields(l.installed(shared)))
	harness.Files{".codex/config.toml": ""}.WriteTo(t, l.home)
	l.connect(s).Output(t)
	if forCodex := len(strings.Fields(l.installed(shared))); forCodex < 20 || forCodex >= forCursor || forCursor >= 120 {
		t.Errorf("%d skills for Cursor, and %d with Codex", forCursor, forCodex)
	}
}

func TestSkillsMoveWhenAnotherAgentWouldListThemTwice(t *testing.T) {
	t.Parallel()
	s, l := startServer(t, smallCatalog()), cursorOnly(t)
	places := func() []string {
		return []string{l.installed(shared), l.installed(".claude/skills"), l.installed(".gemini/skills")}
	}
	connectAsForetold := func() string {
		before, foretold := l.files(), l.connect(s, "--dry-run").Output(t)
		harness.Equal(t, "after a dry run", l.files(), before)
		output := l.connect(s).Output(t)
		steps := regexp.MustCompile(`(?m)^(added|removed|linked|skipped|twice) +[^\s;]+`)
		harness.Equal(t, "the dry run's steps", steps.FindAllString(foretold, -1), steps.FindAllString(output, -1))
		return output
	}
	const both = "refund travel"
	l.connect(s).Output(t)
	harness.Equal(t, "for Cursor", places(), []string{both, "", ""})

	harness.Files{".claude/settings.json": "{}", ".gemini/settings.json": "{}", shared + "/refund/out.csv": "my results"}.WriteTo(t, l.home)
	output := connectAsForetold()
	harness.Contains(t, output, "set aside")
	harness.Lacks(t, output, "twice")
	harness.Equal(t, "with Claude Code and Gemini CLI", places(), []string{"", both, both})

	harness.Files{".codex/skills/travel/SKILL.md": "mine"}.WriteTo(t, l.home)
	harness.Contains(t, connectAsForetold(), "Codex also finds travel in "+filepath.Join(l.home, ".codex/skills"),
		"Cursor also finds refund, travel in "+filepath.Join(l.home, ".claude/skills"))
	harness.Equal(t, "with Codex", places(), []string{both, both, ""})
	harness.Equal(t, "the user's own copy", l.read(".codex/skills/travel/SKILL.md"), "mine")

	harness.Must(t, os.RemoveAll(filepath.Join(l.home, ".codex")))
	harness.Lacks(t, connectAsForetold(), "twice", "skipped")
	harness.Equal(t, "without Codex", places(), []string{"", both, both})
	l.command("disconnect").Output(t)
	harness.Equal(t, "after disconnect", places(), []string{"", "", ""})
}

func TestTheLocalServerUpdatesTheSkillsAndStartsOffline(t *testing.T) {
	t.Parallel()
	s, l := startServer(t, smallCatalog()), cursorOnly(t)
	harness.Files{".claude/settings.json": "{}", ".codex/config.toml": ""}.WriteTo(t, l.home)
	l.connect(s).Output(t)
	harness.Files{"audit/SKILL.md": harness.Skill("audit", "Audits the books.", "Audit them.")}.WriteTo(t, s.dir)
	harness.Must(t, os.RemoveAll(filepath.Join(s.dir, "travel")))
	s.waitForIndex(t, "audit", "travel")
	running := l.localServer().Start(t)
	harness.Eventually(t, "the update", func() bool {
		links, _ := os.ReadDir(filepath.Join(l.home, ".claude/skills"))
		return l.installed(".claude/skills") == "audit refund" && len(links) == 2
	})
	running.Stdin.Close()
	running.Wait(t)

	s.Kill()
	session, _ := harness.Client{}.Stdio(t, l.localServer())
	harness.Contains(t, harness.Text(harness.CallTool(t, session, "load_skill", harness.Object{"skill": "refund"})), "Refund it.")
	harness.Equal(t, "offline", l.installed(shared), "audit refund")
}

func TestDisconnectKeepsTheUsersWorkAndOtherServers(t *testing.T) {
	t.Parallel()
	first, l := startServer(t, smallCatalog()), cursorOnly(t)
	second := startServer(t, harness.Files{"audit/SKILL.md": harness.Skill("audit", "Audits the books.", "Audit them.")})
	harness.Files{".codex/config.toml": "model = \"x\"\n"}.WriteTo(t, l.home)
	l.connect(first).Output(t)
	l.connect(second).Output(t)
	const later = "\n[projects.\"/work\"]\ntrust_level = \"trusted\"\n"
	harness.Files{shared + "/refund/out.csv": "my results", ".codex/config.toml": l.read(".codex/config.toml") + later}.WriteTo(t, l.home)

	output := l.command("disconnect", first.Base).Output(t)
	harness.Equal(t, "the skills left", l.installed(shared), "audit")
	harness.Contains(t, l.read(".cursor/mcp.json"), `"`+second.Base+`"`)
	harness.Lacks(t, l.read(".cursor/mcp.json"), `"`+first.Base+`"`)
	var kept string
	for name, content := range l.files() {
		if content == "my results" {
			kept = name
		}
	}
	if kept == "" || strings.HasPrefix(kept, shared+"/refund") {
		t.Fatalf("the user's file is at %q", kept)
	}
	harness.Contains(t, output, filepath.Dir(kept))
	l.command("disconnect").Output(t)
	harness.Equal(t, "Codex's settings", l.read(".codex/config.toml"), "model = \"x\"\n"+later)
}

func TestTheLocalServerStartsWithoutALoginAndRemovesNothing(t *testing.T) {
	t.Parallel()
	s, l := startServer(t, smallCatalog()), cursorOnly(t)
	l.connect(s).Output(t)
	l.command("logout").Output(t)
	session, process := harness.Client{}.Stdio(t, l.localServer())
	harness.Contains(t, strings.Join(harness.ToolNames(t, session), " "), "search_skills")
	process.WaitForLog(t, "ERR_IO_403")
	harness.Equal(t, "the installed skills", l.installed(shared), "refund travel")
}

func TestAnUpdateWithNothingToDoTakesOneRequest(t *testing.T) {
	s, l := startServer(t, smallCatalog()), cursorOnly(t)
	target, err := url.Parse(s.Base)
	harness.Must(t, err)
	var requests, notModified atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error {
			if requests.Add(1); r.StatusCode == http.StatusNotModified {
				notModified.Add(1)
			}
			return nil
		},
	})
	defer proxy.Close()
	command := l.connect(s)
	command.Args[1] = proxy.URL
	command.Output(t)
	t.Setenv("HOME", l.home)
	t.Setenv("XDG_CONFIG_HOME", "")
	requests.Store(0)
	notModified.Store(0)
	harness.Must(t, connect.Update(t.Context(), []string{proxy.URL}, connect.Options{Getenv: func(string) string { return "" }}))
	harness.Equal(t, "requests, and those with no body", []int32{requests.Load(), notModified.Load()}, []int32{1, 1})
}

func TestABlockedUserLosesTheInstalledSkills(t *testing.T) {
	t.Parallel()
	const open = "version: 1\nrules:\n  - {skills: [\"**\"], everyone: true}\n"
	policy := harness.File(t, "policy.yaml", open)
	s, l := startServer(t, smallCatalog(), "--policy-file", policy), cursorOnly(t)
	l.connect(s).Output(t)
	harness.Files{"policy.yaml": open + "blocked:\n  - {subjects: [ann]}\n"}.WriteTo(t, filepath.Dir(policy))
	s.waitForIndex(t, "", "Books a trip")
	l.localServer().Start(t)
	harness.Eventually(t, "the skills to go", func() bool { return l.installed(shared) == "" })
}
