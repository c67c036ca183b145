package loader

import (
	"errors"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// Limits, each well above the largest case in a survey of 6,416 public skills.
const (
	MaxFileSize  = 128 << 20 // bytes in a supporting file
	MaxSkillSize = 512 << 20 // bytes in all of a skill's files
	MaxFiles     = 5000      // files and folders in a skill
)

// GracePeriod is how long a newly broken SKILL.md is taken to be half written.
const GracePeriod = 10 * time.Second

// Rules are the choices that change what is served and reported.
type Rules struct {
	Parsed  *ParseCache
	Checker *lint.Checker
	// Strict skips a skill that breaks the format, rather than repair it.
	Strict bool
	// Waived, if set, says which findings to drop. A waived secret is served.
	// The reason for skipping a skill is always reported.
	Waived func(skill.Finding) bool
	// Exclude holds glob patterns for the folders that are not loaded.
	Exclude []string
	// ServerFiles are the server's own files and folders, which no skill may serve.
	ServerFiles []string
}

func (r Rules) waives(f skill.Finding) bool { return r.Waived != nil && r.Waived(f) }

func linkLoop() catalog.Note {
	return catalog.NewNote(lint.RuleLinkLoop, "The link leads back to itself, or to a folder that contains it.")
}

func linkLeavesSource() catalog.Note {
	return catalog.NewNote(lint.RuleLinkRefused, "The link leads out of the source, so it is not followed.").
		WithFix("Copy what it leads to into the source. Only a folder source follows a link out, and only to a folder with a SKILL.md.")
}

func linkIntoSkill(other *folder) catalog.Note {
	n := catalog.NewNote(lint.RuleLinkRefused, "The link leads into another skill, so it is not followed.").
		WithFix("Move shared files to a folder that is in no skill, and link to them there.")
	n.Other = other.id
	return n
}

func linkToWithheld() catalog.Note {
	return catalog.NewNote(lint.RuleLinkRefused, "The link leads to a hidden file or folder, so it is not followed.").
		WithFix("Give what it leads to a path with no leading dot, or remove the link.")
}

func linkInArchive() catalog.Note {
	return catalog.NewNote(lint.RuleLinkRefused, "A link in an archive is not followed.")
}

func linkToPassedOver() catalog.Note {
	return catalog.NewNote(lint.RuleLinkRefused, "The link leads into a folder that is passed over, so it is not followed.")
}

func passedOver(reason passReason) catalog.Note {
	n := catalog.NewNote(lint.RulePassedOver, "Passed over, because it %s.", reason)
	if reason == passExcluded {
		return n.WithFix("If it holds skills to serve, change --exclude.")
	}
	return n
}

func templatePassedOver() catalog.Note {
	return catalog.NewNote(lint.RulePassedOver, "It is in a skill's supporting folder, so it is served as a file of that skill and not as a skill.").
		WithFix("If it is a skill of its own, move it out of that folder.")
}

func copyPassedOver(served *catalog.Skill) catalog.Note {
	return catalog.NewNote(lint.RulePassedOver, "Passed over, because it is a copy of %s, which is served in its place.", served.SourcePath()).
		WithFix("If it is a different skill, give it another name. To serve this copy instead, --exclude the other.")
}

func archiveWithoutSkill() catalog.Note {
	return catalog.NewNote(lint.RulePassedOver, "Passed over, because the archive holds no SKILL.md.").WithFix("If it is meant as a skill, export it again with its SKILL.md.")
}

func archiveRefused(why string) catalog.Note {
	return catalog.NewNote(lint.RuleArchive, "The archive %s.", why)
}

func archiveTooLarge() catalog.Note {
	return catalog.NewNote(lint.RuleArchive, "The archive holds more than %d files and folders, or more than %d MiB.", MaxFiles, MaxSkillSize>>20)
}

func lfsPointer() catalog.Note {
	return catalog.NewNote(lint.RuleLFSPointer, "The file is a Git LFS pointer whose content is not there, so it is not served.")
}

func submoduleMissing(prefix, location string, kind source.Kind) catalog.Note {
	if prefix != "" {
		location = prefix + "=" + location
	}
	fix := "Add it as a source of its own: --source '" + strings.ReplaceAll(location, "'", `'\''`) + "'"
	if kind == source.KindFolder {
		fix = "Run `git submodule update --init`. " + strings.Replace(fix, "Add", "Or add", 1)
	}
	return catalog.NewNote(lint.RuleSubmodule, "The folder is a git submodule, whose content is not in the source.").WithFix(fix)
}

func serverFile() catalog.Note {
	return catalog.NewNote(lint.RuleServerFile, "The file is one of the server's own, so it is not served.")
}

func specialFile() catalog.Note {
	return catalog.NewNote(lint.RuleSpecialFile, "This is a FIFO, socket or device, not a regular file, so it is never opened.")
}

func dotfileWithheld() catalog.Note {
	return catalog.NewNote(lint.RuleDotfileWithheld, "It is hidden, and not known to be free of credentials, so it is not served.")
}

func badFileName() catalog.Note {
	return catalog.NewNote(lint.RuleFileName, "The path has a backslash, a control character or bytes that are not UTF-8, so it is not served.")
}

func repeatedSkillFile(served string) catalog.Note {
	return catalog.NewNote(lint.RuleDuplicateSkillFile, "The folder also has %s, which is the one that is served.", served)
}

func wrongExtension() catalog.Note {
	return catalog.NewNote(lint.RuleSkillFileExtension, "The file is not named SKILL.md, so its folder is not a skill.")
}

func fileTooLarge(size, limit int64) catalog.Note {
	return catalog.NewNote(lint.RuleFileTooLarge, "The file has %d bytes; the limit is %d MiB.", size, limit>>20)
}

func folderNotShared() catalog.Note {
	return catalog.NewNote(lint.RuleFileOutside, "The skill names this folder, but only named files are shared, so it is missing over HTTP and in a copy.").
		WithFix("Name each file that is needed, or give the skill a symbolic link to the folder.")
}

func companionNotShared(name string) catalog.Note {
	return catalog.NewNote(lint.RuleFileOutside, "This shared file uses %q beside it, which is missing over HTTP and in a copy.", name).
		WithFix("Name each file that is needed in SKILL.md, or give the skill a symbolic link to their folder.")
}

func tooManyFiles() catalog.Note {
	return catalog.NewNote(lint.RuleTooManyFiles, "The skill has more than %d files and folders, or more than %d MiB.", MaxFiles, MaxSkillSize>>20)
}

// unreadable explains why a file or folder could not be read.
func unreadable(err error) catalog.Note {
	switch {
	case errors.Is(err, errTooDeep):
		return catalog.NewNote(lint.RuleTooDeep, "The folder is more than %d levels deep, so nothing in it is loaded.", catalog.MaxDepth)
	case errors.Is(err, treefs.ErrNotRegular):
		return specialFile()
	}
	return catalog.NewNote(lint.RuleUnreadable, "It cannot be read: %s.", treefs.Reason(err))
}

func lastGoodVersion() catalog.Note {
	return catalog.NewNote(lint.RuleLastGoodVersion, "The latest edit broke the file, so its previous version is served for %s.", GracePeriod)
}
