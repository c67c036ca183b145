// Package harness runs the real binary for tests, and talks to it as clients and operators do.
// Every process that it starts is stopped when the test ends, and every wait fails the test after Timeout.
package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/org/mcp-skills-server/internal/buildinfo"
)

var (
	findRoot    = sync.OnceValues(moduleRoot)
	buildStatic = sync.OnceValues(func() (string, error) { return build(false) })
	buildRace   = sync.OnceValues(func() (string, error) { return build(true) })
)

// Root returns the repository's folder.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	Must(t, err)
	return root
}

// Binary returns the path of the server. Under go test -race the server has the race detector too, and a race in it
// fails the test.
func Binary(t testing.TB) string {
	t.Helper()
	if !Race {
		return StaticBinary(t)
	}
	path, err := buildRace()
	Must(t, err)
	return watchForRaces(t, path)
}

// StaticBinary returns the server as it is released: one file, with no race detector. It is built from the checkout,
// unless E2E_BINARY names another, such as one built with -cover.
func StaticBinary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("E2E_BINARY"); path != "" {
		return path
	}
	path, err := buildStatic()
	Must(t, err)
	return path
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("no go.mod above the working directory"), err)
}

// build keeps one binary for all test packages. Whichever comes first links it, and for the others go build
// finds it up to date.
func build(race bool) (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	// The race detector needs cgo.
	dir, cgo := filepath.Join(root, ".run", "e2e"), "0"
	if race {
		dir, cgo = filepath.Join(dir, "race"), "1"
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), dependOnSources(root)); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(dir, buildinfo.Name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-race="+strconv.FormatBool(race), "-o", path, "./cmd/"+buildinfo.Name)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED="+cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the server: %w\n%s", err, output)
	}
	return path, nil
}

// dependOnSources opens the source folders. go test notes what a test opens, and would otherwise reuse a cached
// pass after the server had changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
