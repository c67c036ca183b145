package agents

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/export/discovery"
)

// server is a company's, with one user's token.
type server struct {
	*harness.Server
	dir, token string
}

func startServer(t *testing.T, skills harness.Files, args ...string) server {
	t.Helper()
	tokens, dir := filepath.Join(t.TempDir(), "tokens.yaml"), skills.Write(t)
	token := strings.TrimSpace(harness.Command{Args: []string{"token", "create", "--subject", "ann", "--tokens-file", tokens}}.Output(t))
	return server{harness.StartHTTP(t, append([]string{"--skills-dir", dir, "--tokens-file", tokens, "--rate-limit", "0"}, args...)...), dir, token}
}

func (s server) waitForIndex(t *testing.T, with, without string) {
	t.Helper()
	harness.Eventually(t, "the server to reload", func() bool {
		index := s.Get(t, discovery.IndexPath, "Authorization", "Bearer "+s.token).Body
		return strings.Contains(index, with) && !strings.Contains(index, without)
	})
}

// largeCatalog is more than any agent lists.
func largeCatalog() harness.Files {
	files := harness.Files{}
	for i := range 120 {
		name := fmt.Sprintf("report-%03d", i)
		files["reports/"+name+"/SKILL.md"] = harness.Skill(name, "Writes the monthly "+name+" for the finance team. Use when asked for that report.", "Write it.")
	}
	return files
}

// laptop is a scratch home. Its PATH is empty, so that none of the machine's agents is found.
type laptop struct {
	t    *testing.T
	home string
}

func newLaptop(t *testing.T, files harness.Files) laptop { return laptop{t, files.Write(t)} }

func (l laptop) command(args ...string) harness.Command {
	return harness.Command{Args: args, Env: []string{
		"HOME=" + l.home, "PATH=", "BROWSER=", "XDG_CONFIG_HOME=", "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "XDG_DATA_HOME=",
		"CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "COPILOT_HOME=", "GEMINI_CLI_HOME=",
	}}
}

func (l laptop) connect(s server, args ...string) harness.Command {
	c := l.command(append([]string{"connect", s.Base}, args...)...)
	c.Env = append(c.Env, "MCP_TOKEN="+s.token)
	return c
}

func (l laptop) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(l.home, name))
	return string(data)
}

// files returns all in the home. A link stands as its target.
func (l laptop) files() harness.Files {
	found := harness.Files{}
	harness.Must(l.t, fs.WalkDir(os.DirFS(l.home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target, _ := os.Readlink(filepath.Join(l.home, name))
		found[name] = target + l.read(name)
		return nil
	}))
	return found
}

// installed returns the names of the skills in a folder of the home.
func (l laptop) installed(dir string) string {
	paths, err := fs.Glob(os.DirFS(filepath.Join(l.home, dir)), "*/SKILL.md")
	harness.Must(l.t, err)
	return strings.ReplaceAll(strings.Join(paths, " "), "/SKILL.md", "")
}
