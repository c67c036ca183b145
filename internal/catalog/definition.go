package catalog

import (
	"math/rand/v2"
	"slices"

	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// Plugin is the plugin that a skill belongs to.
type Plugin struct {
	Name string
	Real string
	// FromSkill leads from the skill's folder to the plugin's: "../..". It is "" if there is no plugin.
	FromSkill string
	// Manifest is the folder that declares the plugin, or "" if only the layout suggests one.
	Manifest string
}

// Definition is what a loader found of one skill.
type Definition struct {
	Document        *skill.Document
	ID, Digest      string
	Source          source.Info
	Tree            *source.Tree
	Path            string // of its folder in the source
	Location        string // of its folder on disk, or in Tree.FS
	Archive         string // the path in the source of the archive that holds it, if one does
	Title           string // "" if the name says all
	Plugin          Plugin
	Files           []File        // sorted by path, with those of nested skills; URIs are not set
	EmptyDirs       []File        // only Path and Owner are set
	HasOthers       bool          // it holds or names another skill's files
	Named           []OutsideName // sorted
	Naming          []string      // the files in which those names are written
	NamesPluginRoot bool
	Notes           []Note
	// Waived, if set, says which findings to drop.
	Waived func(skill.Finding) bool
	// Checker, if set, is shared with other skills.
	Checker *lint.Checker
}

// NewSkill takes over def's slices.
func NewSkill(def Definition) *Skill {
	s := &Skill{
		Document: def.Document, ID: def.ID, Digest: def.Digest, Source: def.Source, SourceRevision: def.Tree.Revision, Signer: def.Tree.Signer,
		def: &def, storage: treefs.Storage{FS: def.Tree.FS}, base: def.ID, instance: rand.Uint64(),
	}
	if def.Tree.FS == nil {
		s.Dir = def.Location
	}
	if slashpath.Base(s.ID) != s.Name {
		s.base = s.ID + "/" + s.Name
	}
	s.URI = Scheme + escapePath(s.base) + "/" + skill.FileName
	s.BaseURI = slashpath.Parent(s.URI)
	for i, f := range def.Files {
		if def.Files[i].URI = s.URI; f.Path != skill.FileName {
			def.Files[i].URI = s.FileURI(f.Path)
		}
	}
	s.sum, s.qualified = s.hash(def.Files, def.EmptyDirs), qualify(s)
	return s
}

// Matches reports whether NewSkill would make the same skill of def.
func (s *Skill) Matches(def *Definition) bool {
	sameFile := func(a, b File) bool {
		a.URI = b.URI
		return a == b
	}
	return s.Document == def.Document && s.ID == def.ID && s.def.Location == def.Location && s.SourceRevision == def.Tree.Revision && s.Signer == def.Tree.Signer &&
		s.def.Plugin == def.Plugin && slices.Equal(s.def.Named, def.Named) && slices.EqualFunc(s.def.Files, def.Files, sameFile) &&
		slices.Equal(s.def.EmptyDirs, def.EmptyDirs) && slices.Equal(s.def.Notes, def.Notes)
}

// Successor is NewSkill for the folder of s in a later tree. It keeps what the linter found, if that still holds.
func (s *Skill) Successor(def Definition) *Skill {
	next := NewSkill(def)
	sameFile := func(a, b File) bool {
		a.Real = b.Real
		return a == b
	}
	if !s.isLinted.Load() || s.Document != def.Document || s.ID != def.ID ||
		!slices.Equal(s.def.Named, def.Named) || !slices.EqualFunc(s.def.Files, def.Files, sameFile) || !slices.Equal(s.def.Notes, def.Notes) {
		return next
	}
	for file, found := range s.above {
		if next.isAbove(file) != found {
			return next
		}
	}
	next.lintOnce.Do(func() { next.linted, next.above = s.linted, s.above })
	next.isLinted.Store(true)
	return next
}

// SameContent reports whether clients read the same of both skills.
func (s *Skill) SameContent(other *Skill) bool { return s.sum == other.sum }

func (s *Skill) waives(f skill.Finding) bool { return s.def.Waived != nil && s.def.Waived(f) }
