package login

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// laptop is a user's home, with a browser that only notes what it is asked to open.
type laptop struct {
	t    *testing.T
	home string
}

func newLaptop(t *testing.T) laptop {
	return laptop{t, harness.Files{"my browser": "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n"}.Write(t)}
}

func (l laptop) command(args ...string) harness.Command {
	return harness.Command{Args: args, Env: []string{"HOME=" + l.home, "XDG_CONFIG_HOME=", "XDG_CACHE_HOME=", "BROWSER=" + filepath.Join(l.home, "my browser")}}
}

func (l laptop) pull(url string) harness.Command {
	return l.command("pull", url, "--to", l.t.TempDir())
}

func (l laptop) logIn(url, decision string) *harness.Process {
	l.t.Helper()
	process := l.command("login", url+"/mcp").Start(l.t)
	process.Stdin.Close()
	address, b := process.WaitForLog(l.t, "/oauth/authorize?"), newBrowser(l.t)
	harness.Eventually(l.t, "the browser to be opened", func() bool { return l.read("opened") == address+"\n" })
	callback := b.decide(b.open(address), decision).Header.Get("Location")
	harness.Equal(l.t, "another login's answer", b.open(strings.Replace(callback, "state=", "state=x", 1)).StatusCode, http.StatusBadRequest)
	harness.Contains(l.t, b.open(callback).text, "back to the terminal")
	return process
}

func (l laptop) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(l.home, name))
	return string(data)
}

// stored returns the files of logins, by their path in the home.
func (l laptop) stored() (names []string) {
	harness.Must(l.t, fs.WalkDir(os.DirFS(l.home), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.Contains(name, "/logins/") && strings.HasSuffix(name, ".json") {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestLoginCommandServesPullUntilLogout(t *testing.T) {
	t.Parallel()
	f, l := startFleet(t, oauthtest.OIDC(t)), newLaptop(t)
	denied := l.logIn(f.url, "deny")
	harness.Equal(t, "a denied login succeeds", denied.Wait(t) == 0, false)
	harness.Contains(t, denied.Stderr(), "access_denied")
	harness.Equal(t, "logins after a denial", len(l.stored()), 0)

	harness.Equal(t, "the exit code", l.logIn(f.url, "allow").Wait(t), 0)
	info, err := os.Stat(filepath.Join(l.home, l.stored()[0]))
	harness.Must(t, err)
	harness.Equal(t, "the mode", info.Mode().Perm(), 0o600)
	harness.Contains(t, l.pull(f.url).Output(t), "style")
	harness.Contains(t, l.pull("http://"+f.listen[1]).Run(t).Stderr, "401")
	withVariable := l.pull(f.url)
	withVariable.Env = append(withVariable.Env, "MCP_TOKEN=wrong")
	harness.Contains(t, withVariable.Run(t).Stderr, "401")

	access := regexp.MustCompile(`msa_[^"]+`).FindString(l.read(l.stored()[0]))
	harness.Equal(t, "before logout", f.sees(0, access), sharedOnly)
	harness.Contains(t, l.command("logout").Output(t), "Logged out of "+f.url)
	harness.Equal(t, "after logout", f.sees(0, access), "401")
	harness.Equal(t, "logins left", len(l.stored()), 0)
	harness.Contains(t, l.command("logout", f.url).Output(t), "not logged in")
}

func TestLoginIsRenewedOnceForManyProcessesAndOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	f, l := startFleet(t, provider), newLaptop(t)
	process := l.command("login", f.url, "--device").Start(t)
	shown, b := regexp.MustCompile(`open (\S+) and enter the code (\S+)`).FindStringSubmatch(process.WaitForLog(t, "enter the code")), newBrowser(t)
	b.decide(b.open(shown[1]+"?user_code="+shown[2]), "allow")
	harness.Equal(t, "the exit code", process.Wait(t), 0)
	file := l.stored()[0]
	expire := func() {
		aged := regexp.MustCompile(`"(expires|renewAt)": "\d{4}`).ReplaceAllString(l.read(file), `"$1": "2000`)
		harness.Files{file: aged}.WriteTo(t, l.home)
	}

	expire()
	provider.SetDown(true)
	harness.Contains(t, l.pull(f.url).Run(t).Stderr, "did not answer")
	provider.SetDown(false)
	var pulls []*harness.Process
	for range 6 {
		pulls = append(pulls, l.pull(f.url).Start(t))
	}
	for _, pull := range pulls {
		harness.Equal(t, "the exit code of a pull", pull.Wait(t), 0)
	}
	harness.Lacks(t, l.read(file), `"2000-`)

	f.post(0, "/oauth/revoke", "token", regexp.MustCompile(`msr_[^"]+`).FindString(l.read(file)))
	expire()
	harness.Contains(t, l.pull(f.url).Run(t).Stderr, "ERR_OAUTH_110", "login "+f.url)
}

func TestLoginTakesAStaticTokenFromStdin(t *testing.T) {
	t.Parallel()
	tokens, l := filepath.Join(t.TempDir(), "tokens.yaml"), newLaptop(t)
	token := strings.TrimSpace(harness.Command{Args: []string{"token", "create", "--subject", "ann", "--tokens-file", tokens}}.Output(t))
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, "style"), "--tokens-file", tokens)
	login := l.command("login", server.Base)
	harness.Contains(t, login.Run(t).Stderr, "no login in a browser")
	login.Input = "wrong\n"
	harness.Contains(t, login.Run(t).Stderr, "does not take this token")
	harness.Equal(t, "logins after a wrong token", len(l.stored()), 0)
	login.Input = "\ufeff" + token + "\r\n"
	harness.Lacks(t, login.Output(t), token)
	harness.Contains(t, l.pull(server.Base).Output(t), "style")
}

func TestConnectLogsInAndDisconnectLogsOut(t *testing.T) {
	t.Parallel()
	f, l := startFleet(t, oauthtest.OIDC(t)), newLaptop(t)
	harness.Files{".cursor/mcp.json": "{}"}.WriteTo(t, l.home)
	connect := l.command("connect", f.url)
	connect.Env = append(connect.Env, "PATH=", "CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "COPILOT_HOME=", "GEMINI_CLI_HOME=")
	process, b := connect.Start(t), newBrowser(t)
	b.open(b.decide(b.open(process.WaitForLog(t, "/oauth/authorize?")), "allow").Header.Get("Location"))
	harness.Equal(t, "the exit code", process.Wait(t), 0)
	harness.Lacks(t, process.Stdout(), "note")
	harness.Contains(t, l.read(".agents/skills/style/SKILL.md"), "Instructions for shared/style.")
	harness.Equal(t, "a skill of another team", l.read(".agents/skills/refund/SKILL.md"), "")
	harness.Contains(t, l.command("disconnect").Output(t), "logged out")
	harness.Equal(t, "logins left", len(l.stored()), 0)
}

func TestANewGroupInThePolicyLogsNoLaptopOut(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Entra(t)
	provider.SetUser(claims{"groups": []string{"finance", "legal"}})
	f, l := startFleet(t, provider), newLaptop(t)
	harness.Equal(t, "the exit code", l.logIn(f.url, "allow").Wait(t), 0)
	grant := func(group, skills string) {
		access := regexp.MustCompile(`msa_[^"]+`).FindString(l.read(l.stored()[0]))
		harness.Must(t, os.WriteFile(f.policy+".new", []byte("version: 1\nrules: [{skills: ['"+skills+"'], groups: ["+group+"]}]\n"), 0o600))
		harness.Must(t, os.Rename(f.policy+".new", f.policy))
		harness.Eventually(t, "both replicas to want a refresh", func() bool { return f.sees(0, access)+f.sees(1, access) == "401401" })
	}
	grant("finance", "payments/**")
	harness.Contains(t, l.pull(f.url).Output(t), "refund")

	grant("legal", "shared/**")
	local, _ := harness.Client{}.Stdio(t, l.command("--source", f.url))
	harness.Eventually(t, "the local server to follow", func() bool { return !harness.CallTool(t, local, "load_skill", object{"skill": "style"}).IsError })
}

func TestAGroupThatIsBlockedAcrossARestartLosesItsAccess(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Entra(t)
	provider.SetUser(claims{"groups": []string{"interns"}})
	c := startFleet(t, provider).newClient()
	tokens := c.logIn()
	c.restartAll()
	harness.Equal(t, "with the same policy", c.sees(0, tokens.Access), sharedOnly)

	for _, replica := range c.replicas {
		replica.Stop(t)
	}
	harness.Must(t, os.WriteFile(c.policy, []byte(teamPolicy+"blocked: [{groups: [interns]}]\n"), 0o600))
	c.start(0, 1)
	harness.Equal(t, "with the block", c.sees(0, tokens.Access), "401")
	harness.Lacks(t, c.sees(1, c.refresh(0, tokens.Refresh).Access), sharedOnly, "401")
}

func TestATokenFromAReplicaWithAnOlderPolicyDoesNotEscapeABlock(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Entra(t)
	f := startFleet(t, provider)
	f.replicas[1].Stop(t)
	f.args[slices.Index(f.args, f.policy)] = harness.File(t, "newer.yaml", teamPolicy+"blocked: [{groups: [interns], skills: ['shared/**']}]\n")
	f.start(1)
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint("team-", i))
	}
	for _, user := range []struct {
		groups []string
		want   string
	}{{[]string{"sales"}, sharedOnly}, {[]string{"sales", "interns"}, "401"}, {append(many, "interns"), "401"}} {
		provider.SetUser(claims{"groups": user.groups})
		tokens := f.newClient().logIn()
		harness.Equal(t, "on the replica that issued it", f.sees(0, tokens.Access), sharedOnly)
		harness.Equal(t, "on the replica with the block", f.sees(1, tokens.Access), user.want)
	}
}
