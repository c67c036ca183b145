package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/eval"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/skill"
)

func newCommand() *command {
	var description string
	return &command{
		name: "new", args: "NAME", minArgs: 1, maxArgs: 1,
		summary: "Write a starter skill",
		about: "It writes NAME/SKILL.md in the skills directory, or else in the current one, and never replaces a skill.\n" +
			"NAME may start with folders.",
		examples: []example{
			{"Start a skill", "new rotate-keys"},
			{"Start one in a team's folder", "new payments/refund-flow --skills-dir ./skills --description 'Refund an order. Use when asked for money back.'"},
		},
		settings: []string{"skills-dir"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&description, "description", "", "`TEXT` that says what the skill does and when to use it")
		},
		run: func(_ context.Context, inv *invocation) error { return writeStarter(inv, description) },
	}
}

func writeStarter(inv *invocation, description string) error {
	dir := filepath.Clean(inv.Args[0])
	name := filepath.Base(dir)
	if !skill.ValidName(name) {
		invalid := errcode.New(errcode.InvalidSetting, "%q is not a skill name: use 1 to %d lower-case letters, digits and single hyphens", name, skill.MaxName)
		if slug := skill.Slug(name); slug != "" {
			return invalid.WithFix("Try the name " + slug)
		}
		return invalid.WithFix("Choose a name such as rotate-keys")
	}
	if description = strings.TrimSpace(description); description == "" {
		description = skill.StarterDescription
	}
	if !utf8.ValidString(description) || utf8.RuneCountInString(description) > skill.MaxDescription {
		return inv.Config.Invalid("description", "a description is UTF-8 text of at most %d characters", skill.MaxDescription)
	}
	// A path such as ./skills/name says for itself where it goes.
	if !filepath.IsAbs(dir) && !strings.HasPrefix(inv.Args[0], ".") {
		dir = filepath.Join(authorsFolder(inv.Config), dir)
	}
	file := filepath.Join(dir, skill.FileName)
	switch err := createSkillFile(file, skill.Starter(name, description)); {
	case errors.Is(err, fs.ErrExist):
		return errcode.New(errcode.CannotWrite, "The skill exists already").With("Path", dir).WithFix("Choose another name, or edit that skill")
	case err != nil:
		return errcode.New(errcode.CannotWrite, "").With("Path", file).Wrap(err)
	}
	queries := filepath.Join(dir, filepath.FromSlash(eval.StarterFile))
	if err := createFile(queries, eval.Starter(name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return errcode.New(errcode.CannotWrite, "").With("Path", queries).Wrap(err)
	}
	_, err := fmt.Fprintf(inv.Stdout, "Created %s\nEdit it, then check it with: mcp-skills-server lint %s\n"+
		"Put requests that should find it in %s, for: mcp-skills-server eval %s\n", file, format.ShellWord(dir), queries, format.ShellWord(filepath.Dir(dir)))
	return err
}

// createSkillFile fails with fs.ErrExist if the folder has a SKILL.md in any case.
func createSkillFile(path, text string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), skill.FileName) }) {
		return fs.ErrExist
	}
	return createFile(path, text)
}

func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
