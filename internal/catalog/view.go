package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
)

// View is a snapshot as one caller sees it: each method answers as it would if
// the hidden skills did not exist. Returned slices are shared; do not change them.
//
// Making one costs nothing, and finding one skill in it costs no more in a large catalog. Its list is made on first use.
type View struct {
	snapshot   *Snapshot
	visibility Visibility
	rights     *Rights // never nil
	restricted bool

	positionsOnce, skillsOnce, revisionOnce sync.Once
	positions                               []int32
	skills                                  []*Skill
	revision                                string
	derived                                 sync.Map
}

func newView(s *Snapshot, visibility Visibility) *View {
	rights, ok := visibility.(*Rights)
	if !ok {
		rights = &Rights{}
	}
	return &View{snapshot: s, visibility: visibility, rights: rights, restricted: visibility.Key() != Everything.Key()}
}

// Derive returns what build makes of the view. It is built once for each key, a
// comparable value of a type of the caller's own, and lives as long as the view.
func Derive[T any](v *View, key any, build func() T) T {
	once, ok := v.derived.Load(key)
	if !ok {
		once, _ = v.derived.LoadOrStore(key, sync.OnceValue(build))
	}
	return once.(func() T)()
}

// Snapshot returns the snapshot behind the view, hidden skills and all.
func (v *View) Snapshot() *Snapshot { return v.snapshot }

// Visibility returns what the view was made for.
func (v *View) Visibility() Visibility { return v.visibility }

// Restricted reports whether access rules apply, whether or not they hide anything.
func (v *View) Restricted() bool { return v.restricted }

// Revision is a hash of only what the view shows.
func (v *View) Revision() string {
	v.revisionOnce.Do(func() { v.revision = v.hash() })
	return v.revision
}

func (v *View) hash() string {
	hash, sums := sha256.New(), make([]byte, 0, sha256.Size+1)
	for _, position := range v.Positions() {
		s := v.snapshot.skills[position]
		sum := s.sum
		if v.filters(s) {
			sum = s.hash(v.Files(s), v.visible(s, s.def.EmptyDirs))
		}
		if sums = append(sums, sum[:]...); v.Pinned(s) {
			sums = append(sums, 1)
		}
		hash.Write(sums)
		sums = sums[:0]
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Skills returns the visible skills, sorted by id.
func (v *View) Skills() []*Skill {
	if !v.restricted {
		return v.snapshot.skills
	}
	v.skillsOnce.Do(func() {
		v.skills = make([]*Skill, len(v.Positions()))
		for i, position := range v.Positions() {
			v.skills[i] = v.snapshot.skills[position]
		}
	})
	return v.skills
}

// Positions returns where each of Skills is among the snapshot's.
func (v *View) Positions() []int32 {
	v.positionsOnce.Do(func() {
		for position := range v.All() {
			v.positions = append(v.positions, int32(position))
		}
		v.snapshot.listed.Add(int64(len(v.positions)))
	})
	return v.positions
}

// All yields Positions and Skills without making either list, for a caller that may stop early.
func (v *View) All() iter.Seq2[int, *Skill] {
	prefixes := []string{""}
	if v.visibility == v.rights {
		prefixes = v.rights.Allowed.prefixes
	}
	return func(yield func(int, *Skill) bool) {
		for position, s := range withPrefixes(v.snapshot.skills, prefixes) {
			if v.shows(s) && !yield(position, s) {
				return
			}
		}
	}
}

func (v *View) shows(s *Skill) bool {
	return !v.restricted || v.visibility.Allows(s.ID) && v.rights.blockOf(s.ID, s) == nil
}

// allows is shows for an id, which need not be of a skill that is served.
func (v *View) allows(id string) bool {
	if i, ok := v.snapshot.byID[id]; ok {
		return v.shows(v.snapshot.skills[i])
	}
	return v.visibility.Allows(id) && v.rights.blockOf(id, nil) == nil
}

// Contains reports whether the view shows a skill with the id of s.
func (v *View) Contains(s *Skill) bool { return v.lookUp(v.snapshot.byID, s.ID) != nil }

func (v *View) lookUp(index map[string]int, key string) *Skill {
	i, ok := index[key]
	if !ok {
		i, ok = index[slashpath.Composed(key)]
	}
	if ok && v.shows(v.snapshot.skills[i]) {
		return v.snapshot.skills[i]
	}
	return nil
}

func (v *View) named(name string) []*Skill { return v.shown(v.snapshot.byName[name]) }

func (v *View) shown(all []*Skill) []*Skill {
	hidden := func(s *Skill) bool { return !v.shows(s) }
	if v.Restricted() && slices.ContainsFunc(all, hidden) {
		return slices.DeleteFunc(slices.Clone(all), hidden)
	}
	return all
}

// Resolve finds the skills that a URI (of SKILL.md or its folder), an id, a name, a tool name,
// another name or a former one stands for, trying them in that order. Only names can be ambiguous.
func (v *View) Resolve(reference string) []*Skill {
	if matches := v.resolveCurrent(reference); len(matches) > 0 {
		return matches
	}
	return v.Renamed(reference)
}

func (v *View) resolveCurrent(reference string) []*Skill {
	var s *Skill
	if hasScheme(reference) {
		if path, ok := decodeURI(strings.TrimSuffix(reference, "/")); ok {
			s = v.lookUp(v.snapshot.byBase, strings.TrimSuffix(path, "/"+skill.FileName))
		}
	} else if s = v.lookUp(v.snapshot.byID, reference); s == nil {
		if named := v.named(reference); len(named) > 0 {
			return named
		}
		if s = v.byQualifiedName(reference); s == nil {
			return v.shown(v.snapshot.byAlias[slashpath.Composed(reference)])
		}
	}
	if s == nil {
		return nil
	}
	return []*Skill{s}
}

// ToolName returns the name of the skill's tool and prompt: its own name, unless
// another visible skill has it too.
func (v *View) ToolName(s *Skill) string {
	if len(v.snapshot.byName[s.Name]) < 2 {
		return s.Name
	}
	type key struct{ name string }
	qualified := Derive(v, key{s.Name}, func() map[string]string {
		if named := v.named(s.Name); len(named) > 1 {
			return qualifiedNames(named)
		}
		return nil
	})
	return cmp.Or(qualified[s.ID], s.Name)
}

// ListedToolName is ToolName, shortened so that it still fits once a client has put its prefix before it.
func (v *View) ListedToolName(s *Skill) string {
	if name := v.ToolName(s); len(name) <= maxListedName {
		return name
	}
	return hashedName(s, maxListedName)
}

// ByToolName is the inverse of ToolName and of ListedToolName. It also takes a former name.
func (v *View) ByToolName(name string) (*Skill, bool) {
	if named := v.named(name); len(named) == 1 {
		return named[0], true
	}
	s := v.byQualifiedName(name)
	if renamed := v.Renamed(name); s == nil && len(renamed) == 1 {
		s = renamed[0]
	}
	return s, s != nil
}

// byQualifiedName finds a skill by a tool name that is not its own name.
func (v *View) byQualifiedName(name string) *Skill {
	for _, s := range v.snapshot.byQualified()[name] {
		if v.shows(s) && (name == v.ToolName(s) || name == v.ListedToolName(s)) {
			return s
		}
	}
	return nil
}

// RecentlyRemoved finds a skill that this caller could see and that has just
// gone, by anything that Resolve takes.
func (v *View) RecentlyRemoved(reference string) (Removed, bool) {
	for _, r := range v.snapshot.removed {
		matches := reference == r.Name || reference == r.ID || reference == r.URI || reference == r.toolName
		if matches && time.Since(r.at) < RemovedFor && v.allows(r.ID) {
			r.Skipped = slices.ContainsFunc(v.snapshot.skipped, func(s Skipped) bool { return s.ID == r.ID })
			return r, true
		}
	}
	return Removed{}, false
}

// Findings returns the skill's findings as this caller may know them.
func (v *View) Findings(s *Skill) []skill.Finding {
	var findings []skill.Finding
	if v.filters(s) {
		findings = append(findingsOf(s.def.Notes), s.check(v.Files(s), v.allows, s.isAbove)...)
	} else {
		findings = s.Findings()
	}
	for i, n := range s.def.Notes {
		if n.Other != "" && !v.allows(n.Other) {
			findings[i] = LinkBroken().At(n.File).Finding
			findings[i].Skill = s.ID
		}
	}
	if named := v.named(s.Name); len(named) > 1 {
		shared := sharedName(s.Name, len(named), v.ToolName(s)).Finding
		if shared.Skill = s.ID; !s.waives(shared) {
			findings = append(findings, shared)
		}
	}
	// A skill that is its whole source is being checked alone, away from its successor.
	if s.SupersededBy != "" && s.def.Path != "" && !slices.ContainsFunc(v.Resolve(s.SupersededBy), func(other *Skill) bool { return other.ID != s.ID }) {
		missing := lint.SuccessorMissing(s.Document)
		if missing.Skill = s.ID; !s.waives(missing) {
			findings = append(findings, missing)
		}
	}
	return findings
}
