package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/internal/devtools/company"
	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
	"github.com/org/mcp-skills-server/internal/export/discovery"
)

// The steps of a laptop's day.
const (
	caseLaptops = "laptops"

	stepLogin    = "A login"
	stepRefresh  = "A refresh of its token"
	stepDownload = "A first download"
	stepConnect  = "A poll on a new connection"
	stepPoll     = "A poll that finds no change"
	stepUpdate   = "A poll that finds one skill changed"

	connectionKB = "kB for a connection"
	// pollRate is what each of two replicas gets from 10,000 laptops. A request costs more on a server that sleeps in between.
	pollRate = 1250
)

// laptop sends what "--source https://HOST" does, over HTTP/2 on a connection of its own.
type laptop struct {
	*mcpclient.Client
	login    *company.Login
	received *atomic.Int64
	etag     string
	digests  map[string]bool
}

func (l *laptop) get(ctx context.Context, path, etag string) mcpclient.Response {
	request := l.Request(ctx, http.MethodGet, path, nil)
	request.Header = http.Header{"Authorization": {"Bearer " + l.login.AccessToken()}, "Accept-Encoding": {"gzip"}}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	got := l.Do(request)
	l.received.Add(int64(len(got.Body)))
	return got
}

// poll fails unless it finds a change exactly when it should.
func (l *laptop) poll(ctx context.Context, changed bool) error {
	got := l.get(ctx, discovery.IndexPath, l.etag)
	if !changed {
		return errors.Join(got.Err, require(got.Status == http.StatusNotModified, "HTTP 304"))
	}
	body, err := got.Content()
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if got.Header.Get("Content-Encoding") == "gzip" {
		plain, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return err
		}
		decoder = json.NewDecoder(plain)
	}
	var index discovery.Index
	if err := decoder.Decode(&index); err != nil {
		return err
	}
	known := len(l.digests)
	for _, entry := range index.Skills {
		if !l.digests[entry.Digest] {
			if _, err := l.get(ctx, discovery.ArchivePath(entry.ID), "").Content(); err != nil {
				return err
			}
			l.digests[entry.Digest] = true
		}
	}
	l.etag = got.Header.Get("ETag")
	return require(len(l.digests) > known, "a new archive")
}

// fleet is the company's laptops and their server.
type fleet struct {
	*companyBench
	process  *process
	laptops  []*laptop
	received atomic.Int64
}

func (c *companyBench) measureLaptops(ctx context.Context) error {
	for round := range c.starts {
		fmt.Fprintf(c.progress, "Laptops, round %d of %d\n", round+1, c.starts)
		if err := c.laptopsDay(ctx, round); err != nil {
			return fmt.Errorf("laptops: %w", err)
		}
	}
	return nil
}

func (c *companyBench) laptopsDay(ctx context.Context, round int) (err error) {
	pemFile := c.path("tls.pem")
	s := c.server(teams, "", teams, "--tls-cert-file", pemFile, "--tls-key-file", pemFile, "--pprof")
	if s.tls, err = company.WriteCertificate(pemFile); err != nil {
		return err
	}
	f := &fleet{companyBench: c}
	if f.process, err = c.start(ctx, s); err != nil {
		return err
	}
	defer f.process.stop()
	for range c.callers {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.tls.Clone(), ForceAttemptHTTP2: true}}
		defer client.CloseIdleConnections()
		f.laptops = append(f.laptops, &laptop{Client: &mcpclient.Client{URL: f.process.endpoint.url(), HTTP: client, Timeout: timeout}, received: &f.received, digests: map[string]bool{}})
	}
	poll := func(changed bool) func(int, *laptop) error {
		return func(_ int, l *laptop) error { return l.poll(ctx, changed) }
	}
	// Each step runs only if those before it have.
	step := func(name string, workers, times int, work func(int, *laptop) error) {
		if err == nil {
			err = f.measureStep(ctx, name, workers, times, work)
		}
	}
	step(stepLogin, 1, 1, func(i int, l *laptop) (err error) {
		l.login, err = c.provider.LogIn(l.HTTP.Transport, l.URL, i)
		return err
	})
	step(stepRefresh, 1, 1, func(_ int, l *laptop) error { return l.login.Refresh(l.HTTP.Transport) })
	step(stepDownload, c.connections, 1, poll(true))
	step(stepPoll, c.connections, 5, poll(false))
	step(stepConnect, c.connections, 1, func(_ int, l *laptop) error {
		l.HTTP.CloseIdleConnections()
		return l.poll(ctx, false)
	})
	if err == nil {
		err = f.editSharedSkill(round)
	}
	step(stepUpdate, c.connections, 1, poll(true))
	if err != nil {
		return err
	}
	return f.measureConnections(ctx)
}

// measureStep has every laptop do the work so many times, and records what it costs the server once.
func (f *fleet) measureStep(ctx context.Context, name string, workers, times int, work func(int, *laptop) error) error {
	before, err := f.process.awaitQuiet(f.duration / 3)
	if err != nil {
		return err
	}
	f.received.Store(0)
	pace := rate.NewLimiter(pollRate, 1)
	for range times {
		var group errgroup.Group
		group.SetLimit(workers)
		for i, l := range f.laptops {
			group.Go(func() error { return errors.Join(pace.Wait(ctx), work(i, l)) })
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("%s: %w", strings.ToLower(name), err)
		}
	}
	after, err := f.process.awaitQuiet(20 * time.Millisecond)
	count := float64(times * len(f.laptops))
	f.results.add(name, teams, sample{cpuMicros: 1000 * millis(after-before) / count, wireBytes: float64(f.received.Load()) / count})
	return err
}

func (f *fleet) editSharedSkill(round int) error {
	edited := f.pool.plain[2]
	edited.text += fmt.Sprintf("\nOne more line, number %d.\n", round)
	if err := edited.write(filepath.Join(f.path(teams), "shared")); err != nil {
		return err
	}
	return f.process.awaitServing(edited)
}

// measureConnections adds idle connections, and compares live memory.
func (f *fleet) measureConnections(ctx context.Context) error {
	before, err := f.process.liveBytes()
	if err != nil {
		return err
	}
	added := min(3*len(f.laptops), 1400) // With the laptops' own, they stay under --max-connections.
	for i := range added {
		l := f.laptops[i%len(f.laptops)]
		l.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: f.process.endpoint.tls.Clone(), ForceAttemptHTTP2: true}}
		defer l.HTTP.CloseIdleConnections()
		if err := l.poll(ctx, false); err != nil {
			return err
		}
	}
	after, err := f.process.liveBytes()
	f.results.add(stepConnect, teams, sample{connectionKB: (after - before) / 1000 / float64(added)})
	return err
}

// liveBytes returns the heap and the stacks after a collection. It takes two to empty a sync.Pool.
func (p *process) liveBytes() (total float64, err error) {
	var text []byte
	for _, path := range []string{"/debug/pprof/heap?gc=1", "/debug/pprof/heap?gc=1", "/metrics"} {
		if text, err = p.fetch(path); err != nil {
			return 0, err
		}
	}
	families, err := mcpclient.ParseMetrics(bytes.NewReader(text))
	for _, name := range []string{"go_memstats_heap_alloc_bytes", "go_memstats_stack_inuse_bytes"} {
		for _, series := range families[name].GetMetric() {
			total += series.GetGauge().GetValue()
		}
	}
	return total, err
}

func (b *bench) laptopCosts() *table {
	t := &table{heading: "What a laptop costs the server", columns: []string{"Step", "CPU, µs", "Index and archives, bytes", "Live memory, kB"}, labels: 1}
	for _, step := range []string{stepLogin, stepRefresh, stepDownload, stepPoll, stepConnect, stepUpdate} {
		cell := func(quantity string) string {
			if measured := b.results[figure{step, teams, quantity}]; len(measured) > 0 && measured.median() > 0 {
				return measured.String()
			}
			return ""
		}
		if cell(cpuMicros) != "" {
			t.add(step, cell(cpuMicros), cell(wireBytes), cell(connectionKB))
		}
	}
	return t
}
