package catalog

import (
	"fmt"
	"slices"

	"github.com/org/mcp-skills-server/internal/treefs"
	"github.com/org/mcp-skills-server/telemetry"
)

// Instance stands for the pointer in a cache's key, without keeping the skill alive.
func (s *Skill) Instance() uint64 { return s.instance }

// Instance stands for the pointer in a cache's key, without keeping the snapshot alive.
func (s *Snapshot) Instance() uint64 { return s.instance }

// SkillDigest covers every file of the skill and whether it is executable, but not the skill's id, nor the files of other
// skills inside it. It is the SHA-256 of one line for each file, sorted by path: "755 sha256:HEX PATH", or 644, and a NUL.
func (s *Skill) SkillDigest() string {
	s.digestOnce.Do(func() {
		s.skillDigest = DigestOf(slices.DeleteFunc(slices.Clone(s.def.Files), func(f File) bool { return f.Owner != "" }))
	})
	return s.skillDigest
}

// DigestOf is SkillDigest for files that are sorted by path.
func DigestOf(files []File) string {
	var text []byte
	for _, f := range files {
		mode := 644
		if f.Executable {
			mode = 755
		}
		text = fmt.Appendf(text, "%d %s %s\x00", mode, f.Digest, f.Path)
	}
	return treefs.Digest(text)
}

// Load describes, for the audit trail, the delivery of the skill to this view's caller.
func (v *View) Load(s *Skill) telemetry.Load {
	return telemetry.Load{
		ID: s.ID, Name: s.Name, Digest: s.Digest,
		SkillDigest: s.SkillDigest(), Version: s.Version, Revision: s.SourceRevision, Signer: s.Signer, Channel: v.Channel(),
	}
}

// FileLoad is Load for one file or an archive.
func (v *View) FileLoad(s *Skill, path, digest string) telemetry.Load {
	load := v.Load(s)
	load.File, load.Digest = path, digest
	return load
}
