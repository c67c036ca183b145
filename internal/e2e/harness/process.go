package harness

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/launch"
)

// Command describes a program to run.
type Command struct {
	// Path is the program; "" is the server.
	Path string
	Args []string
	// Env holds NAME=value pairs, added to the test's environment less its MCP_* and OTEL_* variables.
	Env []string
	// Dir is the working directory; "" is a new empty one.
	Dir string
	// Input is the whole of stdin, for Run.
	Input string
}

// Result is what a finished program left.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs the server with args until it exits.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Cmd returns the command unstarted, for a test that needs its own pipes.
func (c Command) Cmd(t testing.TB) *exec.Cmd {
	t.Helper()
	if c.Path == "" {
		c.Path = Binary(t)
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir = cmp.Or(c.Dir, t.TempDir())
	cmd.Env = append(launch.Environ(), c.Env...)
	// A grandchild that keeps the pipes open must not keep the test waiting.
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run feeds the program its Input and waits for it to exit.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	process := c.Start(t)
	go func() {
		_, _ = io.WriteString(process.Stdin, c.Input) // The program need not read it all.
		process.Stdin.Close()
	}()
	exit := process.Wait(t)
	return Result{Stdout: process.Stdout(), Stderr: process.Stderr(), Exit: exit}
}

// Output runs a program that must succeed, and returns its stdout.
func (c Command) Output(t testing.TB) string {
	t.Helper()
	result := c.Run(t)
	if result.Exit != 0 {
		t.Fatalf("%s %q exited with %d\n%s", c.Path, c.Args, result.Exit, result.Stdout)
	}
	return result.Stdout
}

// Process is a running program.
type Process struct {
	Stdin io.WriteCloser

	child          *launch.Process
	stdout, stderr capture
}

// Start starts the program without waiting for anything. If the test fails, the end of its stderr is logged.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	p, cmd := &Process{}, c.Cmd(t)
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	var err error
	p.Stdin, err = cmd.StdinPipe()
	Must(t, err)
	p.child, err = launch.Start(cmd)
	Must(t, err)
	t.Cleanup(func() {
		p.Kill()
		const shown = 8000
		if stderr := p.Stderr(); t.Failed() {
			t.Logf("stderr of %q:\n%s", cmd.Args, stderr[max(0, len(stderr)-shown):])
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.child.PID() }

// Stdout returns all that the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns all that the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended, and all its output has been captured.
func (p *Process) Exited() bool { return p.child.Exited() }

// Signal sends a signal to the process.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	Must(t, p.child.Signal(signal))
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() { p.child.Kill() }

// Wait returns the exit code, or -1 if a signal killed the process.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	exit, err := p.child.Wait(Timeout)
	Must(t, err)
	return exit
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop(t testing.TB) int {
	t.Helper()
	p.Signal(t, syscall.SIGTERM)
	return p.Wait(t)
}

// WaitForLog returns the first line of stderr that holds text. It is for outside programs and for what a command tells
// its user. For the server, wait on a metric, a probe, a reply, WaitForField or WaitForCode.
func (p *Process) WaitForLog(t testing.TB, text string) string {
	t.Helper()
	return p.waitForLine(t, &p.stderr, text, containing(text))
}

// WaitForOutput returns the first line of stdout that holds text.
func (p *Process) WaitForOutput(t testing.TB, text string) string {
	t.Helper()
	return p.waitForLine(t, &p.stdout, text, containing(text))
}

func (p *Process) waitForLine(t testing.TB, stream *capture, what string, matches func(line string) bool) (found string) {
	t.Helper()
	p.await(t, "a line with "+what, func() bool {
		for line := range strings.Lines(stream.String()) {
			if whole, ok := strings.CutSuffix(line, "\n"); ok && matches(whole) {
				found = whole
				return true
			}
		}
		return false
	})
	return found
}

// await is Eventually for something that cannot happen once the process has gone.
func (p *Process) await(t testing.TB, what string, done func() bool) {
	t.Helper()
	Eventually(t, what, func() bool {
		t.Helper()
		exited := p.Exited()
		if done() {
			return true
		}
		if exited {
			t.Fatalf("the process exited with %d before %s", p.child.State().ExitCode(), what)
		}
		return false
	})
}

// WaitReady returns the members of the server's ready line.
func (p *Process) WaitReady(t testing.TB) map[string]string {
	t.Helper()
	var ready map[string]string
	Must(t, json.Unmarshal([]byte(p.WaitForLog(t, launch.ReadyPrefix)), &ready))
	return ready
}
