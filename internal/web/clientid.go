package web

import (
	"strconv"

	"github.com/org/mcp-skills-server/internal/format"
)

// clientIDSettings show where each client takes a client ID, which it needs in direct mode unless the provider lets
// clients register themselves.
func clientIDSettings(endpoint, id string) []snippet {
	quoted, word, url := strconv.Quote(id), format.ShellWord(id), format.ShellWord(endpoint)
	return []snippet{
		{"Claude Code", "claude mcp add --transport http --client-id " + word + " --callback-port 8765 skills " + url},
		{"Codex", "codex mcp add skills --url " + url + " --oauth-client-id " + word},
		{"Cursor, in the server's entry", `"auth": { "CLIENT_ID": ` + quoted + ` }`},
		{"VS Code, Gemini CLI and OpenCode, in the server's entry", `"oauth": { "clientId": ` + quoted + ` }`},
		{"Copilot CLI, in the server's entry", `"oauthClientId": ` + quoted},
	}
}
