package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/diff"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source"
)

func diffCommand() *command {
	var format string
	return &command{
		name: "diff", args: "OLD NEW", minArgs: 2, maxArgs: 2,
		summary: "Show what changes for agents between two sources",
		about: "OLD and NEW are written as for --source. It shows the skills that are added, removed, renamed and changed, with their " +
			"descriptions and scripts, and the hosts, allowed tools, MCP servers and findings that are new.",
		examples: []example{
			{"Compare a checkout with what is released", "diff git+https://git.example.com/skills.git#main ."},
			{"Write a comment for a pull request", "diff base/skills skills --format markdown"},
		},
		settings: []string{"exclude", "strict", "waive"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&format, "format", "text", "Output `FORMAT`: text, markdown or json")
		},
		run: func(ctx context.Context, inv *invocation) error { return compare(ctx, inv, format) },
	}
}

func compare(ctx context.Context, inv *invocation, format string) error {
	writers := []func(diff.Report, io.Writer) error{diff.Report.WriteText, diff.Report.WriteMarkdown, diff.Report.WriteJSON}
	chosen, err := choose(inv.Config, "format", format, "text", "markdown", "json")
	if err != nil {
		return err
	}
	// Credentials find their source as they would with these two as the --source values.
	cfg := *inv.Config
	cfg.Catalog.Sources, cfg.Catalog.Channels = inv.Args, nil
	var snapshots [2]*catalog.Snapshot
	for i, name := range []string{"OLD", "NEW"} {
		spec, err := source.ParseSpec(inv.Args[i])
		if err != nil {
			return errcode.New(errcode.InvalidSetting, "%s is not a source: %s", name, err)
		}
		snapshots[i], err = app.LoadSource(ctx, &cfg, spec)
		// That code's advice is about flags which this command lacks.
		if missing, ok := errors.AsType[*errcode.Error](err); ok && missing.Code == errcode.SkillsDirNotFound {
			return errcode.New(errcode.InvalidSetting, "%s is not a folder: %q", name, inv.Args[i]).
				WithFix("Give a folder of skills, git+URL#REF for a branch or commit, or oci://REFERENCE.")
		} else if err != nil {
			return err
		}
	}
	report, err := diff.Compare(ctx, snapshots[0], snapshots[1])
	if err != nil {
		return err
	}
	return writers[chosen](report, inv.Stdout)
}
