//go:build e2e && unix

package access

import (
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestTheDownloadCommandWorksAsWritten(t *testing.T) {
	t.Parallel()
	harness.Tool(t, "curl")
	const id = "shared/it's a $(skill) [1]"
	for _, withTokens := range []bool{true, false} {
		s, token := newSite(t), ""
		harness.Files{id + "/SKILL.md": harness.Skill("odd", "Odd.", "Run it.\n"), id + "/scripts/run.sh": "echo ran\n"}.WriteTo(t, s.skills)
		if withTokens {
			token = s.token(t, "ann")
			s.startWithTokens(t, nil)
		} else {
			s.start(t, nil)
		}
		text := strings.TrimSpace(harness.Text(harness.CallTool(t, s.Connect(t, s.as(token)...), "load_skill", object{"skill": "odd"})))
		command := text[strings.LastIndexByte(text, '\n')+1:]
		if !strings.Contains(command, s.Base+"/") {
			t.Fatalf("the command leads elsewhere: %s", command)
		}
		script := "git init -q && " + command + " && sh .mcp-skills/odd-*/scripts/run.sh && git status --porcelain"
		harness.Equal(t, command, harness.Command{Path: harness.Tool(t, "sh"), Args: []string{"-c", script}, Dir: t.TempDir()}.Output(t), "ran\n")
	}
}
