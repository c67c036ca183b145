package loader

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
)

// sharer gives one skill the files that it names outside its folder.
type sharer struct {
	*scanner
	def    *catalog.Definition
	home   *loaded
	byPath map[string]*loaded
	size   int64
}

func (s *scanner) share(def *catalog.Definition, home *loaded, byPath map[string]*loaded) {
	sh := sharer{scanner: s, def: def, home: home, byPath: byPath}
	for _, f := range def.Files {
		sh.size += f.Size
	}
	tried := map[string]bool{}
	follow := func(file string, references []catalog.Reference) {
		for _, r := range references {
			for _, target := range r.Targets(slashpath.Parent(file), def.Plugin) {
				found, known := tried[slashpath.Composed(target)]
				if !known {
					found = len(tried) < MaxFiles && sh.add(target)
					tried[slashpath.Composed(target)] = found
				}
				if found {
					def.NamesPluginRoot = def.NamesPluginRoot || r.From == catalog.FromPlugin && file != skill.FileName
					if !slices.Contains(def.Naming, file) {
						def.Naming = append(def.Naming, file)
					}
					break
				}
			}
		}
	}
	follow(skill.FileName, home.served.references)
	for _, f := range home.files {
		follow(f.Path, home.supporting[f.Path].references)
	}
	sh.reportCompanions()
	slices.SortFunc(def.Named, func(a, b catalog.OutsideName) int { return strings.Compare(a.Written, b.Written) })
}

// add takes a path from the skill's folder, and reports whether it names something that the skill may have.
func (sh *sharer) add(written string) bool {
	named, linked, ok := sh.walk.reach(sh.home.real, written)
	if !ok {
		return false
	}
	name := catalog.OutsideName{Written: slashpath.Composed(written)}
	if sh.walk.Contains(sh.home.real, named) {
		name.Path = sh.walk.Relative(sh.home.real, named)
	} else if name.Path, name.Skill, ok = sh.addOutside(named, linked); !ok {
		return false
	}
	sh.def.Named = append(sh.def.Named, name)
	return true
}

// addOutside adds a file to the skill and returns its path there. Another skill is only pointed to.
func (sh *sharer) addOutside(named string, linked bool) (filePath, otherSkill string, ok bool) {
	real := named
	if linked {
		real = sh.walk.linkTarget(named)
	}
	if real == "" || !sh.walk.inside(real) {
		return "", "", false
	}
	owner, allowed := sh.walk.ownerOfShared(sh.home.real, real)
	if allowed && linked {
		_, allowed = sh.walk.ownerOfShared(sh.home.real, named)
	}
	if !allowed {
		return "", "", false
	}
	shared := sh.walk.Relative(sh.home.real, named)
	var f catalog.File
	if owner == nil {
		sh.reportFolder(real, shared, "")
		f, ok = sh.loose(real, shared)
	} else if other := sh.byPath[owner.path]; other != nil && other.served != nil {
		inside := sh.walk.Relative(sh.walk.projected(owner.real), sh.walk.projected(real))
		if inside == "" || inside == other.skillFile {
			sh.def.HasOthers = true
			return skill.FileName, other.id, true
		}
		if i := slices.IndexFunc(other.files, func(f catalog.File) bool { return f.Path == inside }); i >= 0 {
			f, ok = other.files[i], true
			f.Owner = other.id
		} else {
			sh.reportFolder(real, shared, other.id)
		}
	}
	f.Path, f.Shared, f.Real = sh.sharedPath(named), shared, real
	switch taken := slices.IndexFunc(sh.def.Files, func(own catalog.File) bool {
		return own.Path == f.Path || slashpath.InFolder(own.Path, f.Path) || slashpath.InFolder(f.Path, own.Path)
	}); {
	case !ok || !slashpath.Valid(f.Path):
		return "", "", false
	case taken >= 0:
		return f.Path, "", sh.def.Files[taken].Digest == f.Digest && sh.def.Files[taken].Path == f.Path
	case sh.size+f.Size > MaxSkillSize:
		sh.report(fileTooLarge(sh.size+f.Size, MaxSkillSize), shared)
		return "", "", false
	}
	sh.size += f.Size
	sh.def.Files, sh.def.HasOthers = append(sh.def.Files, f), sh.def.HasOthers || f.Owner != ""
	return f.Path, "", true
}

// sharedPath keeps a file's path from the plugin's folder if it is in that, and else from the top of the tree.
func (sh *sharer) sharedPath(named string) string {
	if dir := sh.def.Plugin.Real; dir != "" && sh.walk.inside(dir) && sh.Contains(dir, named) {
		return catalog.SharedFolder + "/" + sh.Relative(dir, named)
	}
	return catalog.SharedFolder + "/" + sh.Relative(sh.walk.root, sh.walk.projected(named))
}

// loose reads a file that is in no skill, once in a scan however many skills name it.
func (sh *sharer) loose(real, shared string) (catalog.File, bool) {
	at, err := sh.Stat(real)
	if err != nil || strings.EqualFold(path.Base(shared), skill.FileName) || sh.walk.excludes(sh.Relative(sh.walk.root, sh.walk.projected(real))) {
		return catalog.File{}, false
	}
	// An archive would carry its skills past the access rules, and its files past the search for credentials.
	if isArchive(filepath.Base(real)) && sh.FS == nil && mayHoldSkill(real, at.Size) {
		return catalog.File{}, false
	}
	sh.walk.noteReached(sh.Dir(real))
	c := sh.shared.get(real, func() content {
		c := sh.before.shared(real)
		if at.Size > MaxFileSize {
			return content{size: at.Size}
		}
		if !c.current(at) {
			c, err = sh.inspect(listedFile{path.Base(shared), real}, at)
			sh.walk.noteError(err)
		}
		return c
	})
	if sh.walk.serverFiles.isAt(real) || sh.walk.serverFiles.hasContent(c) {
		sh.report(serverFile(), shared)
		return catalog.File{}, false
	}
	withheld := false
	for _, problem := range c.problems() {
		withheld = sh.report(problem, shared) || !isWaivable(problem) || withheld
	}
	return sh.fileOf(shared, c), !withheld && c.digest != ""
}

// companion matches an import, a link, or a path from a script's own folder.
var companion = regexp.MustCompile(`(?m)(?:^[ \t]*(?:from|import) +\.?|\]\(|(?:[^.]\.|DIR|[})"])/)([\w-][\w.-]*)`)

// reportCompanions finds what shared files use beside them, which a copy of the skill would lack.
func (sh *sharer) reportCompanions() {
	var shared []catalog.File
	settled := map[string]bool{}
	for _, f := range sh.def.Files {
		if f.Shared != "" {
			shared, settled[f.Real] = append(shared, f), true
		}
	}
	for _, f := range shared {
		if f.Owner != "" {
			continue
		}
		text, _ := sh.walk.readSmall(f.Real)
		beside := sh.walk.listed(sh.Dir(f.Real))
		for _, match := range companion.FindAllSubmatch(text, MaxFiles) {
			written := string(match[1])
			module, _, _ := strings.Cut(written, ".")
			for _, name := range []string{written, module, module + path.Ext(f.Real)} {
				real := sh.Join(beside.real, name)
				if beside.has(name) && !settled[real] && !sh.Contains(real, sh.home.real) && sh.walk.skillAt[sh.walk.projected(real)] == nil {
					settled[real] = true
					sh.report(companionNotShared(name), f.Shared)
				}
			}
		}
	}
}

// reportFolder spares the folders above the skill, which authors name as places and not for their content.
func (sh *sharer) reportFolder(real, shared, owner string) {
	if sh.Contains(real, sh.home.real) {
		return
	}
	parent := sh.walk.listed(sh.Dir(real))
	if item, found := parent.find(filepath.Base(real)); found && item.kind == fs.ModeDir {
		n := folderNotShared()
		n.Other = owner
		sh.report(n, shared)
	}
}

func (sh *sharer) report(n catalog.Note, file string) bool {
	if n.Skill, n.File = sh.def.ID, file; sh.rules.waives(n.Finding) {
		return false
	}
	sh.def.Notes = append(slices.Clip(sh.def.Notes), n)
	return true
}

// reach follows a path from a real folder, taking each name as the disk spells it, and says whether
// it met a link. It fails for a path that is not there, or that leaves the tree on its way.
func (w *walk) reach(from, relative string) (to string, linked, ok bool) {
	for name := range strings.SplitSeq(relative, "/") {
		switch name {
		case ".":
		case "..":
			if from == w.root || !w.inside(from) {
				return "", false, false
			}
			from = w.Dir(from)
		default:
			f := w.listed(from)
			item, found := f.find(name)
			if !found || isBookkeeping(name) {
				return "", false, false
			}
			from, linked = w.Join(from, item.name), linked || item.kind == fs.ModeSymlink
		}
	}
	return from, linked, !linked || w.FS == nil
}

// listed also lists a folder that the walk did not reach, such as one outside the subfolder.
func (w *walk) listed(real string) *folder {
	if f := w.folders[real]; f != nil {
		return f
	}
	return w.probes.get(real, func() *folder {
		f := &folder{parent: &folder{}, path: filepath.Base(real), real: real}
		if to := w.linkTarget(real); to != "" && w.inside(to) {
			w.visit(f)
		}
		return f
	})
}

// ownerOfShared says whether the skill in home may have what is at a path of the tree, and which skill it
// is in. Below where the two paths meet, nothing may be withheld, passed over, or a skill that is not loaded.
func (w *walk) ownerOfShared(home, real string) (owner *folder, allowed bool) {
	for at := real; ; at = w.Dir(at) {
		if owner := w.skillAt[w.projected(at)]; owner != nil {
			return owner, true
		}
		f := &folder{}
		if at != real {
			f = w.listed(at)
		}
		name := filepath.Base(at)
		switch apart := !w.Contains(at, home); {
		case f.skillFile != "":
			return nil, false
		case at == w.root:
			return nil, true
		case apart && (f.passed != "" || f.err != nil):
			return nil, false
		case apart && isWithheld(filepath.Base(w.Dir(at)), name) && (!strings.HasPrefix(name, "..") || w.projected(real) == real):
			return nil, false
		}
	}
}
