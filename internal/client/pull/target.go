package pull

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/client/lockfile"
)

// Work in progress stays inside the target, where a rename cannot cross file systems.
const (
	workDir    = ".mcp-skills-pull"
	lockFile   = workDir + "/lock"
	ignoreFile = workDir + "/.gitignore"
	// stagingDir holds each skill's download and its unpacked files.
	stagingDir = workDir + "/new"
	// asideDir holds an old skill for the moment between two renames, where one cannot do.
	asideDir = workDir + "/old"
)

// target is the folder that skills are pulled to, locked against other pulls.
type target struct {
	*os.Root
	fileLock *lockfile.Lock
	// vacated has close remove the work folder, unless it holds saved files or the state of another server.
	vacated bool
	// exchange swaps two folders in one step, or fails and changes nothing.
	exchange func(root *os.Root, a, b string) error
}

// openTarget calls waiting, and waits until ctx ends, if another pull has the folder.
func openTarget(ctx context.Context, dir string, waiting func()) (*target, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	t := &target{Root: root, exchange: exchange}
	if err := t.lock(ctx, waiting); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	if err := errors.Join(t.tidy(), t.MkdirAll(stagingDir, 0o755)); err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

// viewTarget opens the folder for reading alone. It returns nil if there is none.
func viewTarget(dir string) (*target, error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &target{Root: root}, nil
}

func (t *target) lock(ctx context.Context, waiting func()) (err error) {
	// The lock is opened by its path, which a link in a checked-out folder could lead elsewhere.
	for _, name := range []string{workDir, lockFile, asideDir, savedDir, ignoreFile} {
		if info, err := t.Lstat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link; remove it", name)
		}
	}
	// Whoever may write the folder must be able to open its lock, so the umask decides.
	if t.fileLock, err = lockfile.Acquire(ctx, filepath.Join(t.Name(), lockFile), 0o777, waiting); err != nil {
		return err
	}
	if err = t.WriteFile(ignoreFile, []byte("*\n"), 0o644); err != nil {
		t.fileLock.Release()
	}
	return err
}

func (t *target) close() error {
	if t.fileLock == nil {
		return t.Close()
	}
	err := t.tidy()
	if left, _ := fs.ReadDir(t.FS(), workDir); t.vacated && !slices.ContainsFunc(left, isWorthKeeping) {
		err = errors.Join(err, t.Remove(ignoreFile))
		t.fileLock.Remove()
		_ = t.Remove(workDir) // The next pull may be in it already.
	}
	t.fileLock.Release()
	return errors.Join(err, t.Close())
}

func isWorthKeeping(entry fs.DirEntry) bool {
	return entry.Name() != path.Base(lockFile) && entry.Name() != path.Base(ignoreFile)
}

// tidy clears the work folder. A skill that a crash left between two renames goes back to its place.
func (t *target) tidy() error {
	aside, err := fs.ReadDir(t.FS(), asideDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range aside {
		if _, err := t.Lstat(entry.Name()); errors.Is(err, fs.ErrNotExist) {
			if err := t.Rename(path.Join(asideDir, entry.Name()), entry.Name()); err != nil {
				return err
			}
		}
	}
	return errors.Join(t.RemoveAll(asideDir), t.RemoveAll(stagingDir))
}

// replaceFile writes a file in one step.
func (t *target) replaceFile(name string, data []byte) error {
	staged := path.Join(stagingDir, strings.ReplaceAll(name, "/", "_")+".new")
	if err := t.WriteFile(staged, data, 0o644); err != nil {
		return err
	}
	return t.Rename(staged, name)
}

// replace puts the staged folder at name. What was there moves into the work folder.
func (t *target) replace(staged, name string) error {
	if _, err := t.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return t.Rename(staged, name)
	}
	if t.exchange(t.Root, staged, name) == nil {
		return nil
	}
	aside := path.Join(asideDir, name)
	if err := t.MkdirAll(asideDir, 0o755); err != nil {
		return err
	}
	if err := t.Rename(name, aside); err != nil {
		return err
	}
	if err := t.Rename(staged, name); err != nil {
		return errors.Join(err, t.Rename(aside, name))
	}
	return nil
}
