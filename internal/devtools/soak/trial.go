package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/launch"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

// result is what one scenario measured, and which promises it saw broken.
type result struct {
	name string
	// load says in words what was done to the server.
	load                      string
	before, after             scrape
	peakMemory                int64
	peakGoroutines, peakFiles int64
	probes, loads             timings
	breaches                  []string
}

// trial is one scenario on its way to a result.
type trial struct {
	options
	scenario  scenario
	server    *server
	skills    *skills
	collector *collector
	// hostile applies the stress, while ordinary goes about its business.
	hostile, ordinary, admin *mcpclient.Client

	mu sync.Mutex
	result
	reported map[string]bool
}

// expect records a breach unless ok. Each kind is recorded once, however many clients meet it.
func (t *trial) expect(ok bool, format string, args ...any) bool {
	if ok {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reported[format] {
		t.reported[format] = true
		t.breaches = append(t.breaches, fmt.Sprintf(format, args...))
	}
	return false
}

func (t *trial) describe(format string, args ...any) { t.load = fmt.Sprintf(format, args...) }

// try returns an error only if the scenario could not be judged.
func try(ctx context.Context, opts options, scenario scenario) (*result, error) {
	if _, _, err := launch.Memory(os.Getpid()); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "soak")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	t := &trial{options: opts, scenario: scenario, collector: startCollector(), result: result{name: scenario.name}, reported: map[string]bool{}}
	defer t.collector.Close()
	if scenario.run != nil {
		err := scenario.run(ctx, t, dir)
		return &t.result, errors.Join(err, ctx.Err())
	}
	if t.skills, err = writeSkills(filepath.Join(dir, "skills"), opts.scaled(2000, 20)); err != nil {
		return nil, err
	}
	var flags []string
	if scenario.flags != nil {
		flags = scenario.flags(opts)
	}
	if t.server, err = startServer(ctx, opts, dir, flags, t.collector.environment(scenario.traceAll)); err != nil {
		return nil, err
	}
	defer t.server.kill()
	t.hostile, t.ordinary = newClient(t.server.url, t.server.hostileToken), newClient(t.server.url, t.server.ordinaryToken)
	t.admin = newClient(t.server.adminURL, "")

	if err := t.runGuarded(ctx); err != nil {
		// Whatever else failed did so because the run was cut short.
		t.breaches = []string{err.Error()}
	} else if err := t.server.stop(); err != nil {
		t.expect(false, "the server did not shut down cleanly: %v", err)
	}
	return &t.result, ctx.Err()
}

// runGuarded runs the scenario under the memory cap and a deadline, and returns what cut it short.
func (t *trial) runGuarded(ctx context.Context) error {
	longest := t.duration + t.burst + 10*requestTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, longest, fmt.Errorf("the scenario did not end within %s", longest))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer background(ctx, func(ctx context.Context) { t.enforceCap(ctx, abort) })()

	for round := range 2 {
		t.runSession(ctx, t.ordinary, round, nil)
	}
	t.ordinary.HTTP.CloseIdleConnections()
	t.before, t.loads = t.scrapeLive(ctx, t.admin), nil

	stopWatching := background(ctx, t.probe, t.sample, t.bystand)
	t.scenario.load(ctx, t)
	stopWatching()
	t.hostile.HTTP.CloseIdleConnections()
	t.ordinary.HTTP.CloseIdleConnections()
	t.checkResults(ctx)
	return errors.Join(context.Cause(ctx), t.checkCap())
}

// background runs jobs until stop is called, which waits for them.
func background(ctx context.Context, jobs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// pause reports whether ctx outlasted the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// eventually reports whether done became true within requestTimeout.
func eventually(ctx context.Context, done func() bool) bool {
	for deadline := time.Now().Add(requestTimeout); !done(); {
		if time.Now().After(deadline) || !pause(ctx, 250*time.Millisecond) {
			return false
		}
	}
	return true
}

// spread has so many workers do job(0), job(1) and so on while more allows, and returns how many were done.
func spread(ctx context.Context, workers int, more func(n int) bool, job func(n int)) int {
	var next, done atomic.Int64
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for n := int(next.Add(1) - 1); more(n) && ctx.Err() == nil; n = int(next.Add(1) - 1) {
				job(n)
				done.Add(1)
			}
		})
	}
	running.Wait()
	return int(done.Load())
}

func upTo(count int) func(int) bool { return func(n int) bool { return n < count } }

func during(duration time.Duration) func(int) bool {
	end := time.Now().Add(duration)
	return func(int) bool { return time.Now().Before(end) }
}
