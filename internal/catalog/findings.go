package catalog

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
)

// Findings returns all that the loader and the linter have to say about the
// skill. For a caller, use View.Findings, which betrays no hidden skill.
func (s *Skill) Findings() []skill.Finding {
	s.lintOnce.Do(func() {
		s.linted = s.check(s.def.Files, Everything.Allows, func(file string) bool {
			if s.above == nil {
				s.above = map[string]bool{}
			}
			if _, known := s.above[file]; !known {
				s.above[file] = s.isAbove(file)
			}
			return s.above[file]
		})
		s.isLinted.Store(true)
	})
	return append(findingsOf(s.def.Notes), s.linted...)
}

// check runs the rules that never keep anything from being served, and so can wait.
func (s *Skill) check(files []File, sees, isAbove func(string) bool) []skill.Finding {
	subject := lint.Subject{Doc: s.Document, Requirements: s.Requirements(), Above: isAbove}
	if s.def.Path != "" && s.def.Path != s.def.Archive {
		subject.Folder = slashpath.Base(s.def.Path)
	}
	var size int64
	for _, f := range files {
		subject.Files, size = append(subject.Files, cmp.Or(f.Shared, f.Path)), size+f.Size
	}
	for _, name := range s.def.Named {
		if (name.Skill != "" && sees(name.Skill) || name.Skill == "" && !strings.HasPrefix(name.Path, SharedFolder+"/")) && !slices.Contains(subject.Files, name.Written) {
			subject.Files = append(subject.Files, name.Written)
		}
	}
	for _, n := range s.def.Notes {
		if n.Rule == lint.RuleFileOutside { // already reported
			subject.Files = append(subject.Files, n.File)
		}
	}
	subject.Read = func(path string) ([]byte, error) {
		// A nested skill answers for its own files, and large ones are data rather than prose.
		i, ok := findFile(files, path)
		if slashpath.Leaves(path) {
			i = slices.IndexFunc(files, func(f File) bool { return f.Shared == path })
			ok = i >= 0
		}
		if !ok || files[i].Owner != "" || files[i].Size > skill.MaxBytes {
			return nil, ErrNoFile
		}
		return s.read(files[i])
	}
	findings := cmp.Or(s.def.Checker, new(lint.Checker)).Check(subject)
	if len(files) > AdvisedFiles || size > advisedSize {
		findings = append(findings, skillLarge(len(files), size).Finding)
	}
	for i := range findings {
		findings[i].Skill = s.ID
	}
	return slices.DeleteFunc(findings, s.waives)
}

func findingsOf(notes []Note) []skill.Finding {
	findings := make([]skill.Finding, len(notes))
	for i, n := range notes {
		findings[i] = n.Finding
	}
	return findings
}

// Requirements returns the MCP servers and tools that the skill needs.
func (s *Skill) Requirements() []skill.Requirement {
	s.requiresOnce.Do(func() { s.requires = s.readRequirements() })
	return s.requires
}

func (s *Skill) readRequirements() (requires []skill.Requirement) {
	s.withTree(func(tree fs.FS, dir string) { requires = skill.Requirements(s.Document, tree, dir) })
	return requires
}

// isAbove reports whether a path leads to a file from a folder above the skill, such as its plugin's.
// It does not look into a skill that holds this one, which the caller may not see.
func (s *Skill) isAbove(file string) (found bool) {
	s.withTree(func(tree fs.FS, dir string) {
		for tree != nil && dir != "." && !found {
			dir = path.Dir(dir)
			if _, err := fs.Stat(tree, path.Join(dir, skill.FileName)); err != nil {
				_, err = fs.Stat(tree, path.Join(dir, file))
				found = err == nil
			}
		}
	})
	return found
}

// withTree calls use with the skill's source and its folder there. The tree is nil if it cannot be opened.
func (s *Skill) withTree(use func(tree fs.FS, dir string)) {
	if s.def.Tree.FS != nil {
		use(s.def.Tree.FS, s.def.Location)
		return
	}
	dir := cmp.Or(slashpath.Join(s.def.Tree.Subfolder, s.def.Path), ".")
	// An os.Root keeps links from leading out. A skill that is itself linked in
	// from outside the source is confined to its own folder instead.
	for _, place := range []struct{ root, dir string }{{cmp.Or(s.def.Tree.Alias, s.def.Tree.Root), dir}, {s.def.Location, "."}} {
		if useRoot(place.root, place.dir, use) {
			return
		}
	}
	use(nil, "")
}

func useRoot(top, dir string, use func(tree fs.FS, dir string)) bool {
	root, err := os.OpenRoot(top)
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	if _, err := root.Stat(dir); err != nil {
		return false
	}
	use(root.FS(), dir)
	return true
}

// LoadFindings returns what was found while the skill was loaded, without running the linter.
func (s *Skill) LoadFindings() []skill.Finding { return findingsOf(s.def.Notes) }
