package login

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestADownloadLinkDiesWithItsLogin(t *testing.T) {
	t.Parallel()
	scripted := harness.Files{"shared/tool/SKILL.md": harness.Skill("tool", "A tool.", "Run it.\n"), "shared/tool/run.sh": "true\n"}.Write(t)
	c := startFleet(t, oauthtest.OIDC(t), "--source", scripted).newClient()
	tokens := c.logIn()
	text := harness.Text(harness.CallTool(t, c.replicas[0].Connect(t, "Authorization", "Bearer "+tokens.Access), "load_skill", harness.Object{"skill": "tool"}))
	link := regexp.MustCompile(`/link/[^']+`).FindString(text)
	harness.Equal(t, "on another replica", c.replicas[1].Get(t, link).Status, http.StatusOK)
	c.post(0, "/oauth/revoke", "token", tokens.Refresh, "client_id", c.id)
	harness.Equal(t, "after a logout", c.replicas[1].Get(t, link).Status, http.StatusUnauthorized)
}
