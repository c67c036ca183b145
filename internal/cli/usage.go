package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/prettyjson"
	"github.com/org/mcp-skills-server/internal/usage"
)

type usageFlags struct{ format, since, until string }

func usageCommand() *command {
	var f usageFlags
	return &command{
		name: "usage", args: "LOG...", minArgs: 1, maxArgs: anyNumber,
		summary: "Report what is used and missing, from JSON logs",
		about:   "Each LOG is a file, which may be compressed with gzip, or - for stdin. Give the sources too, to list the skills that were never used.",
		examples: []example{
			{"Report on last week", "usage --since 7d --skills-dir ./skills logs/*.json.gz"},
			{"Make a spreadsheet", "usage --since 2026-11-01 --until 2026-12-01 --format csv - < server.json"},
		},
		settings: []string{"skills-dir", "source", "exclude", "demo"},
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&f.format, "format", "text", "Output `FORMAT`: text, json or csv")
			flags.StringVar(&f.since, "since", "", "Start at `TIME`: a date in UTC, an RFC 3339 time, or an age such as 7d or 12h")
			flags.StringVar(&f.until, "until", "", "End before `TIME`")
		},
		run: f.run,
	}
}

func (f *usageFlags) run(ctx context.Context, inv *invocation) (err error) {
	writers := []func(*usage.Report, io.Writer) error{(*usage.Report).WriteText, prettyjson.Write[*usage.Report], (*usage.Report).WriteCSV}
	chosen, err := choose(inv.Config, "format", f.format, "text", "json", "csv")
	if err != nil {
		return err
	}
	var tally usage.Tally
	if tally.Since, err = parseTime("--since", f.since); err != nil {
		return err
	}
	if tally.Until, err = parseTime("--until", f.until); err != nil {
		return err
	}
	var served []string
	if sources := inv.Config.Catalog; inv.Config.IsSet("skills-dir") || len(sources.Sources) > 0 || sources.Demo {
		snapshot, err := app.LoadSnapshot(ctx, inv.Config)
		if err != nil {
			return err
		}
		served = []string{}
		for _, s := range snapshot.Skills() {
			served = append(served, s.ID)
		}
	} else {
		fmt.Fprintln(inv.Stderr, "Give --skills-dir or --source to list the skills that were never used.")
	}
	for _, name := range inv.Args {
		if err := readLog(&tally, name, inv.Stdin); err != nil {
			return errcode.New(errcode.InvalidSetting, "The log cannot be read: %v", err).With("Path", name).WithFix("Name the files that --log-json-file or --log-format json wrote.")
		}
	}
	if tally.OnlyBadLines() {
		return errcode.New(errcode.InvalidSetting, "No line is a JSON log line of this server").WithFix("Run the server with --log-format json or --log-json-file, and give those logs.")
	}
	return writers[chosen](tally.Report(served), inv.Stdout)
}

func readLog(tally *usage.Tally, name string, stdin io.Reader) error {
	if name == "-" {
		return tally.Read(stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return tally.Read(file)
}

func parseTime(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return time.Now().AddDate(0, 0, -days), nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	return time.Time{}, errcode.New(errcode.InvalidSetting, "%s %.40q is not a time", flag, text).WithFix("Write a date such as 2026-11-01, or an age such as 7d or 12h.")
}
