// Command soak holds the real server under each kind of stress in turn, on loopback and under a memory cap, and judges
// how it held up. It prints a Markdown table. See docs/overload.md.
package main

import (
	"context"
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

const (
	exitHeld = iota
	exitBreached
	exitNotRun
)

type options struct {
	binary string
	// duration is that of the mixed traffic, and burst that of each flood.
	duration, burst time.Duration
	scale           float64
	memoryCap       int64
	checkTiming     bool
}

// scaled returns the share of a full-size count that this run uses, which is at least least.
func (o options) scaled(full, least int) int { return max(least, int(float64(full)*o.scale)) }

// timeout returns a timeout of the server's, shortened with the scale so that a small run is also a quick one.
func (o options) timeout(full time.Duration) time.Duration {
	return max(2*time.Second, time.Duration(float64(full)*min(o.scale, 1)))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	exit := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(exit)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var opts options
	flags := flag.NewFlagSet("soak", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&opts.binary, "binary", "bin/mcp-skills-server", "the server to test")
	names := flags.String("scenario", "all", "which to run, with commas between: "+strings.Join(scenarioNames(), ", "))
	flags.DurationVar(&opts.duration, "duration", 10*time.Minute, "how long the mixed traffic lasts; the replicas take three tenths of it")
	flags.DurationVar(&opts.burst, "burst", 20*time.Second, "how long each flood lasts")
	flags.Float64Var(&opts.scale, "scale", 1, "multiplies the numbers of skills, clients, streams and sessions; at most 1")
	capMiB := flags.Int64("memory-cap", 512, "the most resident memory that the server may take, in MiB")
	flags.BoolVar(&opts.checkTiming, "timing", true, "judge latencies too; turn it off on a busy machine")
	if flags.Parse(args) != nil {
		return exitNotRun
	}
	opts.memoryCap = *capMiB << 20
	chosen, err := choose(*names)
	if err == nil && (flags.NArg() > 0 || opts.duration <= 0 || opts.burst <= 0 || opts.memoryCap <= 0 || !(opts.scale > 0 && opts.scale <= 1)) {
		err = fmt.Errorf("-duration, -burst and -memory-cap must be above 0, -scale above 0 and at most 1, and nothing may follow the flags")
	}
	if err != nil {
		fmt.Fprintln(stderr, "soak:", err)
		return exitNotRun
	}

	var results []*result
	exit := exitHeld
	for _, scenario := range chosen {
		fmt.Fprintf(stderr, "soak: running %s\n", scenario.name)
		result, err := try(ctx, opts, scenario)
		if err != nil {
			fmt.Fprintf(stderr, "soak: %s was not run to its end: %v\n", scenario.name, err)
			exit = exitNotRun
			break
		}
		if results = append(results, result); len(result.breaches) > 0 {
			exit = exitBreached
		}
	}
	report(stdout, opts, results)
	return exit
}

func choose(names string) ([]scenario, error) {
	all := scenarios()
	if names == "all" {
		return all, nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(scenarioNames(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q; choose from %s", name, strings.Join(scenarioNames(), ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
