package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/format"
)

// snippet is text with a button that copies it.
type snippet struct{ Label, Text string }

type clientSetUp struct {
	Name    string
	Snippet snippet
	Then    string
}

type connectPage struct {
	Command, Endpoint snippet
	// At most one of these is set.
	NeedsToken, LogsIn bool
	// ClientIDSettings is set in direct mode.
	ClientIDSettings []snippet
	Clients          []clientSetUp
	Copies           []snippet
}

func (s *Site) showConnect(req *request) error {
	content := connectPage{
		Command:    snippet{Label: "Run in a terminal", Text: buildinfo.Name + " connect " + format.ShellWord(s.opts.PublicURL)},
		Endpoint:   snippet{Label: "MCP endpoint (Streamable HTTP)", Text: s.mcpURL()},
		NeedsToken: req.caller.Kind == auth.KindToken, LogsIn: req.caller.Kind == auth.KindOAuth,
		Copies: s.copyCommands(req.agentsView, nil),
	}
	content.Clients = clientSetUps(s.mcpURL(), content.NeedsToken, content.LogsIn)
	if content.LogsIn && s.opts.Broker == nil {
		content.ClientIDSettings = clientIDSettings(s.mcpURL(), cmp.Or(s.opts.Auth.Provider().ClientID(), "CLIENT_ID"))
	}
	s.render(req, http.StatusOK, page{Template: "connect", Title: "Connect", Section: "connect", Content: content})
	return nil
}

func clientSetUps(endpoint string, needsToken, logsIn bool) []clientSetUp {
	when := func(applies bool, text string) string {
		if applies {
			return text
		}
		return ""
	}
	quoted := strconv.Quote(endpoint)
	// settings has the fields before the URL, and the agent's way to write a variable.
	settings := func(key, fields, variable string) string {
		return fmt.Sprintf("{\n  %q: {\n    \"skills\": {\n      %s\"url\": %s%s\n    }\n  }\n}", key, fields, quoted,
			when(needsToken, ",\n      \"headers\": { \"Authorization\": \"Bearer "+variable+"\" }"))
	}
	const overHTTP = "\"type\": \"http\",\n      "
	return []clientSetUp{
		{
			Name: "Claude Code", Then: when(logsIn, "Then type `/mcp` to log in."),
			Snippet: snippet{"Run in a terminal", "claude mcp add --transport http skills " + format.ShellWord(endpoint) +
				when(needsToken, " \\\n  --header \"Authorization: Bearer $MCP_TOKEN\"")},
		},
		{
			Name: "Codex", Then: when(logsIn, "Then run `codex mcp login skills`."),
			Snippet: snippet{"~/.codex/config.toml", "[mcp_servers.skills]\nurl = " + quoted + when(needsToken, "\nbearer_token_env_var = \"MCP_TOKEN\"")},
		},
		{
			Name: "Gemini CLI", Then: when(logsIn, "Then type `/mcp auth skills`."),
			Snippet: snippet{"~/.gemini/settings.json", settings("mcpServers", overHTTP, "${MCP_TOKEN}")},
		},
		{
			Name: "OpenCode", Then: when(logsIn, "Then run `opencode mcp auth skills`."),
			Snippet: snippet{"~/.config/opencode/opencode.json", settings("mcp", "\"type\": \"remote\",\n      ", "{env:MCP_TOKEN}")},
		},
		{Name: "Copilot CLI", Snippet: snippet{"~/.copilot/mcp-config.json", settings("mcpServers", overHTTP+"\"tools\": [\"*\"],\n      ", "${MCP_TOKEN}")}},
		{Name: "VS Code", Snippet: snippet{".vscode/mcp.json", settings("servers", overHTTP, "${env:MCP_TOKEN}")}},
		{Name: "Cursor", Snippet: snippet{".cursor/mcp.json", settings("mcpServers", "", "${env:MCP_TOKEN}")}},
	}
}

// copyCommands put one skill on the caller's disk, or all of them if sk is nil.
func (s *Site) copyCommands(view *catalog.View, sk *catalog.Skill) []snippet {
	pull := snippet{Label: "Copy every skill to disk", Text: buildinfo.Name + " pull --to .agents/skills " + format.ShellWord(s.opts.PublicURL)}
	scope, copied := s.opts.PublicURL, view.Skills()
	if sk != nil {
		argument := format.ShellWord(sk.ID)
		// Such an id would be read as a flag, or would not survive the clipboard.
		if strings.HasPrefix(sk.ID, "-") || strings.ContainsFunc(sk.ID, func(r rune) bool { return !strconv.IsPrint(r) }) {
			argument = sk.Name
		}
		pull.Label, pull.Text = "Copy to disk", pull.Text+" "+argument
		scope, copied = scope+discovery.ScopePath(sk.ID), []*catalog.Skill{sk}
	}
	if s.opts.Auth.Enabled() { // The skills CLI sends no token.
		pull.Label += ", after connect or with MCP_TOKEN set"
		return []snippet{pull}
	}
	hasExecutable := func(sk *catalog.Skill) bool {
		return slices.ContainsFunc(view.Files(sk), func(f catalog.File) bool { return f.Executable })
	}
	if slices.ContainsFunc(copied, hasExecutable) { // It drops the executable bit.
		return []snippet{pull}
	}
	return []snippet{pull, {Label: "Or use the skills CLI", Text: "npx skills add " + format.ShellWord(scope)}}
}
