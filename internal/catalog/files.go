package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/treefs"
)

var (
	// ErrNoFile means that the skill serves no file at that path.
	ErrNoFile = errors.New("the skill has no such file")
	// ErrChanged means that a file is no longer what the snapshot says it is.
	// Rescan, and ask the new snapshot.
	ErrChanged = errors.New("the file has changed since it was listed")
)

// filters reports whether some of the skill's files may belong to a hidden skill.
func (v *View) filters(s *Skill) bool { return s.def.HasOthers && v.Restricted() }

// SameForAll reports whether everyone who sees the skill sees all of its files.
func (s *Skill) SameForAll() bool { return !s.def.HasOthers }

// Hides reports whether the file belongs to a hidden skill, though it is in the folder of a visible one.
func (v *View) Hides(f File) bool { return f.Owner != "" && !v.allows(f.Owner) }

func (v *View) visible(s *Skill, files []File) []File {
	if !v.filters(s) {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), v.Hides)
}

// Files returns the skill's files sorted by path: SKILL.md, its supporting files,
// and those of the visible skills inside it.
func (v *View) Files(s *Skill) []File { return v.visible(s, s.def.Files) }

// File returns one of Files by its path.
func (v *View) File(s *Skill, path string) (File, bool) {
	if i, ok := findFile(s.def.Files, path); ok && !v.Hides(s.def.Files[i]) {
		return s.def.Files[i], true
	}
	return File{}, false
}

// Dirs returns the sorted paths of the folders in the skill, empty ones included.
func (v *View) Dirs(s *Skill) []string {
	var dirs []string
	add := func(dir string) {
		for ; dir != ""; dir = slashpath.Parent(dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, f := range v.Files(s) {
		add(slashpath.Parent(f.Path))
	}
	for _, empty := range v.visible(s, s.def.EmptyDirs) {
		add(empty.Path)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Dir returns the path of a folder in the skill, as Dirs spells it.
func (v *View) Dir(s *Skill, dir string) (string, bool) {
	if dir == "" {
		return "", true
	}
	prefix := slashpath.Composed(dir) + "/"
	for _, files := range [][]File{s.def.Files, s.def.EmptyDirs} {
		for _, f := range files {
			if strings.HasPrefix(slashpath.Composed(f.Path)+"/", prefix) && !v.Hides(f) {
				return strings.Join(strings.Split(f.Path, "/")[:strings.Count(prefix, "/")], "/"), true
			}
		}
	}
	return "", false
}

// Locate finds the file or folder that a URI names, in the innermost skill that
// has it. The path of the skill's own folder is "".
func (v *View) Locate(uri string) (s *Skill, path string, ok bool) {
	whole, ok := decodeURI(uri)
	if !ok || strings.Count(whole, "/") > 4*MaxDepth {
		return nil, "", false
	}
	var holder *Skill // of a folder, which gives way to a file of an outer skill
	var dir string
	for base := whole; base != ""; base = slashpath.Parent(base) {
		if s = v.lookUp(v.snapshot.byBase, base); s == nil {
			continue
		}
		path = strings.TrimPrefix(whole[len(base):], "/")
		if f, ok := v.File(s, path); ok {
			return s, f.Path, true
		}
		if spelled, ok := v.Dir(s, path); ok && holder == nil {
			holder, dir = s, spelled
		}
	}
	if holder == nil {
		return v.sharedAt(whole)
	}
	return holder, dir, true
}

// ReadFile returns the bytes that the file's digest covers, and no others: what
// has since been put at its path, or linked there, gives ErrChanged.
func (v *View) ReadFile(s *Skill, path string) ([]byte, error) {
	f, ok := v.File(s, path)
	if !ok {
		return nil, ErrNoFile
	}
	return s.read(f)
}

func (s *Skill) read(f File) ([]byte, error) {
	if f.Doc != nil {
		return []byte(f.Doc.Text), nil
	}
	name := cmp.Or(f.Real, s.storage.Join(s.def.Location, f.Path))
	at, err := s.storage.Stat(name)
	var data []byte
	if err == nil && at.Size == f.Size {
		data, err = s.storage.Read(name, make([]byte, f.Size))
	}
	switch {
	case treefs.Exhausted(err):
		return nil, fmt.Errorf("reading %s: %s", f.Path, treefs.Reason(err))
	case err != nil, at.Size != f.Size, treefs.Digest(data) != f.Digest:
		return nil, ErrChanged
	}
	return data, nil
}
