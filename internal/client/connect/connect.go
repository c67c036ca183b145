// Package connect puts a server's skills into the agents on this machine, and keeps them current.
package connect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/client/login"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source/upstream"
)

// Step is one thing that was done, such as "added" and a skill's folder.
type Step struct{ Verb, Object string }

// Options are common to all that this package does.
type Options struct {
	Getenv func(string) string
	Report func(Step)
	// DryRun has Connect report the steps and take none.
	DryRun bool
	// LogIn is called by Connect if the server wants a login that there is not.
	LogIn func() error
}

type run struct {
	Options
	state *state
	// unsettled says that a skill waits for the user's edits to go, so the next update must look again.
	unsettled bool
	// removed are the folders and links that have gone, or that a dry run has only reported.
	removed []string
}

func (r *run) remains(path string) bool {
	return exists(path) && (!r.DryRun || !slices.Contains(r.removed, path))
}

// Connect sets up every installed agent for the server, which comes from login.SecureServerURL. names are skills to
// install before any other. An agent that cannot be set up does not stop the rest.
func Connect(ctx context.Context, server string, names []string, opts Options) error {
	r := &run{Options: opts}
	agents, err := r.agents(launch{})
	if err != nil {
		return err
	}
	if len(agents) == 0 {
		return errcode.New(errcode.InvalidSetting, "No agent is installed").
			WithFix("Install Claude Code, Codex, Gemini CLI, OpenCode, Copilot CLI, VS Code or Cursor, and connect again")
	}
	stored, _ := login.Servers() // A damaged login is replaced, or else reported by Token.
	token, err := r.authenticate(ctx, server)
	if err != nil {
		return err
	}
	offered, err := fetchIndex(ctx, &connection{Server: server}, token)
	if err != nil {
		return err
	}
	if err := checkNames(offered.Skills, names); err != nil {
		return err
	}
	// Agents do not pass the variable on.
	if r.tokenIsGiven() {
		if !r.DryRun {
			if err := login.Keep(ctx, server, token); err != nil {
				return err
			}
		}
		r.Report(Step{"kept", "the token in " + login.TokenVariable + " as the login for " + server})
	}
	unlock := func() {}
	if r.DryRun {
		r.state, err = loadState()
	} else {
		r.state, unlock, err = lockState(ctx)
	}
	if err != nil {
		return err
	}
	defer unlock()

	c := r.state.find(server)
	if c == nil {
		c = &connection{Server: server}
		r.state.Connections = append(r.state.Connections, c)
	}
	c.MadeLogin = c.MadeLogin || !slices.Contains(stored, server)
	c.Names = slices.Concat(names, slices.DeleteFunc(c.Names, func(name string) bool { return slices.Contains(names, name) }))
	if err := r.plan(ctx, agents); err != nil {
		return err
	}
	problems := errors.Join(r.install(ctx, c, offered, token), r.registerAll(r.state.servers()))
	r.reportDuplicates(agents, c)
	if r.DryRun {
		return problems
	}
	return errors.Join(problems, r.state.save(), r.fillCache(ctx))
}

func (r *run) tokenIsGiven() bool { return strings.TrimSpace(r.Getenv(login.TokenVariable)) != "" }

// authenticate returns a token that the server takes, which is "" if it wants none.
func (r *run) authenticate(ctx context.Context, server string) (string, error) {
	token, err := login.CheckedToken(ctx, r.Getenv, server)
	if err == nil {
		err = login.Check(ctx, server, token)
	}
	if !login.IsRefused(err) || r.tokenIsGiven() || r.DryRun {
		return token, err
	}
	if err := r.LogIn(); err != nil {
		return "", err
	}
	r.Report(Step{"logged in", server})
	return login.Token(ctx, r.Getenv, server)
}

func (r *run) agents(l launch) ([]agent, error) {
	home, noHome := os.UserHomeDir()
	configDir, err := os.UserConfigDir()
	if err := errors.Join(noHome, err); err != nil {
		return nil, errcode.New(errcode.InvalidSetting, "There is no home folder").Wrap(err).WithFix("Set HOME")
	}
	return installed(knownAgents(home, configDir, r.Getenv, l)), nil
}

// cacheDir is the local server's own, so that disconnect can remove it.
func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, buildinfo.Name, "connected"), err
}

// localServer serves every connected server. It lists no tool for each skill, since agents list those on disk themselves.
func (r *run) localServer() (launch, error) {
	self, noProgram := os.Executable()
	cache, err := cacheDir()
	// The name on the PATH outlasts an upgrade, where the file that it links to may not.
	if onPath, err := exec.LookPath(buildinfo.Name); err == nil && sameFile(onPath, self) {
		self = onPath
	}
	l := launch{command: self}
	for _, server := range r.state.servers() {
		l.args = append(l.args, "--source", server)
	}
	l.args = append(l.args, "--transport", "stdio", "--tools", "catalog", "--cache-dir", cache)
	if dir := r.Getenv("XDG_CONFIG_HOME"); dir != "" {
		l.env = map[string]string{"XDG_CONFIG_HOME": dir}
	}
	return l, errors.Join(noProgram, err)
}

func sameFile(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}

// registerAll may replace an entry for one of the servers.
func (r *run) registerAll(servers []string) error {
	l, err := r.localServer()
	if err != nil {
		return err
	}
	agents, problems := r.agents(l)
	for _, a := range agents {
		problems = errors.Join(problems, r.register(a, servers))
	}
	return problems
}

// fillCache runs the local server's own check, so that it can start offline from the first time on.
func (r *run) fillCache(ctx context.Context) error {
	l, err := r.localServer()
	if err != nil {
		return err
	}
	r.Report(Step{"caching", "every skill, for search and for work offline"})
	cmd := exec.CommandContext(ctx, l.command, append(l.args, "--validate-config")...) //nolint:gosec // This program.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "MCP_") })
	if err := cmd.Run(); err != nil {
		r.Report(Step{"note", "the local server has not filled its cache. To see why: " + strings.Join(cmd.Args, " ")})
	}
	return nil
}

// Disconnect undoes Connect, and needs no network. It reports whether the server was connected.
func Disconnect(ctx context.Context, server string, opts Options) (found bool, _ error) {
	s, unlock, err := lockState(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	r, c, servers := &run{Options: opts, state: s}, s.find(server), s.servers()
	if c == nil {
		return false, nil
	}
	before := slices.Clone(s.Connections)
	s.Connections = slices.DeleteFunc(s.Connections, func(other *connection) bool { return other == c })
	var problems error
	if len(s.Connections) > 0 {
		problems = r.registerAll(servers)
	} else {
		for _, path := range slices.Sorted(maps.Keys(s.Files)) {
			problems = errors.Join(problems, r.unregister(path, servers))
		}
	}
	c.ETag = ""
	cache, noCache := cacheDir()
	if problems = errors.Join(problems, r.uninstall(ctx, c, c.Folders), r.link(), noCache); problems != nil {
		s.Connections = before // So that it can be run again.
		return true, errors.Join(problems, s.save())
	}
	if problems = errors.Join(s.save(), upstream.ClearCache(cache)); len(s.Connections) > 0 {
		problems = errors.Join(problems, r.fillCache(ctx))
	}
	if c.MadeLogin {
		ended, err := login.Logout(ctx, server)
		if problems = errors.Join(problems, err); ended {
			r.Report(Step{"logged out", server})
		}
	}
	return true, problems
}

// Update brings the installed skills of those servers up to date that are among sources. With nothing to do, it makes
// one request to each.
func Update(ctx context.Context, sources []string, opts Options) error {
	isSource := func(server string) bool { return slices.Contains(sources, server) }
	if servers, err := Servers(); !slices.ContainsFunc(servers, isSource) {
		return err
	}
	s, unlock, err := lockState(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	r := &run{Options: opts, state: s}
	for _, c := range s.Connections {
		if isSource(c.Server) {
			err = errors.Join(err, r.update(ctx, c))
		}
	}
	return err
}

func (r *run) update(ctx context.Context, c *connection) error {
	token, err := login.CheckedToken(ctx, r.Getenv, c.Server)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.Folders, func(name string) bool { return !exists(filepath.Join(r.state.Dirs[0], name)) }) {
		c.ETag = ""
	}
	offered, err := fetchIndex(ctx, c, token)
	if errors.Is(err, errNoIndex) {
		// Such an answer may name blocks, which pull acts on.
		return errors.Join(cmp.Or(r.pull(ctx, c, c.Folders, token), err), r.link())
	} else if err != nil || offered.unchanged {
		return err
	}
	return errors.Join(r.install(ctx, c, offered, token), r.state.save())
}
