package search

import (
	"bytes"
	"hash/maphash"
	"path"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/textfile"
)

// maxReferenceBytes leaves out files that are data dumps more than reading matter.
const maxReferenceBytes = 1 << 20

// A corpus yields one kind of document of a skill.
type corpus func(seed maphash.Seed, view *catalog.View, s *catalog.Skill, yield func(document))

func skillTexts(seed maphash.Seed, _ *catalog.View, s *catalog.Skill, yield func(document)) {
	// The digest covers the served text, in which a name is repaired and a long description is cut.
	key := maphash.Comparable(seed, [4]string{s.ID, s.Digest, s.WrittenName, s.FullDescription})
	yield(document{key: documentKey(key), read: func() (content, bool) { return contentOf(s), true }})
}

func contentOf(s *catalog.Skill) content {
	summary := append([]string{s.FullDescription, s.Category}, s.Tags...)
	// The id adds the team's prefix, and a folder name that differs from the skill's name.
	summary = append(summary, strings.TrimSuffix(s.ID, s.Name))
	if lostName(s) != "" {
		summary = append(summary, s.WrittenName)
	}
	return content{name: s.Name, summary: strings.Join(summary, "\n"), body: s.Body}
}

func referenceFiles(seed maphash.Seed, view *catalog.View, s *catalog.Skill, yield func(document)) {
	for _, file := range view.Files(s) {
		if !isReference(file) {
			continue
		}
		key := maphash.Comparable(seed, [3]string{s.ID, file.Path, file.Digest})
		yield(document{key: documentKey(key), owner: file.Owner, read: func() (content, bool) {
			// A file that has changed is indexed with the snapshot that notices it.
			data, err := view.ReadFile(s, file.Path)
			if err != nil {
				return content{}, false
			}
			return content{body: file.Path + "\n" + referenceText(data)}, true
		}})
	}
}

// isReference accepts prose anywhere in a skill, and any text in its references folder.
func isReference(file catalog.File) bool {
	name := strings.ToLower(file.Path)
	if file.Size > maxReferenceBytes || strings.EqualFold(path.Base(name), skill.FileName) {
		return false
	}
	switch path.Ext(name) {
	case ".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc":
		return true
	}
	return strings.HasPrefix(name, "references/") || strings.HasPrefix(name, "reference/")
}

func referenceText(data []byte) string {
	data = textfile.Decode(data)
	if bytes.IndexByte(data, 0) >= 0 {
		return "" // an image, or another binary file
	}
	return string(data)
}
