// Package loader finds the skills in a tree of files, reading only what has changed since the scan before.
package loader

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/parallel"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// Scan is everything that was found in one tree.
type Scan struct {
	info     source.Info
	Tree     source.Tree
	folders  []*loaded // sorted by id, and then those in archives
	byPath   map[string]*loaded
	archives map[string]*archive // by path; their skills are among folders
	shared   map[string]content  // the files in no skill that skills name, by real path
	Layer    catalog.Layer
	problems []catalog.Note
	Watched  map[string]bool    // real directories; true where a file's content matters
	listings map[string][]entry // of the watched directories
	Reparsed int
	// Doubtful says that the tree changed under the scan, and moved that one of
	// its links did, so that the scan may mix two trees.
	Doubtful, Moved bool
}

// scanner holds what the loaders of one scan share.
type scanner struct {
	reader
	info     source.Info
	tree     *source.Tree
	rules    Rules
	walk     *walk
	before   Baseline
	reparsed atomic.Int64
	// mount is the path in the source of the archive that is being scanned, if one is.
	mount       string
	serverFiles serverFiles
	plugins     memo[pluginFolder]
	shared      memo[content]
}

func newScanner(info source.Info, tree source.Tree, rules Rules, before Baseline) *scanner {
	return &scanner{reader: reader{Storage: treefs.Storage{FS: tree.FS}, started: time.Now()}, info: info, tree: &tree, rules: rules, before: before}
}

// Load loads a tree's skills, reading only what may have changed.
func Load(ctx context.Context, info source.Info, tree source.Tree, rules Rules, before Baseline, progress func(Progress)) (*Scan, error) {
	s := newScanner(info, tree, rules, before)
	s.serverFiles = findServerFiles(rules.ServerFiles)
	result, err := s.scan(ctx, progress)
	if err != nil {
		return nil, err
	}
	copies := findCopies(result.folders)
	for duplicate, served := range copies {
		result.problems = append(result.problems, copyPassedOver(served).At(slashpath.Parent(duplicate.SourcePath())))
	}
	slices.SortFunc(result.problems, func(a, b catalog.Note) int {
		return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Message, b.Message))
	})
	result.problems = slices.DeleteFunc(result.problems, func(n catalog.Note) bool { return rules.waives(n.Finding) })
	result.Layer = catalog.Layer{Source: info, Problems: result.problems, Entries: make([]catalog.Entry, len(result.folders))}
	for i, l := range result.folders {
		result.Layer.Entries[i] = catalog.Entry{ID: l.id, Path: slashpath.Join(l.path, l.skillFile), Skill: l.skill, CopyOf: copies[l.skill], Notes: l.notes, Cause: l.cause}
	}
	if info.Kind == source.KindFolder {
		result.Watched, result.listings = s.watched()
	}
	return result, nil
}

func (s *scanner) scan(ctx context.Context, progress func(Progress)) (*Scan, error) {
	var err error
	if s.walk, err = s.walkTree(ctx); err != nil {
		return nil, err
	}
	homes := s.homes()
	result := &Scan{info: s.info, Tree: *s.tree, folders: make([]*loaded, len(homes)), byPath: make(map[string]*loaded, len(homes))}
	step := counter(len(homes), progress)
	parallel.For(len(homes), func(i int) {
		if ctx.Err() == nil {
			result.folders[i] = s.load(homes[i])
			step(result.folders[i])
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, l := range result.folders {
		result.byPath[l.path] = l
	}
	for _, n := range s.missingSubmodules() {
		if home := n.folder.owner(); home != nil {
			folderLoader{scanner: s, loaded: result.byPath[home.path]}.report(n.At(strings.TrimPrefix(n.File[len(home.path):], "/")))
		} else {
			s.walk.problems = append(s.walk.problems, n.Note)
		}
	}
	parallel.For(len(homes), func(i int) { s.build(result.folders[i], result.byPath) })
	result.archives = s.loadArchives(ctx)
	if err := cmp.Or(ctx.Err(), s.walk.failure); err != nil {
		return nil, err
	}

	result.problems, result.shared, result.Reparsed = s.problems(), s.shared.all(), int(s.reparsed.Load())
	result.Doubtful, result.Moved = s.walk.disturbed.Load(), s.walk.linksMoved()
	for _, path := range slices.Sorted(maps.Keys(result.archives)) {
		a := result.archives[path]
		result.folders, result.problems = append(result.folders, a.folders...), append(result.problems, a.problems...)
		for _, l := range a.folders {
			result.byPath[l.path] = l
		}
	}
	return result, nil
}

// homes returns the skill folders. One that held a skill and can no longer be
// listed still counts, so that its skill is reported and not just gone.
func (s *scanner) homes() []*folder {
	homes := s.walk.skills
	for _, f := range s.walk.folders {
		if f.err != nil && !errors.Is(f.err, fs.ErrNotExist) && s.before.folder(f.path) != nil {
			f.skillFile = skill.FileName
			homes = append(homes, f)
		}
	}
	for _, f := range homes {
		f.id = s.idOf(f.path)
	}
	slices.SortFunc(homes, func(a, b *folder) int { return strings.Compare(a.id, b.id) })
	return homes
}

func (s *scanner) problems() []catalog.Note {
	problems := s.walk.problems
	for _, f := range s.walk.folders {
		if f.passed != "" {
			problems = append(problems, passedOver(f.passed).At(f.path))
		} else if f.template != "" {
			problems = append(problems, templatePassedOver().At(slashpath.Join(f.path, f.template)))
		}
		if f.owner() != nil {
			continue
		}
		if f.err != nil {
			problems = append(problems, unreadable(f.err).At(f.path))
		}
		for _, e := range f.entries {
			if meantAsSkillFile(e.name) {
				problems = append(problems, wrongExtension().At(slashpath.Join(f.path, e.name)))
			}
		}
	}
	return problems
}

// meantAsSkillFile recognises a SKILL.md to which an editor gave its own extension. Backups and templates are left alone.
func meantAsSkillFile(name string) bool {
	switch strings.ToLower(name) {
	case "skill.md.txt", "skill.md.md", "skill.md.rtf", "skill.txt", "skill.markdown":
		return true
	}
	return false
}

func (s *scanner) watched() (map[string]bool, map[string][]entry) {
	watched := make(map[string]bool, len(s.walk.folders))
	listings := make(map[string][]entry, len(s.walk.folders))
	for real, f := range s.walk.folders {
		if f.err == nil && (f.passed == "" || f.listing != nil) {
			watched[real], listings[real] = f.owner() != nil, f.listing
		}
	}
	for _, real := range s.walk.reached {
		watched[real] = true
	}
	return watched, listings
}

// idOf returns the id of the skill at a path. One at the very top of a source
// takes the prefix, or else the source's own name.
func (s *scanner) idOf(path string) string {
	if s.mount != "" {
		path = unpackedPath(s.mount, path)
	}
	if id := slashpath.Join(s.info.Prefix, path); id != "" {
		return id
	}
	name := filepath.Base(s.tree.Alias)
	if s.tree.Alias == "" {
		address, _, _ := strings.Cut(s.info.Name, "#")
		name, _, _ = strings.Cut(slashpath.Base(strings.TrimSuffix(cmp.Or(s.tree.Subfolder, address), "/")), "@")
		name, _, _ = strings.Cut(name, ":")
		name = strings.TrimSuffix(name, ".git")
	}
	if !slashpath.Valid(name) {
		return "skill"
	}
	return name
}

// counter returns a function that reports each loaded folder to progress, one at a time.
func counter(total int, progress func(Progress)) func(*loaded) {
	if progress == nil {
		return func(*loaded) {}
	}
	var mu sync.Mutex
	done := 0
	return func(l *loaded) {
		mu.Lock()
		defer mu.Unlock()
		done++
		step := Progress{Done: done, Total: total, Message: l.id, Failed: l.served == nil}
		if l.cause != nil {
			step.Reason = strings.TrimSuffix(l.cause.Message, ".")
		}
		progress(step)
	}
}

// Lost counts the skill folders of previous that the scan did not find.
func (s *Scan) Lost(previous *Scan) int {
	lost := 0
	if previous != nil {
		for _, l := range previous.folders {
			if s.byPath[l.path] == nil {
				lost++
			}
		}
	}
	return lost
}

// GraceEnds returns when the first grace period runs out, or the zero time.
func (s *Scan) GraceEnds() (end time.Time) {
	for _, l := range s.folders {
		if at := l.brokenSince.Add(GracePeriod); !l.brokenSince.IsZero() && (end.IsZero() || at.Before(end)) {
			end = at
		}
	}
	return end
}

// Settled reports whether any later write to a SKILL.md is sure to be noticed without reading it.
func (s *Scan) Settled() bool {
	return !slices.ContainsFunc(s.folders, func(l *loaded) bool { return !l.raw.settled })
}

// Reads reports whether a scan reads the content of a file with that name.
func Reads(name string, inSkill bool) bool {
	return inSkill && !isWithheld("", name) || name == skill.FormPlugin || isArchive(name)
}
