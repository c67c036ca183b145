// Command bench measures the server against a floor, plain go-sdk and two other skill servers, on the same skills and in
// interleaved rounds, and judges the performance targets. "make bench" runs it; docs/performance.md has the method.
//
// It writes Markdown to standard output, and exits with 1 if a target is missed or 2 if it could not measure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

var errMissed = errors.New("a target was missed")

type options struct {
	binary, baseline, programs, peers string
	poolDir                           string
	generated, callers                int
	serverNames, caseNames            []string
	rounds, starts, connections       int
	duration                          time.Duration
	profiles, document                string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "bench:", err)
	if errors.Is(err, errMissed) {
		os.Exit(1)
	}
	os.Exit(2)
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	opts, err := parseOptions(args, progress)
	if err != nil {
		return err
	}
	if _, err := cpuTime(os.Getpid()); err != nil {
		return err
	}
	b := &bench{options: opts, results: results{}, progress: progress}
	if b.scratch, err = os.MkdirTemp("", "mcp-skills-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.prepare(); err != nil {
		return err
	}
	if err := b.measureRequests(ctx); err != nil {
		return err
	}
	if err := b.measureStarts(ctx); err != nil {
		return err
	}
	if err := b.measureCompany(ctx); err != nil {
		return err
	}
	if err := b.measureGit(ctx); err != nil {
		return err
	}
	if len(b.results) == 0 {
		return errors.New("none of those servers takes part in those cases; the edit case needs the server tenfold")
	}

	targets := allTargets(b.results, workloads(b.pool))
	report := b.report(targets)
	fmt.Fprint(out, report)
	if b.document != "" {
		if err := updateDocument(b.document, report); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(targets, func(v target) bool { return !v.met() }) {
		return errMissed
	}
	return nil
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&o.binary, "server", "bin/mcp-skills-server", "the server's `binary`")
	flags.StringVar(&o.baseline, "baseline", "", "another `binary` of the server, to run beside it")
	flags.StringVar(&o.programs, "programs", "bin", "the `folder` that holds floor and gosdk")
	flags.StringVar(&o.peers, "peers", ".tools/bench", "the `folder` that the peers are installed in")
	flags.StringVar(&o.poolDir, "pool", "", "a `folder` of skill folders")
	flags.IntVar(&o.generated, "generate", generatedSkills, "how many skills to generate when there is no pool")
	flags.IntVar(&o.callers, "callers", 500, "how many sets of rights a company has; three fifths of them visit")
	others := slices.DeleteFunc(serverNames(), func(name string) bool { return name == ours || name == baseline })
	servers := flags.String("servers", strings.Join(others, ","), "the `servers` to run beside ours")
	cases := flags.String("cases", "", "the `cases` to run (default all)")
	flags.IntVar(&o.rounds, "rounds", 9, "rounds of requests")
	flags.IntVar(&o.starts, "starts", 3, "rounds of start-up and memory")
	flags.IntVar(&o.connections, "connections", 16, "requests in flight")
	flags.DurationVar(&o.duration, "duration", time.Second, "one server's turn in a round")
	flags.StringVar(&o.profiles, "profiles", "", "a `folder` for this server's CPU and heap profiles")
	flags.StringVar(&o.document, "update", "", "a Markdown `file` whose report is replaced")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	list := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
	o.serverNames, o.caseNames = append(list(*servers), ours), list(*cases)
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; separate names with commas", flags.Arg(0))
	case min(o.rounds, o.starts, o.connections, o.callers-fewCallers) < 1 || o.duration <= 0:
		return o, errors.New("-rounds, -starts, -connections and -duration must be above zero, and -callers above 20")
	case o.baseline != "":
		o.serverNames = append(o.serverNames, baseline)
		return o, checkNames("-servers", o.serverNames, serverNames())
	}
	return o, checkNames("-servers", o.serverNames, append(others, ours))
}

func checkNames(flagName string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s has no %q; choose from %s", flagName, name, strings.Join(known, ", "))
		}
	}
	return nil
}
