package loader

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
)

// titleOf returns "" if the name says all. A skill without a name is called after its folder.
func titleOf(l *loaded) string {
	const longest = 2 * skill.MaxName
	written := l.served.doc.WrittenName
	if written == "" && slices.ContainsFunc(l.served.findings, func(f skill.Finding) bool { return f.Rule == skill.RuleNameMissing }) {
		written = slashpath.Base(l.id)
	}
	words := strings.FieldsFunc(slashpath.Composed(written), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	title := []rune(strings.Join(words, " "))
	if string(title) == l.served.doc.Name {
		return ""
	}
	return string(title[:min(len(title), longest)])
}

// build sets l.skill, if the folder is served.
func (s *scanner) build(l *loaded, byPath map[string]*loaded) {
	if l.served == nil {
		return
	}
	top := s.Join(cmp.Or(s.tree.Alias, s.tree.Root, "."), s.tree.Subfolder)
	def := &catalog.Definition{
		Document: l.served.doc, ID: l.id, Digest: l.served.digest, Source: s.info, Tree: s.tree,
		Path: l.path, Location: s.Join(top, strings.TrimPrefix(l.path[len(s.mount):], "/")), Archive: s.mount,
		HasOthers: len(l.nested) > 0, Notes: l.notes, Waived: s.rules.Waived, Checker: s.rules.Checker, Title: titleOf(l), Plugin: l.plugin,
	}
	l.archive = s.mount
	include(def, l, l, byPath)
	s.share(def, l, byPath)
	slices.SortFunc(def.Files, func(a, b catalog.File) int { return strings.Compare(a.Path, b.Path) })

	switch before := s.before.folder(l.path); {
	case before == nil || before.skill == nil || !before.sameManifests(l):
		l.skill = catalog.NewSkill(*def)
	case before.skill.Matches(def):
		l.skill = before.skill
	default:
		l.skill = before.skill.Successor(*def)
	}
}

// include adds the files of l, which is home or a skill inside it.
func include(def *catalog.Definition, home, l *loaded, byPath map[string]*loaded) {
	dir, owner := strings.TrimPrefix(l.path[len(home.path):], "/"), l.id
	if l == home {
		owner = ""
	}
	add := func(f catalog.File) {
		f.Path, f.Owner = slashpath.Join(dir, f.Path), owner
		def.Files = append(def.Files, f)
	}
	if p := l.served; p != nil {
		add(catalog.File{Path: skill.FileName, MIME: mimeMarkdown, Digest: p.digest, Size: int64(len(p.doc.Text)), Doc: p.doc})
	}
	for _, f := range l.files {
		add(f)
	}
	for _, path := range l.emptyDirs {
		def.EmptyDirs = append(def.EmptyDirs, catalog.File{Path: slashpath.Join(dir, path), Owner: owner})
	}
	for _, path := range l.nested {
		include(def, home, byPath[path], byPath)
	}
}
