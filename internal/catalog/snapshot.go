// Package catalog holds immutable snapshots of skills. Callers reach skills through a view of a snapshot, which is
// where access rules take effect.
package catalog

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/parallel"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
)

const (
	// A view is cheap to make again. What is derived from its list is not, and takes about 50 bytes for each skill.
	maxCachedViews  = 1 << 14
	maxListedSkills = 1 << 21
	// RemovedFor is how long a removed skill is remembered: as long as a client is likely to hold an old list.
	RemovedFor = 10 * time.Minute
	maxRemoved = 1000
)

// Snapshot is the whole catalog at one moment. It never changes.
type Snapshot struct {
	skills      []*Skill // sorted by id
	byID        map[string]int
	byBase      map[string]int
	byName      map[string][]*Skill
	byAlias     map[string][]*Skill
	servedFor   map[string]*Skill // by the id of a copy
	bySharedURI map[string][]sharedURI
	byFormer    map[string][]*Skill
	byQualified func() map[string][]*Skill
	channels    map[string]*Snapshot
	skipped     []Skipped
	problems    []Problem
	removed     []Removed // newest first
	instance    uint64

	everything *View
	viewsMu    sync.RWMutex
	views      map[string]*View
	// listed counts the skills in the lists of the views made since they were last all dropped.
	listed atomic.Int64
}

// sharedURI is a path that leads out of a skill, which a client may resolve against the skill's URI.
type sharedURI struct {
	skill   *Skill
	written string
}

// Skipped is a skill that is not served.
type Skipped struct {
	ID     string
	Source source.Info
	// Path is that of its SKILL.md, relative to the source.
	Path string
	// Cause is the finding, among Findings, that keeps it from being served.
	Cause    skill.Finding
	Findings []skill.Finding
	// other is the id of another skill that Cause tells of.
	other string
}

// Problem is a finding about something that is in no skill.
type Problem struct {
	skill.Finding
	Source source.Info
}

// Removed is a skill that was served until a moment ago.
type Removed struct {
	ID, Name, URI, Dir string
	// Skipped says that its SKILL.md is still there, but cannot be served.
	Skipped bool

	toolName string
	at       time.Time
}

// Layer is what one source gives to a snapshot. Any number of snapshots may share it.
type Layer struct {
	Source  source.Info
	Entries []Entry
	// Problems are about what is in no skill.
	Problems []Note
}

// Entry is one skill folder of a layer.
type Entry struct {
	ID string
	// Path is that of its SKILL.md, relative to the source.
	Path string
	// Skill is nil if the folder is skipped, for Cause. CopyOf, if set, is served in its place.
	Skill, CopyOf *Skill
	Cause         *Note
	Notes         []Note
}

func merge(previous *Snapshot, layers []Layer) *Snapshot {
	found := 0
	for _, layer := range layers {
		found += len(layer.Entries)
	}
	s, claims := &Snapshot{skills: make([]*Skill, 0, found), views: map[string]*View{}, instance: rand.Uint64()}, newClaims(found)
	for _, layer := range layers {
		for _, n := range layer.Problems {
			s.problems = append(s.problems, Problem{n.Finding, layer.Source})
		}
		for _, entry := range layer.Entries {
			if entry.CopyOf != nil {
				continue
			}
			notes, cause := entry.Notes, entry.Cause
			if entry.Skill != nil {
				clash, taken := claims.take(entry.Skill)
				if taken {
					s.skills = append(s.skills, entry.Skill)
					continue
				}
				clash.Skill = entry.ID
				notes, cause = append(slices.Clip(notes), clash), new(clash)
			}
			s.skipped = append(s.skipped, Skipped{
				ID: entry.ID, Source: layer.Source, Path: entry.Path, Cause: cause.Finding, Findings: findingsOf(notes), other: cause.Other,
			})
		}
	}
	slices.SortFunc(s.skills, func(a, b *Skill) int { return strings.Compare(a.ID, b.ID) })
	s.index(layers)
	if previous != nil {
		s.rememberRemoved(previous)
	}
	s.everything = newView(s, Everything)
	return s
}

func (s *Snapshot) index(layers []Layer) {
	s.byAlias, s.servedFor, s.bySharedURI = map[string][]*Skill{}, map[string]*Skill{}, map[string][]sharedURI{}
	s.byFormer, s.byQualified = map[string][]*Skill{}, sync.OnceValue(s.indexQualified)
	s.byID = make(map[string]int, len(s.skills))
	s.byBase = make(map[string]int, len(s.skills))
	s.byName = make(map[string][]*Skill, len(s.skills))
	for i, sk := range s.skills {
		s.byID[sk.ID], s.byBase[sk.base] = i, i
		s.byName[sk.Name] = append(s.byName[sk.Name], sk)
		s.addAliases(sk, sk.aliases()...)
		s.addFormerNames(sk)
		for _, name := range sk.def.Named {
			// As in a URI, going above the top stops there.
			uri := slashpath.Composed(path.Join("/", sk.base, name.Written))[1:]
			s.bySharedURI[uri] = append(s.bySharedURI[uri], sharedURI{sk, name.Written})
		}
	}
	for i, sk := range s.skills {
		addComposed(s.byID, sk.ID, i)
		addComposed(s.byBase, sk.base, i)
	}
	for _, layer := range layers {
		for _, entry := range layer.Entries {
			if served := entry.CopyOf; served != nil {
				s.addCopy(entry.Skill, served)
			}
		}
	}
}

func addComposed(index map[string]int, key string, i int) {
	if _, taken := index[slashpath.Composed(key)]; !taken {
		index[slashpath.Composed(key)] = i
	}
}

// Same reports whether nobody could tell the two snapshots apart.
func (s *Snapshot) Same(other *Snapshot) bool {
	return maps.EqualFunc(s.channels, other.channels, (*Snapshot).Same) && slices.Equal(s.skills, other.skills) && slices.Equal(s.problems, other.problems) &&
		slices.EqualFunc(s.skipped, other.skipped, func(a, b Skipped) bool {
			return a.Source == b.Source && a.Path == b.Path && slices.Equal(a.Findings, b.Findings)
		})
}

// rememberRemoved notes the skills of old that are gone. s is not yet published.
func (s *Snapshot) rememberRemoved(old *Snapshot) {
	now := time.Now()
	for _, sk := range old.skills {
		if _, kept := s.byID[sk.ID]; !kept && len(s.removed) < maxRemoved {
			s.removed = append(s.removed, Removed{ID: sk.ID, Name: sk.Name, URI: sk.URI, Dir: sk.Dir, toolName: sk.qualified, at: now})
		}
	}
	for _, r := range old.removed {
		if _, back := s.byID[r.ID]; !back && now.Sub(r.at) < RemovedFor && len(s.removed) < maxRemoved {
			s.removed = append(s.removed, r)
		}
	}
}

// Revision is a hash of the content, so replicas with the same skills agree on it.
func (s *Snapshot) Revision() string { return s.everything.Revision() }

// Skipped returns the skills that are not served, by source and then by path.
func (s *Snapshot) Skipped() []Skipped { return s.skipped }

// Findings returns every finding about every skill, served or skipped, and about
// what lies between them. The first call runs the linter.
func (s *Snapshot) Findings() []skill.Finding {
	each := make([][]skill.Finding, len(s.skills))
	parallel.For(len(s.skills), func(i int) { each[i] = s.everything.Findings(s.skills[i]) })
	findings := slices.Concat(each...)
	for _, skipped := range s.skipped {
		findings = append(findings, skipped.Findings...)
	}
	for _, p := range s.problems {
		findings = append(findings, p.Finding)
	}
	slices.SortStableFunc(findings, func(a, b skill.Finding) int {
		return cmp.Or(strings.Compare(a.Skill, b.Skill), strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return findings
}

// PathOf returns the slash-separated path, relative to its source, of the file
// that a finding is about.
func (s *Snapshot) PathOf(f skill.Finding) string {
	_, dir := s.placeOf(f)
	return slashpath.Join(dir, f.File)
}

// SourceOf returns the source of the file that a finding is about.
func (s *Snapshot) SourceOf(f skill.Finding) source.Info {
	info, _ := s.placeOf(f)
	return info
}

// placeOf looks at skipped skills first: one that clashed has a served skill's id.
func (s *Snapshot) placeOf(f skill.Finding) (info source.Info, dir string) {
	for _, skipped := range s.skipped {
		if skipped.ID == f.Skill && slices.Contains(skipped.Findings, f) {
			return skipped.Source, slashpath.Parent(skipped.Path)
		}
	}
	if i, ok := s.byID[f.Skill]; ok {
		return s.skills[i].Source, s.skills[i].def.Path
	}
	for _, p := range s.problems {
		if p.Finding == f {
			return p.Source, ""
		}
	}
	return source.Info{}, ""
}

// View returns what a caller with that visibility sees. While it stays cached,
// equal keys get the same pointer.
func (s *Snapshot) View(visibility Visibility) *View {
	key := visibility.Key()
	if key == Everything.Key() {
		return s.everything
	}
	if rights, ok := visibility.(*Rights); ok {
		s = s.Channel(rights.Channel)
	}
	s.viewsMu.RLock()
	view := s.views[key]
	s.viewsMu.RUnlock()
	if view != nil {
		return view
	}

	view = newView(s, visibility)
	s.viewsMu.Lock()
	defer s.viewsMu.Unlock()
	if first := s.views[key]; first != nil {
		return first
	}
	if len(s.views) >= maxCachedViews || s.listed.Load() >= maxListedSkills {
		clear(s.views)
		s.listed.Store(0)
	}
	s.views[key] = view
	return view
}

// Problems returns the findings about what is in no skill.
func (s *Snapshot) Problems() []Problem { return s.problems }

// KnownFindings returns those of Findings that take no work: the linter's only for the skills that it has seen.
func (s *Snapshot) KnownFindings() (findings []skill.Finding) {
	for _, sk := range s.skills {
		if sk.isLinted.Load() {
			findings = append(findings, s.everything.Findings(sk)...)
		} else {
			findings = append(findings, sk.LoadFindings()...)
		}
	}
	for _, skipped := range s.skipped {
		findings = append(findings, skipped.Findings...)
	}
	for _, p := range s.problems {
		findings = append(findings, p.Finding)
	}
	return findings
}

// Skills returns every served skill, whoever may see it, sorted by id. Requests use a View.
func (s *Snapshot) Skills() []*Skill { return s.skills }
