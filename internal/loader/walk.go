package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/parallel"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

var errTooDeep = errors.New("too deep")

// folder is one directory of a tree, as the walk reached it.
type folder struct {
	parent *folder
	path   string // slash-separated, from where the walk began, through any links
	real   string // where it is stored, with no link on the way
	depth  int

	listed    bool
	listing   []entry
	err       error
	entries   []entry // all but the directories
	children  []*folder
	id        string // set by the scanner, for a skill
	skillFile string // the name of its SKILL.md, in the case that it has on disk

	mayBePlugin bool       // spares most folders the search for manifests
	linked      bool       // it was reached through a link
	passed      passReason // if set, nothing in it is loaded
	supporting  bool       // it is in a skill, and holds only that skill's files
	template    string     // the name of a SKILL.md that is therefore only a file
}

type entry struct {
	name string
	kind fs.FileMode
	// mounted marks a link that the walk followed, and that is now among the children.
	mounted bool
}

func (f *folder) child(name, real string) *folder {
	return &folder{parent: f, path: slashpath.Join(f.path, name), real: real, depth: f.depth + 1}
}

// find looks in the whole listing, which is sorted, for a name in either Unicode form.
func (f *folder) find(name string) (entry, bool) {
	i, found := slashpath.FindComposed(f.listing, name, func(e entry) string { return e.name })
	if !found {
		return entry{}, false
	}
	return f.listing[i], true
}

func (f *folder) has(name string) bool {
	_, found := f.find(name)
	return found
}

// owner returns the nearest skill folder at or above f, if there is one.
func (f *folder) owner() *folder {
	for f != nil && f.skillFile == "" {
		f = f.parent
	}
	return f
}

// walk finds the skill folders of one tree.
type walk struct {
	treefs.Storage
	before      Baseline
	root        string // links stay inside it
	mayLeave    bool   // except those to skill folders
	prefix      string
	exclude     []string
	serverFiles serverFiles

	folders  map[string]*folder // by real path
	skills   []*folder
	skillAt  map[string]*folder // by projected real path
	problems []catalog.Note     // about what is in no skill; File is relative to the tree

	probes memo[*folder] // the folders that were listed only to follow a reference

	// disturbed says that something went missing between being listed and read.
	disturbed atomic.Bool

	mu      sync.Mutex // guards the rest, which the skills' loaders add to
	links   map[string]treefs.LinkTarget
	reached []string // directories that hold skills' files, and are reached only by links
	failure error
}

func (s *scanner) walkTree(ctx context.Context) (*walk, error) {
	tree, before := *s.tree, s.before
	var last Scan
	if before.Scan != nil {
		last = *before.Scan
	}
	w := &walk{
		Storage:  treefs.Storage{FS: tree.FS},
		before:   before,
		mayLeave: s.info.Kind == source.KindFolder && tree.FS == nil,
		prefix:   s.info.Prefix,
		exclude:  s.rules.Exclude,
		folders:  make(map[string]*folder, len(last.listings)),
		skillAt:  make(map[string]*folder, len(last.folders)),
		links:    map[string]treefs.LinkTarget{},
	}
	start, err := w.start(tree)
	if err != nil {
		return nil, err
	}
	w.serverFiles = s.serverFiles.outside(w.root)
	top := &folder{path: s.mount, real: start}
	w.followLinks(ctx, w.descend(ctx, top))
	if top.err != nil {
		return nil, top.err
	}
	return w, ctx.Err()
}

// start sets the root and returns the real path of the tree's subfolder.
func (w *walk) start(tree source.Tree) (start string, err error) {
	if tree.FS != nil {
		w.root = "."
		return w.Join(w.root, tree.Subfolder), nil
	}
	if w.root, err = filepath.EvalSymlinks(tree.Root); err != nil || tree.Subfolder == "" {
		return w.root, err
	}
	start, err = filepath.EvalSymlinks(w.Join(w.root, tree.Subfolder))
	if err != nil || !treefs.Within(w.root, start) {
		return "", fmt.Errorf("the source has no folder %q", tree.Subfolder)
	}
	return start, nil
}

// descend lists top and the directories below it, a level at a time, and returns
// the links that it met.
func (w *walk) descend(ctx context.Context, top *folder) []link {
	var links []link
	for level := []*folder{top}; len(level) > 0 && ctx.Err() == nil; {
		parallel.For(len(level), func(i int) { w.visit(level[i]) })
		var next []*folder
		for _, f := range level {
			w.folders[f.real] = f
			if f.skillFile != "" {
				w.skills = append(w.skills, f)
				w.skillAt[w.projected(f.real)] = f
			}
			for i, e := range f.entries {
				if e.kind == fs.ModeSymlink && w.FS == nil {
					links = append(links, w.linkAt(f, &f.entries[i]))
				}
			}
			f.children = slices.DeleteFunc(f.children, func(child *folder) bool { return w.folders[child.real] != nil })
			next = append(next, f.children...)
		}
		level = next
	}
	return links
}

// visit lists a folder, unless it is passed over.
func (w *walk) visit(f *folder) {
	if f.parent != nil {
		if f.passed = w.passByName(f); f.passed != "" {
			f.listed = true
			return
		}
	}
	w.list(f)
	w.classify(f)
}

func (w *walk) list(f *folder) {
	f.listed = true
	if f.depth > catalog.MaxDepth {
		f.err = errTooDeep
		return
	}
	var known bool
	if f.listing, known = w.before.listing(f.real); !known {
		var items []fs.DirEntry
		if items, f.err = w.ReadDir(f.real); f.err != nil {
			w.noteError(f.err)
			return
		}
		f.listing = make([]entry, len(items))
		for i, item := range items {
			f.listing[i] = entry{name: item.Name(), kind: w.kindOf(f, item)}
		}
	}
	for _, item := range f.listing {
		name := item.name
		f.mayBePlugin = f.mayBePlugin || isDotfile(name) || name == "plugin.json"
		switch {
		case isBookkeeping(name):
		case item.kind.IsDir():
			f.children = append(f.children, f.child(name, w.Join(f.real, name)))
		default:
			f.entries = append(f.entries, item)
			if name == skill.FileName || f.skillFile == "" && strings.EqualFold(name, skill.FileName) {
				f.skillFile = name
			}
		}
	}
}

// noteError records the errors that put the whole scan in doubt.
func (w *walk) noteError(err error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		w.disturbed.Store(true)
	case treefs.Exhausted(err):
		w.mu.Lock()
		defer w.mu.Unlock()
		w.failure = err
	}
}

func (w *walk) noteReached(dir string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reached = append(w.reached, dir)
}

// readSmall reads a file that says what its folder is. No link leads it out of a fetched tree.
func (w *walk) readSmall(name string) ([]byte, bool) {
	at, err := w.Stat(name)
	if err != nil || at.Size > skill.MaxBytes || !w.mayLeave && !w.inside(w.linkTarget(name)) {
		return nil, false
	}
	text, err := w.Read(name, make([]byte, at.Size))
	w.noteError(err)
	return text, err == nil
}

// linkTarget returns the real path, or "" if there is nothing there.
func (w *walk) linkTarget(name string) string {
	if w.FS != nil {
		return name
	}
	return w.resolve(name).Real
}

func (w *walk) inside(real string) bool { return w.Contains(w.root, real) }
