package catalog

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// unpackedLifetime is how long an unpacked skill that nobody loads is kept.
const unpackedLifetime = 7 * 24 * time.Hour

// Dirs are where a client on this machine finds a skill and its plugin. Either may be "".
type Dirs struct{ Skill, Plugin string }

// OnDisk returns the skill's folders, which last as long as the process. A skill in an archive, or in a fetched tree that
// cannot be pinned, is copied below cacheDir, to a folder named after its content. A file that is missing or edited there is written again.
func (s *Skill) OnDisk(cacheDir string) (Dirs, error) {
	if cacheDir == "" || s.def.Archive == "" && (s.def.Tree.Lease == nil || s.def.Tree.Lease.Pin()) {
		if s.Dir == "" || s.def.Plugin.Real == "" {
			return Dirs{Skill: s.Dir}, nil
		}
		// The path through the source's link stays valid when that is swapped.
		if alias := filepath.Join(s.Dir, s.def.Plugin.FromSkill); treefs.ResolveLink(alias).Real == s.def.Plugin.Real {
			return Dirs{Skill: s.Dir, Plugin: alias}, nil
		}
		return Dirs{Skill: s.Dir, Plugin: s.def.Plugin.Real}, nil
	}
	base := filepath.Join(cacheDir, source.UnpackedDir)
	top := filepath.Join(base, s.def.Tree.CopyPrefix+hex.EncodeToString(s.sum[:8]))
	if err := os.MkdirAll(top, 0o700); err != nil {
		return Dirs{}, err
	}
	if err := os.Chtimes(top, time.Now(), time.Now()); err != nil {
		return Dirs{}, err
	}
	sweepUnpacked(base)
	dirs := Dirs{Skill: filepath.Join(top, s.pathInTree())}
	if s.def.Plugin.Real != "" {
		dirs.Plugin = filepath.Join(dirs.Skill, s.def.Plugin.FromSkill)
	}
	for _, dir := range s.def.EmptyDirs {
		if err := os.MkdirAll(filepath.Join(dirs.Skill, dir.Path), 0o755); err != nil {
			return Dirs{}, err
		}
	}
	var err error
	for _, f := range s.def.Files {
		if err = s.unpackFile(f, top); err != nil {
			break
		}
	}
	// A block erases a skill from its tree before the snapshot is swapped, and this load must not bring it back.
	if _, gone := os.Lstat(s.Dir); s.Dir != "" && errors.Is(gone, fs.ErrNotExist) {
		err = errors.Join(ErrChanged, os.RemoveAll(dirs.Skill))
	}
	if err != nil {
		return Dirs{}, err
	}
	return dirs, nil
}

func (s *Skill) pathInTree() string {
	if s.def.Archive != "" {
		return s.def.Location
	}
	return slashpath.Join(s.def.Tree.Subfolder, s.def.Path)
}

func (s *Skill) unpackFile(f File, top string) error {
	inArchive, err := filepath.Localize(path.Join(s.pathInTree(), cmp.Or(f.Shared, f.Path)))
	if err != nil {
		return err
	}
	name := filepath.Join(top, inArchive)
	if data, err := os.ReadFile(name); err == nil && treefs.Digest(data) == f.Digest {
		return nil
	}
	data, err := s.read(f)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if f.Executable {
		mode = 0o755
	}
	// Another server may be unpacking the same skill, or its agent running it.
	pending, err := os.CreateTemp(top, ".pending")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(pending.Name()) }()
	_, err = pending.Write(data)
	if err := errors.Join(err, pending.Chmod(mode), pending.Close()); err != nil {
		return err
	}
	return os.Rename(pending.Name(), name)
}

// sweepUnpacked leaves what it cannot delete to the next sweep.
func sweepUnpacked(base string) {
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unpackedLifetime {
			_ = os.RemoveAll(filepath.Join(base, entry.Name()))
		}
	}
}
