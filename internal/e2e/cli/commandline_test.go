// Package cli_test checks what a user of the command line sees: help, errors, logs and exit codes.
package cli_test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func wantExit(t *testing.T, result harness.Result, exit int) {
	t.Helper()
	if result.Exit != exit {
		t.Errorf("exit code %d, want %d\n%s", result.Exit, exit, result.Stdout)
	}
}

func TestVersion(t *testing.T) {
	for _, flag := range []string{"--version", "-v"} {
		result := harness.Command{Args: []string{flag}, Env: []string{"MCP_LOG_LEVEL=nonsense"}}.Run(t)
		if want := (harness.Result{Stdout: "MCP Skills Server v0.1.0\n"}); result != want {
			t.Errorf("%s gave %+v", flag, result)
		}
	}
}

func TestHelp(t *testing.T) {
	result := harness.Run(t, "--help")
	wantExit(t, result, 0)
	harness.InOrder(t, result.Stdout, `MCP Skills Server v0.1.0
Enterprise-grade MCP server for dev-swarms skills

USAGE:
    mcp-skills-server [FLAGS] [OPTIONS]
`, "\nCOMMANDS:\n", "\n    help settings ", `
FLAGS:
    -h, --help               Show this help message
    -v, --version            Show version information
        --validate-config    Validate configuration and exit
`, `
OPTIONS:
    -s, --skills-dir <PATH>           Skills directory path
                                      [default: ./dev-swarms/skills]
                                      [env: MCP_SKILLS_DIR]

    -p, --project-root <PATH>         Project root for path resolution
                                      [default: current directory]
                                      [env: MCP_PROJECT_ROOT]

    -l, --log-level <LEVEL>           Logging level
                                      [default: INFO]
                                      [possible values: DEBUG, INFO, WARNING, ERROR]
                                      [env: MCP_LOG_LEVEL]

        --oauth-client-id <ID>        OAuth 2.1 client ID
                                      [env: MCP_OAUTH_CLIENT_ID]

        --oauth-provider-url <URL>    OAuth provider URL
                                      [env: MCP_OAUTH_PROVIDER_URL]
`, "\nEXAMPLES:\n    # Start server with defaults\n    mcp-skills-server\n",
		"\nFor more information, visit: https://github.com/org/mcp-skills-server\n")
	const twoScreens = 64
	if lines := strings.Count(result.Stdout, "\n"); lines > twoScreens {
		t.Errorf("the help has %d lines", lines)
	}
	for _, other := range []string{"-h", "help"} {
		if got := harness.Run(t, other); got != result {
			t.Errorf("%s differs from --help: %+v", other, got)
		}
	}
}

func TestHelpTopicListsEverySettingInItsGroup(t *testing.T) {
	result := harness.Run(t, "help", "settings")
	wantExit(t, result, 0)
	for _, setting := range config.Settings() {
		_, group, _ := strings.Cut(result.Stdout, "\n"+strings.ToUpper(setting.Section)+":\n")
		group, _, _ = strings.Cut(group, "\n\n")
		harness.Contains(t, group, setting.Env)
		if setting.HasFlag() {
			harness.Contains(t, group, "--"+setting.Name)
		}
	}
}

func TestMissingDefaultFolderOffersTheUsersOwn(t *testing.T) {
	home := harness.Files{".claude/skills/mine/SKILL.md": harness.Skill("mine", "A skill.", "Body.")}.Write(t)
	project := harness.Files{".agents/skills/ours/SKILL.md": harness.Skill("ours", "A skill.", "Body.")}.Write(t)
	harness.Must(t, os.Mkdir(filepath.Join(project, "skills"), 0o755))
	run := func(args ...string) harness.Result {
		return harness.Command{Args: args, Dir: project, Env: []string{"HOME=" + home, "USERPROFILE=" + home}}.Run(t)
	}
	for _, args := range [][]string{nil, {"list"}, {"search", "anything"}} {
		result := run(args...)
		wantExit(t, result, 1)
		harness.InOrder(t, result.Stderr, "ERR_CONFIG_001", "--skills-dir ./.agents/skills\n", "--skills-dir ~/.claude/skills\n", "--demo")
		harness.Lacks(t, result.Stderr, "--skills-dir ./skills")
	}
	harness.Contains(t, run("list", "--skills-dir", "~/.claude/skills").Stdout, "mine")
	harness.Lacks(t, run("--skills-dir", "mistyped").Stderr, ".claude")
}

func TestList(t *testing.T) {
	dir := harness.Files{
		"a-broken/SKILL.md": "",
		"fine/SKILL.md":     harness.Skill("fine", "Formats a report. Use when asked for one.", "Body."),
		"noisy/SKILL.md":    "---\nname: noisy\ndescription: \"One\\e[2J\\ntwo\"\n---\nBody.\n",
		"repaired/SKILL.md": "---\nname: repaired\ndescription: Use when: asked\n---\nBody.\n",
	}.Write(t)
	text := harness.Run(t, "list", "-s", dir)
	harness.Equal(t, "with the folder as the argument", harness.Run(t, "list", dir), text)
	wantExit(t, text, 0)
	harness.InOrder(t, text.Stdout, "\na-broken  skipped", "\nfine      served   0", "Formats a report.", "\nnoisy ", "two\nrepaired  served   1")
	harness.Lacks(t, text.Stdout, "\x1b")
	harness.Contains(t, text.Stderr, "3 served, 1 skipped")

	var listed struct {
		Skills []struct{ ID, State, Reason, Path string }
	}
	harness.Must(t, json.Unmarshal([]byte(harness.Run(t, "list", "-s", dir, "--strict", "--format", "json").Stdout), &listed))
	if last := listed.Skills[3]; last.ID != "repaired" || last.State != "skipped" || last.Reason == "" || last.Path != "repaired/SKILL.md" {
		t.Errorf("under --strict, the last skill is %+v", last)
	}
	harness.Contains(t, harness.Run(t, "list", "-s", t.TempDir(), "--format", "json").Stdout, `"skills": []`)
	wantExit(t, harness.Run(t, "list", "--demo", "--format", "xml"), 1)
}

func TestEachCommandHasHelp(t *testing.T) {
	overview := harness.Run(t, "--help").Stdout
	_, commands, _ := strings.Cut(overview, "COMMANDS:")
	commands, _, _ = strings.Cut(commands, "\n    help settings")
	names := []string{"token create", "token list", "token revoke", "token explain"}
	for _, match := range regexp.MustCompile(`\n    ([a-z]+(?:, [a-z]+)+)`).FindAllStringSubmatch(commands, -1) {
		names = append(names, strings.Split(match[1], ", ")...)
	}
	harness.Equal(t, "commands", len(names), 16)
	for _, name := range names {
		words := strings.Fields(name)
		for _, args := range [][]string{append(words, "--help"), append([]string{"help"}, words...)} {
			result := harness.Run(t, args...)
			wantExit(t, result, 0)
			harness.Contains(t, result.Stdout, "USAGE:\n    mcp-skills-server "+name+" [FLAGS]")
		}
	}
}

func TestHelpOnAFirstWordOrAnUnknownTopic(t *testing.T) {
	for _, args := range [][]string{{"token", "--help"}, {"token", "-h"}, {"help", "token"}} {
		result := harness.Run(t, args...)
		wantExit(t, result, 0)
		harness.InOrder(t, result.Stdout, "mcp-skills-server token <COMMAND>", "create", "list", "revoke", "explain")
	}
	for topic, advice := range map[string]string{"setting": `"help settings"`, "conect": `"help connect"`, "everything": "--help"} {
		result := harness.Run(t, "help", topic)
		wantExit(t, result, 1)
		harness.Contains(t, result.Stderr, topic, advice)
	}
}

func TestTheMainHelpAgreesWithTheSettings(t *testing.T) {
	overview := harness.Run(t, "--help").Stdout
	for _, setting := range config.Settings() {
		if slices.Contains([]string{"demo", "config", "source", "transport", "listen"}, setting.Name) {
			harness.Contains(t, harness.LineWith(t, overview, "--"+setting.Name+" "), append(setting.Values, setting.Arg, setting.Default)...)
		}
	}
}

func TestAnErrorLeadsToTheManualWithNoNetwork(t *testing.T) {
	failed := harness.Run(t, "--skills-dir", filepath.Join(t.TempDir(), "absent"))
	_, command, _ := strings.Cut(harness.LineWith(t, failed.Stderr, "with no browser"), "mcp-skills-server ")
	page := harness.Run(t, strings.Fields(command)...)
	wantExit(t, page, 0)
	harness.Contains(t, page.Stdout, "# Loading\n")
	harness.Contains(t, harness.Run(t, "help", "manual").Stdout, "\n    runbooks ", "Writing a skill")
	harness.InOrder(t, harness.Run(t, "help", "err_mcp_319").Stdout, "ERR_MCP_319: Skill blocked", "To fix this issue:", "help manual releases")
	for _, unknown := range [][]string{{"help", "manual", "../README"}, {"help", "ERR_MCP_999"}} {
		result := harness.Run(t, unknown...)
		wantExit(t, result, 1)
		harness.Contains(t, result.Stderr, unknown[len(unknown)-1], "help manual")
	}
}

func TestSharedFlagsMayPrecedeACommand(t *testing.T) {
	result := harness.Run(t, "--skills-dir", harness.Skills(t, "refund", "deploy"), "search", "refund")
	wantExit(t, result, 0)
	harness.Contains(t, result.Stdout, "refund")
}

func TestStartUpErrors(t *testing.T) {
	skills := harness.Skills(t, "one")
	occupied, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer occupied.Close()

	for name, c := range map[string]struct {
		args, env []string
		exit      int
		want      []string
	}{
		"default directory missing": {env: []string{"HOME=" + t.TempDir()}, exit: 1, want: []string{
			"[ERROR] ERR_CONFIG_001: Skills directory not found\n\nThe configured skills directory does not exist:\n  Path: ./dev-swarms/skills\n",
			"\nTo fix this issue:\n1. Check that the path is correct\n2. Ensure the directory exists: mkdir -p ./dev-swarms/skills\n",
			"\nFor setup help: https://",
		}},
		"directory is a file": {args: []string{"-s", filepath.Join(skills, "one", "SKILL.md")}, exit: 1, want: []string{"ERR_CONFIG_001"}},
		"project root":        {args: []string{"-s", skills, "-p", "nowhere"}, exit: 1, want: []string{"ERR_CONFIG_007", "Path: nowhere"}},
		"variable":            {args: []string{"-s", skills}, env: []string{"MCP_LOG_LEVEL=LOUD"}, exit: 1, want: []string{"MCP_LOG_LEVEL", "DEBUG, INFO"}},
		"mistyped flag":       {args: []string{"--skill-dir", skills}, exit: 1, want: []string{"did you mean --skills-dir?"}},
		"one dash":            {args: []string{"-skills-dir", skills}, exit: 1, want: []string{"did you mean --skills-dir?"}},
		"two directories":     {args: []string{"-s", skills, "-s", t.TempDir()}, exit: 1, want: []string{"more than once", "--source"}},
		"unsplit flag":        {args: []string{"--skills-dir " + skills}, exit: 1, want: []string{"came as one argument", `["--skills-dir", "VALUE"]`}},
		"unsplit short flag":  {args: []string{"-s " + skills}, exit: 1, want: []string{`["-s", "VALUE"]`}},
		"pasted dash":         {args: []string{"—demo"}, exit: 1, want: []string{"two hyphens"}},
		"flag as a command":   {args: []string{"version"}, exit: 1, want: []string{"Did you mean --version?"}},
		"no value":            {args: []string{"--skills-dir", "--demo"}, exit: 1, want: []string{"--skills-dir needs a value"}},
		"mistyped command":    {args: []string{"lnit"}, exit: 1, want: []string{`unknown command "lnit"`, `Did you mean "lint"?`}},
		"switch value":        {args: []string{"--demo", "true"}, exit: 1, want: []string{"--strict=true"}},
		"half a command":      {args: []string{"token"}, exit: 1, want: []string{"token create", "token explain"}},
		"missing argument":    {args: []string{"new"}, exit: 1, want: []string{"usage: mcp-skills-server new NAME"}},
		"config file missing": {args: []string{"--demo", "-c", "nowhere.yaml"}, exit: 1, want: []string{"ERR_CONFIG_004", "File: nowhere.yaml"}},
		"client ID missing": {
			args: []string{"-s", skills, "--transport", "http", "--oauth-provider-url", startProvider(t)},
			exit: 1, want: []string{"[ERROR] ERR_OAUTH_100: OAuth Client ID not configured", "export MCP_OAUTH_CLIENT_ID="},
		},
		"provider URL malformed": {
			args: []string{"-s", skills, "--transport", "http", "--oauth-provider-url", "htp://invalid-url", "--oauth-client-id", "id"},
			env:  []string{"MCP_OAUTH_CLIENT_SECRET=secret"},
			exit: 2, want: []string{"[ERROR] ERR_OAUTH_101: OAuth provider URL invalid", "URL: htp://invalid-url"},
		},
		"beyond loopback": {
			args: []string{"-s", skills, "--transport", "http", "--listen", "0.0.0.0:0"},
			exit: 1, want: []string{"ERR_CONFIG_005", "--allow-anonymous"},
		},
		"port taken": {
			args: []string{"-s", skills, "--transport", "http", "--listen", occupied.Addr().String()},
			exit: 2, want: []string{"ERR_CONFIG_006", occupied.Addr().String()},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := harness.Command{Args: c.args, Env: c.env}.Run(t)
			wantExit(t, result, c.exit)
			harness.InOrder(t, result.Stderr, c.want...)
			harness.Lacks(t, result.Stderr, "sudo", `"status":"ready"`)
			if result.Stdout != "" {
				t.Errorf("stdout holds %q", result.Stdout)
			}
		})
	}
}

func TestEveryMistakeIsReportedInOneRun(t *testing.T) {
	file := harness.File(t, "config.yaml", "logLevl: DEBUG\ntransprt: http\n")
	result := harness.Command{
		Args: []string{"-c", file, "--bogus", "--tools", "all", "-s", "no-skills", "-p", "no-project", "--oauth-client-secret", "hush-hush", "--cluster-key hush-hush"},
		Env:  []string{"MCP_REQUEST_TIMEOUT=soon"},
	}.Run(t)
	wantExit(t, result, 1)
	harness.Contains(t, result.Stderr, `line 1: unknown key "logLevl"; did you mean "logLevel"?`, `line 2: unknown key "transprt"`,
		"unknown flag --bogus", `"all" is not one of`, "MCP_REQUEST_TIMEOUT", "ERR_CONFIG_001", "ERR_CONFIG_007", "set MCP_OAUTH_CLIENT_SECRET")
	harness.Lacks(t, result.Stderr, "hush-hush")
}

func TestStartUpErrorsFollowTheLogFormat(t *testing.T) {
	result := harness.Run(t, "--log-format", "json")
	wantExit(t, result, 1)
	var last struct{ Level, Code string }
	for line := range strings.Lines(result.Stderr) {
		harness.Must(t, json.Unmarshal([]byte(line), &last))
	}
	if last.Level != "ERROR" || last.Code != "ERR_CONFIG_001" {
		t.Errorf("the last line is %+v", last)
	}
}

func TestWhereTheSkillsDirectoryComesFrom(t *testing.T) {
	dir := harness.Files{
		"dev-swarms/skills/by-default/SKILL.md": harness.Skill("by-default", "A skill.", "Body."),
		"config.yaml":                           "\ufeff# saved on Windows\r\nskillsDir: '" + harness.Skills(t, "by-file") + "'\r\n",
	}.Write(t)
	// Kubernetes sets these for Services named "mcp" and "mcp-skills".
	injected := []string{"MCP_PORT=tcp://10.0.0.1:80", "MCP_SKILLS_SERVICE_HOST=10.0.0.1", "MCP_SKILLS_PORT_80_TCP=tcp://10.0.0.1:80"}
	variable := append([]string{"MCP_SKILLS_DIR=" + harness.Skills(t, "by-variable")}, injected...)
	for want, command := range map[string]harness.Command{
		"by-default":  {Env: injected},
		"by-file":     {Env: []string{"MCP_CONFIG=config.yaml"}},
		"by-variable": {Env: variable, Args: []string{"-c", "config.yaml"}},
		"by-flag":     {Env: variable, Args: []string{"-c", "config.yaml", "-s", harness.Skills(t, "by-flag")}},
	} {
		command.Dir, command.Input = dir, listTools+"\n"
		harness.Contains(t, command.Output(t), `"name":"`+want+`"`)
	}
}
