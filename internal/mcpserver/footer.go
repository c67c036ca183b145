package mcpserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/skill"
)

const maxFooterFiles = 40

// footer follows text, and tells the agent where the skill's files are.
func (s *Service) footer(call *Call, sk *catalog.Skill, dirs catalog.Dirs, text string, references []skill.Reference) string {
	var b strings.Builder
	if !strings.HasSuffix(text, "\n") {
		b.WriteByte('\n')
	}
	onDisk := dirs.Skill != ""
	folder := sk.BaseURI
	if onDisk {
		folder = errcode.Printable(dirs.Skill)
	}
	fmt.Fprintf(&b, "\n---\nSkill folder: %s\nBundled commands are relative to this folder.\n", folder)
	if dirs.Plugin != "" && sk.NamesPluginRoot() {
		fmt.Fprintf(&b, "In its files, CLAUDE_PLUGIN_ROOT stands for %s\n", errcode.Printable(dirs.Plugin))
	}
	for _, reference := range references {
		if reference.Resolved == "" {
			fmt.Fprintf(&b, "%s stands for this folder; in a command, write the path of your copy of it.\n", reference.Written)
		}
	}
	if notice := deprecation(sk); notice != "" {
		b.WriteString(notice + "\n")
	}

	files := slices.DeleteFunc(slices.Clone(call.View.Files(sk)), func(file catalog.File) bool { return file.Path == skillFile })
	switch {
	case len(files) == 0:
		b.WriteString("It has no other files.\n")
		return b.String()
	case onDisk:
		b.WriteString("Files:\n")
		for i, file := range files {
			files[i].Path = cmp.Or(file.Shared, file.Path)
		}
	case s.opts.Mode == ToolsSkills:
		b.WriteString("Files (resources under that URI):\n")
	default:
		fmt.Fprintf(&b, "Files (read them with read_skill_file, skill %q):\n", sk.ID)
	}
	s.writeFileList(&b, files)
	return b.String()
}

// writeFileList lists files; of too many, those nearest to the skill's root.
func (s *Service) writeFileList(b *strings.Builder, files []catalog.File) {
	if len(files) > maxFooterFiles {
		slices.SortStableFunc(files, func(a, b catalog.File) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	}
	for _, file := range files[:min(len(files), maxFooterFiles)] {
		b.WriteString(fileLine(file))
	}
	if more := len(files) - maxFooterFiles; more > 0 {
		fmt.Fprintf(b, "- and %d more", more)
		if s.opts.Mode != ToolsSkills {
			b.WriteString(`; read_skill_file with path "." lists them all`)
		}
		b.WriteByte('\n')
	}
}

func fileLine(file catalog.File) string {
	note := format.Bytes(file.Size)
	if file.IsScript() {
		note += ", script"
	}
	return fmt.Sprintf("- %s (%s)\n", errcode.Printable(file.Path), note)
}
