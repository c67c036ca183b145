package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/eval"
	"github.com/org/mcp-skills-server/internal/prettyjson"
)

func evalCommand() *command {
	var format string
	return &command{
		name: "eval", args: "[DIR]", maxArgs: 1,
		summary: "Run the authors' test queries through search",
		about: "Runs each skill's " + eval.StarterFile + " and evals/evals.json, and lists the skills that compete for the same requests. " +
			"It exits with 1 if a query fails. It measures this server's search, not a model's choice.",
		examples: []example{
			{"Test a folder of skills", "eval ./skills"},
			{"Report to a CI system", "eval ./skills --format junit > eval.xml"},
		},
		settings: []string{"skills-dir", "source", "exclude", "demo", "strict"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&format, "format", "text", "Output `FORMAT`: text, json or junit")
		},
		run: func(ctx context.Context, inv *invocation) error { return runEval(ctx, inv, format) },
	}
}

func runEval(ctx context.Context, inv *invocation, format string) error {
	writers := []func(*eval.Report, io.Writer) error{printEval, prettyjson.Write[*eval.Report], (*eval.Report).WriteJUnit}
	chosen, err := choose(inv.Config, "format", format, "text", "json", "junit")
	if err != nil {
		return err
	}
	snapshot, err := loadDirOrSources(ctx, inv)
	if err != nil {
		return err
	}
	report, err := eval.Run(ctx, snapshot.View(catalog.Everything))
	if err != nil {
		return err
	}
	if skipped := len(snapshot.Skipped()); skipped > 0 {
		fmt.Fprintf(inv.Stderr, "Skills that could not be loaded, and so were not tested: %d. The lint command says why.\n", skipped)
	}
	if err := writers[chosen](report, inv.Stdout); err != nil || report.Count(eval.Failed) == 0 {
		return err
	}
	return exitStatus(1)
}

func printEval(report *eval.Report, out io.Writer) error {
	for _, line := range report.Lines() {
		if _, err := fmt.Fprintln(out, printableLine(line)); err != nil {
			return err
		}
	}
	return nil
}
