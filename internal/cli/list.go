package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/prettyjson"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
)

// The states of a listed skill.
const (
	stateServed  = "served"
	stateSkipped = "skipped"
)

type listedSkill struct {
	ID          string `json:"id"`
	State       string `json:"state"`
	Description string `json:"description,omitempty"`
	// Reason says why the skill is not served.
	Reason   string `json:"reason,omitempty"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty"`
	// Path is that of SKILL.md, relative to the source.
	Path string `json:"path"`
}

func listCommand() *command {
	var format string
	return &command{
		name: "list", args: "[DIR]", maxArgs: 1,
		summary: "List the skills of the sources, with their state",
		about: "Shows each skill as served or skipped, with the number of its errors and warnings, which the lint command explains. " +
			"No access rule applies.",
		examples: []example{
			{"See what a folder would serve", "list ./skills"},
			{"List a repository's skills, for a script", "list --source git+https://git.example.com/skills.git --format json"},
		},
		settings: []string{"skills-dir", "source", "exclude", "demo", "strict", "waive"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&format, "format", "text", "Output `FORMAT`: text or json")
		},
		run: func(ctx context.Context, inv *invocation) error { return list(ctx, inv, format) },
	}
}

func list(ctx context.Context, inv *invocation, format string) error {
	writers := []func(io.Writer, []listedSkill) error{printSkills, printSkillsAsJSON}
	chosen, err := choose(inv.Config, "format", format, "text", "json")
	if err != nil {
		return err
	}
	snapshot, err := loadDirOrSources(ctx, inv)
	if err != nil {
		return err
	}
	view := snapshot.View(catalog.Everything)
	skills := []listedSkill{}
	for _, s := range view.Skills() {
		skills = append(skills, listedSkill{
			ID: s.ID, State: stateServed, Description: s.Titled(s.Description), Source: s.Source.Name, Revision: s.SourceRevision, Path: s.SourcePath(),
		}.withCounts(s.Findings()))
	}
	for _, s := range snapshot.Skipped() {
		skills = append(skills, listedSkill{
			ID: s.ID, State: stateSkipped, Reason: s.Cause.Message, Source: s.Source.Name, Path: s.Path,
		}.withCounts(s.Findings))
	}
	slices.SortStableFunc(skills, func(a, b listedSkill) int { return strings.Compare(a.ID, b.ID) })
	if err := writers[chosen](inv.Stdout, skills); err != nil {
		return err
	}
	fmt.Fprintf(inv.Stderr, "%d served, %d skipped\n", len(view.Skills()), len(snapshot.Skipped()))
	return nil
}

// loadDirOrSources loads the folder that the command's argument names, or else the configured sources.
func loadDirOrSources(ctx context.Context, inv *invocation) (*catalog.Snapshot, error) {
	if len(inv.Args) > 0 {
		return app.LoadSource(ctx, inv.Config, source.Spec{Kind: source.KindFolder, Location: inv.Args[0]})
	}
	snapshot, err := app.LoadSnapshot(ctx, inv.Config)
	return snapshot, suggestSkillsFolders(inv.Config, err)
}

func (s listedSkill) withCounts(findings []skill.Finding) listedSkill {
	for _, finding := range findings {
		switch finding.Severity {
		case skill.SeverityError:
			s.Errors++
		case skill.SeverityWarning:
			s.Warnings++
		}
	}
	return s
}

func printSkills(out io.Writer, skills []listedSkill) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tERRORS\tWARNINGS\tDESCRIPTION OR REASON")
	for _, s := range skills {
		text := printableLine(s.Reason)
		if s.State == stateServed {
			text = shortDescription(s.Description)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", printableLine(s.ID), s.State, s.Errors, s.Warnings, text)
	}
	return table.Flush()
}

func printSkillsAsJSON(out io.Writer, skills []listedSkill) error {
	return prettyjson.Write(struct {
		Skills []listedSkill `json:"skills"`
	}{skills}, out)
}
