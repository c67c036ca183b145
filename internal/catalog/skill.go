package catalog

import (
	"crypto/sha256"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// Skill is one served skill. It never changes, and while nothing about it does,
// later snapshots hold the same pointer.
type Skill struct {
	*skill.Document

	// ID is the folder's path within its source, after the source's prefix.
	ID string
	// URI is that of SKILL.md, and BaseURI that of its folder, with no trailing slash.
	URI, BaseURI string
	// Dir is the absolute path of its folder, or "" if it is not on disk.
	Dir string
	// Digest covers Text.
	Digest string
	// Source's Name may be a path on the server.
	Source         source.Info
	SourceRevision string
	// Signer signed SourceRevision, if the source has signers.
	Signer string

	def       *Definition // apart, since the collector scans objects of up to 512 bytes faster
	storage   treefs.Storage
	base      string // BaseURI's path, not encoded
	qualified string // its tool name, should another skill have its name
	sum       [sha256.Size]byte
	instance  uint64

	digestOnce   sync.Once
	skillDigest  string
	lintOnce     sync.Once
	linted       []skill.Finding
	isLinted     atomic.Bool
	above        map[string]bool // what isAbove told the linter
	requiresOnce sync.Once
	requires     []skill.Requirement
}

// File is one file of a skill.
type File struct {
	// Path is slash-separated, and relative to the skill's folder.
	Path string
	URI  string
	MIME string
	// Digest is "sha256:" and the hash, in hex, of the bytes that are served.
	Digest     string
	Size       int64
	Executable bool
	// Shared is set for a file in SharedFolder, and leads from the skill's folder to where its author keeps it.
	Shared string

	Real  string          // where a shared file is stored
	Owner string          // the id of the other skill that it belongs to, if any
	Doc   *skill.Document // set for a SKILL.md, which is served from memory
}

// SourcePath returns the slash-separated path of SKILL.md, relative to the source.
func (s *Skill) SourcePath() string { return slashpath.Join(s.def.Path, skill.FileName) }

// FileURI returns the URI of a file or folder in the skill.
func (s *Skill) FileURI(path string) string { return slashpath.Join(s.BaseURI, escapePath(path)) }

// hash covers what clients can read of the skill, and nothing about the machine.
func (s *Skill) hash(files, emptyDirs []File) [sha256.Size]byte {
	text := append(make([]byte, 0, 256), s.ID...)
	if len(s.FullDescription) != len(s.Description) {
		text = append(append(text, 0), s.FullDescription...)
	}
	if s.def.Plugin.Manifest != "" {
		text = append(append(text, 0), s.def.Plugin.FromSkill...)
	}
	if s.def.Title != "" {
		text = append(append(text, 0), s.def.Title...)
	}
	for _, list := range [][]File{files, emptyDirs} {
		for _, f := range list {
			text = append(append(text, 0), f.Path...)
			text = append(append(text, 0), f.Digest...)
			text = strconv.AppendBool(text, f.Executable)
		}
	}
	return sha256.Sum256(text)
}

func findFile(files []File, path string) (int, bool) {
	return slashpath.FindComposed(files, path, func(f File) string { return f.Path })
}
