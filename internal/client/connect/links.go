package connect

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// link gives each of LinkDirs a link to every installed skill, and removes the links that it made to others.
func (r *run) link() (problems error) {
	var names []string
	for _, c := range r.state.Connections {
		names = append(names, c.Folders...)
	}
	for _, dir := range r.state.LinkDirs {
		// Some users link one whole folder to the other.
		if sameFile(dir, r.state.Dirs[0]) {
			continue
		}
		if err := r.linkIn(dir, names); err != nil {
			problems = errors.Join(problems, errcode.New(errcode.CannotWrite, "").With("Path", dir).Wrap(err))
		}
	}
	return problems
}

func (r *run) linkIn(dir string, names []string) (problems error) {
	shared := r.state.Dirs[0]
	entries, _ := os.ReadDir(dir) // It may not exist yet.
	for _, entry := range entries {
		path, source := filepath.Join(dir, entry.Name()), filepath.Join(shared, entry.Name())
		// Other installers make such links too, so only one that leads nowhere goes.
		if target, _ := os.Readlink(path); target == source && !r.remains(source) {
			if r.removed = append(r.removed, path); !r.DryRun {
				problems = errors.Join(problems, os.Remove(path))
			}
		}
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		path, source := filepath.Join(dir, name), filepath.Join(shared, name)
		switch {
		case !exists(source) && !r.DryRun:
		case !r.remains(path):
			if !r.DryRun {
				problems = errors.Join(problems, os.MkdirAll(dir, 0o755), os.Symlink(source, path))
			}
			r.Report(Step{"linked", path})
		case !sameFile(path, source):
			r.Report(Step{"skipped", path + " (it holds another copy; remove it to get the server's)"})
		}
	}
	return problems
}
