package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/org/mcp-skills-server/internal/auth"
)

// Files in the scratch folder.
const (
	tokensFile   = "tokens.yaml"
	floorAnswers = "answers.json"
)

// bench is one run.
type bench struct {
	options
	scratch  string
	pool     *pool
	token    string
	results  results
	progress io.Writer
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

func (b *bench) wants(name string) bool {
	return len(b.caseNames) == 0 || slices.Contains(b.caseNames, name)
}

func (b *bench) prepare() (err error) {
	dir := b.poolDir
	if dir == "" {
		dir = b.path("generated")
		if err := generateSkills(dir, b.generated); err != nil {
			return err
		}
	}
	if b.pool, err = readPool(dir); err != nil {
		return err
	}
	known := []string{caseStart, caseIdle, caseEdit, caseGitEdit, caseRights, caseVisit, caseLaptops}
	for _, w := range workloads(b.pool) {
		known = append(known, w.name)
	}
	if err := checkNames("-cases", b.caseNames, known); err != nil {
		return err
	}
	if b.token, err = auth.CreateToken(b.path(tokensFile), auth.Token{Subject: "bench"}); err != nil {
		return err
	}
	if slices.Contains(b.serverNames, tenfold) {
		return b.pool.writeCopies(b.path(tenfold), 10)
	}
	return nil
}

// turn is one server's part in one workload.
type turn struct {
	workload string
	*traffic
}

// measureRequests starts each server once, warms it up, and then has the servers take turns at each workload.
func (b *bench) measureRequests(ctx context.Context) error {
	chosen := slices.DeleteFunc(workloads(b.pool), func(w workload) bool { return !b.wants(w.name) })
	running := map[string]*process{}
	for _, s := range b.servers() {
		offers := slices.ContainsFunc(chosen, func(w workload) bool { return slices.Contains(w.servers, s.name) })
		if !offers {
			continue
		}
		fmt.Fprintln(b.progress, "Starting", s.name)
		p, err := b.start(ctx, s)
		if err != nil {
			return err
		}
		defer p.stop()
		running[s.name] = p
		if s.name == ours {
			err = b.recordForFloor(p, chosen)
		}
		if _, busy := p.awaitQuiet(300 * time.Millisecond); errors.Join(err, busy) != nil {
			return fmt.Errorf("%s: %w", s.name, errors.Join(err, busy))
		}
	}

	var turns []turn
	for _, w := range chosen {
		for _, name := range w.servers {
			if p := running[name]; p != nil {
				t, err := newTraffic(p, w)
				if err == nil {
					_, err = t.measure(b.connections, b.warmUp(name))
				}
				if err != nil {
					return fmt.Errorf("%s, %s: %w", name, w.name, err)
				}
				turns = append(turns, turn{w.name, t})
			}
		}
	}
	if err := b.takeTurns(turns, b.duration); err != nil {
		return err
	}
	if p := running[ours]; p != nil {
		_, peak, err := p.memory()
		if err != nil {
			return err
		}
		b.results.add(wholeRun, ours, sample{memoryMB: peak})
	}
	return b.writeProfiles(turns)
}

func (b *bench) takeTurns(turns []turn, each time.Duration) error {
	for round := range b.rounds {
		fmt.Fprintf(b.progress, "Requests, round %d of %d\n", round+1, b.rounds)
		for _, t := range turns {
			measured, err := t.measure(b.connections, each)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", t.process.server.name, t.workload, err)
			}
			b.results.add(t.workload, t.process.server.name, measured)
		}
		// No server always follows the same one.
		slices.Reverse(turns)
	}
	return nil
}

// warmUp is longer for a runtime that compiles as it goes.
func (b *bench) warmUp(server string) time.Duration {
	if server == typeScript {
		return 4 * b.duration
	}
	return b.duration / 3
}

// writeProfiles runs this server's turns again, since profiling would disturb the measurement.
func (b *bench) writeProfiles(turns []turn) error {
	for _, t := range turns {
		if b.profiles == "" || !t.process.server.observed {
			continue
		}
		save := func(kind, path string) error {
			profile, err := t.process.fetch("/debug/pprof/" + path)
			name := filepath.Join(b.profiles, t.process.server.name+"-"+t.workload+"-"+kind+".pprof")
			return errors.Join(err, os.MkdirAll(b.profiles, 0o755), os.WriteFile(name, profile, 0o644))
		}
		lasts := max(5*b.duration, time.Second)
		var group errgroup.Group
		group.Go(func() error { return save("cpu", fmt.Sprintf("profile?seconds=%.0f", lasts.Seconds())) })
		_, err := t.run(b.connections, lasts, 0)
		if err := errors.Join(err, group.Wait(), save("heap", "heap")); err != nil {
			return err
		}
	}
	return nil
}
