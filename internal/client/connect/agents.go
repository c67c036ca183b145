package connect

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// serverName is what the agents call the local server.
const serverName = "skills"

// The characters that agents allow for the list of skills. Those that state no limit get the larger.
const (
	smallBudget = 8_000
	largeBudget = 15_000
)

// agent says where one agent keeps its settings.
type agent struct {
	name, program string
	// dir exists once the agent has been run.
	dir string
	// file lists MCP servers under key.
	file, key string
	entry     entry
	budget    int
	// skillDirs are the folders of the home in which it looks for skills, its own first.
	skillDirs []string
	// mergesByName says that it is known to list a skill once that it finds in several of those.
	mergesByName bool
}

// launch is how the local server is started.
type launch struct {
	command string
	args    []string
	env     map[string]string
}

// entry is an MCP server in an agent's settings. Each agent reads some of the fields.
type entry struct {
	Type string `json:"type,omitempty" toml:"-"`
	// Command is a string, or for OpenCode the whole command line.
	Command     any               `json:"command"               toml:"command"`
	Args        []string          `json:"args,omitempty"        toml:"args"`
	Env         map[string]string `json:"env,omitempty"         toml:"env,inline,omitempty"`
	Environment map[string]string `json:"environment,omitempty" toml:"-"`
	PassEnv     []string          `json:"-"                     toml:"env_vars"`
	Tools       []string          `json:"tools,omitempty"       toml:"-"`
	Trust       bool              `json:"trust,omitempty"       toml:"-"`
}

// knownAgents lists the agents, each with its entry for the local server.
func knownAgents(home, configDir string, getenv func(string) string, l launch) []agent {
	dir := func(variable, name string) string { return cmp.Or(getenv(variable), filepath.Join(home, name)) }
	claude, codex, copilot := dir("CLAUDE_CONFIG_DIR", ".claude"), dir("CODEX_HOME", ".codex"), dir("COPILOT_HOME", ".copilot")
	gemini, cursor := filepath.Join(dir("GEMINI_CLI_HOME", ""), ".gemini"), filepath.Join(home, ".cursor")
	openCode, vsCode := filepath.Join(dir("XDG_CONFIG_HOME", ".config"), "opencode"), filepath.Join(configDir, "Code", "User")
	openCodeFile := filepath.Join(openCode, "opencode.jsonc")
	if !exists(openCodeFile) {
		openCodeFile = filepath.Join(openCode, "opencode.json")
	}
	shared, usualClaude := skillsIn(home, ".agents"), skillsIn(home, ".claude")
	stdio := entry{Type: "stdio", Command: l.command, Args: l.args, Env: l.env}
	return []agent{
		{
			name: "Claude Code", program: "claude", dir: claude, budget: smallBudget, skillDirs: []string{skillsIn(claude)},
			file: filepath.Join(dir("CLAUDE_CONFIG_DIR", ""), ".claude.json"), key: "mcpServers", entry: stdio,
		},
		{
			name: "Codex", program: "codex", dir: codex, budget: smallBudget, file: filepath.Join(codex, "config.toml"), key: "mcp_servers",
			skillDirs: []string{skillsIn(codex), shared},
			// Codex hides the variables that a company's network needs, unless they are named.
			entry: entry{Command: l.command, Args: l.args, Env: l.env, PassEnv: []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}},
		},
		{
			name: "Gemini CLI", program: "gemini", dir: gemini, budget: largeBudget, file: filepath.Join(gemini, "settings.json"), key: "mcpServers",
			skillDirs: []string{skillsIn(gemini), skillsIn(filepath.Dir(gemini), ".agents")}, mergesByName: true,
			// Unattended, it leaves out the tools of a server that is not trusted. These tools run nothing.
			entry: entry{Command: l.command, Args: l.args, Env: l.env, Trust: true},
		},
		{
			name: "OpenCode", program: "opencode", dir: openCode, budget: largeBudget, file: openCodeFile, key: "mcp",
			skillDirs: []string{skillsIn(openCode), shared, usualClaude}, mergesByName: true,
			entry: entry{Type: "local", Command: append([]string{l.command}, l.args...), Environment: l.env},
		},
		{
			name: "Copilot CLI", program: "copilot", dir: copilot, budget: largeBudget, file: filepath.Join(copilot, "mcp-config.json"), key: "mcpServers",
			skillDirs: []string{skillsIn(copilot), shared},
			entry:     entry{Type: "local", Command: l.command, Args: l.args, Env: l.env, Tools: []string{"*"}},
		},
		{
			name: "VS Code", program: "code", dir: vsCode, budget: largeBudget, file: filepath.Join(vsCode, "mcp.json"), key: "servers", entry: stdio,
			skillDirs: []string{skillsIn(home, ".copilot"), shared, usualClaude}, mergesByName: true,
		},
		{
			name: "Cursor", program: "cursor", dir: cursor, budget: largeBudget, file: filepath.Join(cursor, "mcp.json"), key: "mcpServers", entry: stdio,
			skillDirs: []string{skillsIn(cursor), shared, usualClaude, skillsIn(home, ".codex")},
		},
	}
}

func installed(agents []agent) []agent {
	return slices.DeleteFunc(agents, func(a agent) bool {
		_, err := exec.LookPath(a.program)
		return err != nil && !exists(a.dir)
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
