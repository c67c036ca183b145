//go:build e2e

package downloads_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// skillsCLI runs the npm package's program in a project, with its telemetry off and a home of its own.
func skillsCLI(t *testing.T, project string, args ...string) string {
	t.Helper()
	command, home := harness.NodeProgram(t, "skills", args...), t.TempDir()
	command.Dir = project
	command.Env = []string{"DISABLE_TELEMETRY=1", "DO_NOT_TRACK=1", "CI=1", "NO_COLOR=1", "HOME=" + home, "XDG_CONFIG_HOME=" + home, "XDG_STATE_HOME=" + home}
	return command.Output(t)
}

func TestTheSkillsCLIInstallsFromTheIndex(t *testing.T) {
	t.Parallel()
	server, project := serve(t, teamSkills(t)), t.TempDir()
	skillsCLI(t, project, "add", server.Base, "--skill", "*", "--agent", "codex", "--yes")
	installed := filepath.Join(project, ".agents", "skills")
	harness.Equal(t, "skills", namesIn(t, installed), []string{"audit", "odd", "payments-deploy", "platform-deploy", "refund"})
	harness.Equal(t, "files", filesIn(t, filepath.Join(installed, "refund")), refundFiles())
}

func TestTheSkillsCLIFetchesOnlyItsScope(t *testing.T) {
	t.Parallel()
	server, project := serve(t, teamSkills(t)), t.TempDir()
	skillsCLI(t, project, "add", server.Base+wellKnown+"payments/refund", "--agent", "codex", "--yes")
	harness.Equal(t, "skills", namesIn(t, filepath.Join(project, ".agents", "skills")), []string{"refund"})
	harness.Equal(t, "downloads", server.Metrics(t).Sum("mcp_skills_file_reads_total"), 1)
}

func TestTarUnpacksAnArchiveThatRuns(t *testing.T) {
	t.Parallel()
	archive, dir := serve(t, teamSkills(t)).Get(t, wellKnown+"payments/refund.tar.gz").Body, t.TempDir()
	harness.Command{Path: harness.Tool(t, "tar"), Args: []string{"-xzf", "-"}, Dir: dir, Input: archive}.Output(t)
	harness.Equal(t, "files", filesIn(t, dir), refundFiles())
	harness.Equal(t, "the script's output", harness.Command{Path: filepath.Join(dir, "scripts", "run.sh")}.Output(t), "refunded\n")
}

func TestPullDrawsABarOnATerminal(t *testing.T) {
	t.Parallel()
	shown := harness.Command{
		Path: harness.Tool(t, "script"), Args: []string{"--quiet", "--return", "--command", `"$PROGRAM" pull "$URL" --to skills`, "typescript"},
		Env: []string{"SHELL=/bin/sh", "PROGRAM=" + harness.Binary(t), "URL=" + serve(t, teamSkills(t)).Base},
	}.Output(t)
	harness.InOrder(t, shown, "Pulling skills (0/5)", "["+strings.Repeat("=", 32)+"] 100% Pulling skills (5/5)\r", "   \radded     audit", "5 added")
}
