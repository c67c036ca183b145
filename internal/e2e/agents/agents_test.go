//go:build e2e

package agents

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// realAgent says how to run an agent against the mock model, and how its model calls tools.
type realAgent struct {
	settings func(model string) harness.Files
	command  func(t *testing.T, model string) harness.Command
	reply    func(w io.Writer, id string, c *call)
	mcp      func(tool string, arguments object) call
	shell    func(command string) call
	// open reads an installed skill.
	open func(name, dir string) call
	// inEditor is set if it asks before it runs a path that an MCP server named, and so refuses when unattended.
	inEditor func(t *testing.T, model string) harness.Command
}

func gemini(mode ...string) func(t *testing.T, model string) harness.Command {
	return func(t *testing.T, model string) harness.Command {
		// Only its own tools are approved here: the server's tools must work by what connect has set.
		c := harness.NodeProgram(t, "gemini", append([]string{"-m", "gemini-2.5-pro", "--allowed-tools", "run_shell_command,activate_skill"}, mode...)...)
		c.Env = []string{"GEMINI_API_KEY=mock", "GOOGLE_GEMINI_BASE_URL=" + model, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"}
		return c
	}
}

func realAgents() map[string]realAgent {
	return map[string]realAgent{
		"codex": {
			settings: func(model string) harness.Files {
				return harness.Files{".codex/config.toml": fmt.Sprintf("model_provider = \"mock\"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n"+
					"[model_providers.mock]\nname = \"mock\"\nbase_url = %q\nwire_api = \"responses\"\n", model)}
			},
			command: func(t *testing.T, _ string) harness.Command {
				return harness.NodeProgram(t, "codex", "exec", "--skip-git-repo-check", "x")
			},
			reply: replyAsResponses,
			open: func(_, dir string) call {
				return call{"exec", "text(await tools.exec_command(" + encode(object{"cmd": "cat " + dir + "/SKILL.md"}) + "))"}
			},
			mcp: func(tool string, arguments object) call {
				return call{"exec", "text(await tools.mcp__skills__" + tool + "(" + encode(arguments) + "))"}
			},
			shell: func(command string) call {
				return call{"exec", "text(await tools.exec_command(" + encode(object{"cmd": command}) + "))"}
			},
		},
		"gemini": {
			settings: func(string) harness.Files {
				return harness.Files{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "telemetry": {"enabled": false},
  "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`}
			},
			command: gemini("-p", "x"), inEditor: gemini("--acp"),
			reply: replyAsGemini,
			open:  func(name, _ string) call { return call{"activate_skill", object{"name": name}} },
			mcp:   func(tool string, arguments object) call { return call{"mcp_skills_" + tool, arguments} },
			shell: func(command string) call { return call{"run_shell_command", object{"command": command}} },
		},
		"opencode": {
			settings: func(model string) harness.Files {
				return harness.Files{".config/opencode/opencode.json": encode(object{"model": "mock/mock", "provider": object{"mock": object{
					"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": model, "apiKey": "mock"}, "models": object{"mock": object{}},
				}}})}
			},
			command: func(t *testing.T, model string) harness.Command {
				// Its launcher is made by an install script, and those are not run.
				platform := "opencode-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
				return harness.Command{
					Path: filepath.Join(harness.Root(t), ".tools", "node", "node_modules", platform, "bin", "opencode"), Args: []string{"run", "x"},
					Env: []string{
						"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
						"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_registry=" + model, "npm_config_fetch_retries=0",
					},
				}
			},
			reply: replyAsChat,
			open:  func(name, _ string) call { return call{"skill", object{"name": name}} },
			mcp:   func(tool string, arguments object) call { return call{"skills_" + tool, arguments} },
			shell: func(command string) call { return call{"bash", object{"command": command, "description": "Run it"}} },
		},
	}
}

// isolated runs the test again in a network namespace that has only loopback. It reports whether this is that run.
func isolated(t *testing.T) bool {
	if os.Getenv("E2E_ISOLATED") != "" {
		return true
	}
	self, err := os.Executable()
	harness.Must(t, err)
	cmd := harness.Command{
		Path: harness.Tool(t, "unshare"), Dir: harness.Root(t), Env: []string{"E2E_ISOLATED=1", "E2E_BINARY=" + harness.StaticBinary(t)},
		Args: []string{"--map-root-user", "--net", "sh", "-c", `"$0" link set lo up && exec "$@"`, harness.Tool(t, "ip"), self, "-test.v", "-test.timeout=5m", "-test.run=^" + t.Name() + "$"},
	}.Cmd(t)
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	harness.Must(t, err)
	return false
}

// user has one real agent on a laptop.
type user struct {
	laptop
	agent   realAgent
	model   *model
	project string
}

// ask runs the agent once, and returns the requests that reached the model.
func (u user) ask(script ...step) []string {
	u.t.Helper()
	u.model.take(script...)
	u.atHome(u.agent.command(u.t, u.model.URL)).Output(u.t)
	return u.told(script)
}

// atHome gives the command the laptop's environment and no other.
func (u user) atHome(c harness.Command) harness.Command {
	path := "PATH=/usr/bin:/bin:" + filepath.Dir(harness.Tool(u.t, "rg")) // OpenCode would download it.
	environment := slices.Concat(c.Env, []string{"HOME=" + u.home, path, "HTTPS_PROXY=" + u.model.URL, "HTTP_PROXY=" + u.model.URL, "NO_PROXY=127.0.0.1"})
	return harness.Command{Path: "env", Dir: u.project, Args: slices.Concat([]string{"-i"}, environment, []string{c.Path}, c.Args)}
}

func (u user) told(script []step) []string {
	u.t.Helper()
	requests := u.model.take()
	if len(requests) != len(script)+1 {
		u.t.Fatalf("the model got %d requests for %d steps", len(requests), len(script))
	}
	return requests
}

func (u user) calls(tool string, arguments object) step {
	return func(string) call { return u.agent.mcp(tool, arguments) }
}

func expectCount(t *testing.T, what, request, part string, want int) {
	t.Helper()
	if got := strings.Count(request, part); got != want {
		t.Errorf("%s: the model is told %q %d times, want %d", what, part, got, want)
	}
}

// TestRealAgents is the source of the table in docs/clients.md, and logs its figures.
func TestRealAgents(t *testing.T) {
	if !isolated(t) {
		return
	}
	for name, agent := range realAgents() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testRealAgent(t, agent)
		})
	}
}

func testRealAgent(t *testing.T, agent realAgent) {
	const lines = 300
	var body strings.Builder
	for i := range lines {
		fmt.Fprintf(&body, "Step %03d of the rotation: check the signing key and write its state down.\n", i)
	}
	files := largeCatalog()
	files["pinned/refund/SKILL.md"] = harness.Skill("refund", "Refunds a card payment within thirty days.", "Run `scripts/refund.sh` for the customer.")
	files["pinned/refund/scripts/refund.sh"] = "#!/bin/sh\necho \"refunded $((6 * 7)) euros\"\n"
	files["pinned/travel/SKILL.md"] = harness.Skill("travel", "Books a trip under the travel policy.", "Book it.")
	files["rotate-keys/SKILL.md"] = harness.Skill("rotate-keys", "Rotates the zeppelin signing keys.", "Run `scripts/rotate.sh`.\n\n"+body.String())
	files["rotate-keys/scripts/rotate.sh"] = "#!/bin/sh\necho \"rotated $((6 * 7)) keys\"\n"
	s := startServer(t, files, "--pin", "pinned/refund", "--pin", "pinned/travel")
	m := newModel(t, agent.reply)
	u := user{newLaptop(t, agent.settings(m.URL)), agent, m, t.TempDir()}
	bare := u.ask()[0]
	// OpenCode reads Claude Code's folder too.
	harness.Must(t, os.Mkdir(filepath.Join(u.home, ".claude"), 0o755))
	u.connect(s).Output(t)

	scriptPath := regexp.MustCompile(`/[^\s"'` + "`" + `\\]+/scripts/rotate\.sh`)
	runScript := func(request string) call { return agent.shell(scriptPath.FindString(request)) }
	search := u.calls("search_skills", object{"query": "zeppelin signing keys"})
	load := u.calls("load_skill", object{"skill": "rotate-keys"})
	installed := filepath.Join(u.home, shared, "refund")
	told := u.ask(search, load, runScript,
		func(string) call { return agent.open("refund", installed) }, func(string) call { return agent.shell(installed + "/scripts/refund.sh") })
	ranScript := "rotated 42 keys"
	if agent.inEditor != nil {
		ranScript = "denied by policy"
		attended, questions := u.askInEditor("/scripts/rotate.sh", search, load, runScript)
		t.Logf("the user was asked about %q", questions)
		harness.Equal(t, "questions to the user", len(questions), 1)
		expectCount(t, "after the approved script", attended[3], "rotated 42 keys", 1)
	}
	expectCount(t, "after connect", told[0], "Refunds a card payment within thirty days.", 1)
	expectCount(t, "after connect", told[0], "Books a trip under the travel policy.", 1)
	expectCount(t, "before the search", told[0], "Rotates the zeppelin", 0)
	expectCount(t, "after the search", told[1], "1. rotate-keys", 1)
	expectCount(t, "after the load", told[2], "check the signing key and write its state down.", lines)
	expectCount(t, "after the script", told[3], ranScript, 1)
	expectCount(t, "after opening an installed skill", told[4], "for the customer.", 1)
	expectCount(t, "after its script", told[5], "refunded 42 euros", 1)

	// Named to connect, it is the agent's own skill, and no guard applies.
	u.connect(s, "rotate-keys").Output(t)
	installed = filepath.Join(u.home, shared, "rotate-keys")
	named := u.ask(search, func(string) call { return agent.open("rotate-keys", installed) },
		func(string) call { return agent.shell(installed + "/scripts/rotate.sh") })
	expectCount(t, "after opening a named skill", named[2], "write its state down.", lines)
	expectCount(t, "after its script", named[3], "rotated 42 keys", 1)

	harness.Files{"pinned/refund/SKILL.md": harness.Skill("refund", "Refunds a card payment within sixty days.", "Refund it.")}.WriteTo(t, s.dir)
	harness.Must(t, os.RemoveAll(filepath.Join(s.dir, "pinned", "travel")))
	s.waitForIndex(t, "sixty days", "travel policy")
	// The update runs beside this session, which lasts as a real one would.
	u.ask(func(string) call {
		for end := time.Now().Add(harness.Timeout / 2); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			if strings.Contains(u.read(".agents/skills/refund/SKILL.md"), "sixty") && u.read(".agents/skills/travel/SKILL.md") == "" {
				break
			}
		}
		return agent.shell("true")
	})
	s.Kill()
	later := u.ask(load, runScript)
	expectCount(t, "after the update", later[0], "within sixty days.", 1)
	expectCount(t, "after the update", later[0], "within thirty days.", 0)
	expectCount(t, "after the withdrawal", later[0], "travel policy", 0)
	expectCount(t, "offline", later[1], "write its state down.", lines)
	expectCount(t, "offline", later[2], ranScript, 1)
	t.Logf("bytes: connect %d; listing an installed skill %d; opening it %d; a search %d; a load %d; the skill has %d",
		len(told[0])-len(bare), len(named[0])-len(told[0]), len(named[2])-len(named[1]), len(told[1])-len(told[0]), len(told[2])-len(told[1]),
		len(files["rotate-keys/SKILL.md"]))
}
