// Package githost serves a folder as a repository with "git http-backend" on loopback, for the benchmark and the soak.
package githost

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
)

// Host has one repository, whose branch is main.
type Host struct {
	git, dir, work string
	server         *httptest.Server
	transferred    atomic.Int64
}

// Start makes a repository in dir, with the files of work as its first commit. The caller closes the host.
func Start(ctx context.Context, dir, work string) (*Host, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	h := &Host{git: git, dir: dir, work: work}
	if err := h.Git(ctx, "init", "--initial-branch=main"); err != nil {
		return nil, err
	}
	if err := h.Commit(ctx, "."); err != nil {
		return nil, err
	}
	// A real host keeps its objects packed.
	if err := h.Git(ctx, "repack", "-a", "-d", "--window=0"); err != nil {
		return nil, err
	}
	h.server = httptest.NewUnstartedServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(ownConfig(), "GIT_PROJECT_ROOT="+filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1"),
	})
	h.server.Listener = countingListener{h.server.Listener, &h.transferred}
	h.server.Start()
	return h, nil
}

func ownConfig() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
}

// Close stops serving.
func (h *Host) Close() { h.server.Close() }

// Source returns the repository's address, as --source takes it.
func (h *Host) Source() string { return "git+" + h.server.URL + "/" + filepath.Base(h.dir) }

// Transferred returns the bytes that its connections have carried, in both directions.
func (h *Host) Transferred() int64 { return h.transferred.Load() }

// Commit publishes what has changed under a path of the work tree.
func (h *Host) Commit(ctx context.Context, path string) error {
	if err := h.Git(ctx, "add", "--all", "--force", "--", path); err != nil {
		return err
	}
	return h.Git(ctx, "commit", "--message=Publish")
}

// Git runs a command in the repository.
func (h *Host) Git(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, h.git, append([]string{
		"--git-dir", h.dir, "--work-tree", ".", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0",
	}, args...)...)
	cmd.Dir, cmd.Env = h.work, ownConfig()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return nil
}

type countingListener struct {
	net.Listener
	count *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.count}, err
}

type countingConn struct {
	net.Conn
	count *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.count.Add(int64(n))
	return n, err
}

func (c countingConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.count.Add(int64(n))
	return n, err
}
