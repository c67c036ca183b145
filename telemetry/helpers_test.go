package telemetry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/org/mcp-skills-server/telemetry"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

// disk is a destination that can fill up, or stop being read.
type disk struct {
	mu       sync.Mutex
	content  bytes.Buffer
	full     bool
	capacity int // bytes still taken while full
	stalled  chan struct{}
}

func (d *disk) Write(p []byte) (int, error) {
	if d.stalled != nil {
		<-d.stalled
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full && len(p) > d.capacity {
		n, _ := d.content.Write(p[:d.capacity])
		d.capacity = 0
		return n, syscall.ENOSPC
	}
	return d.content.Write(p)
}

func (d *disk) setFull(full bool, capacity int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full, d.capacity = full, capacity
}

func (d *disk) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.content.String()
}

type fixture struct {
	*telemetry.Telemetry
	t      *testing.T
	stderr *disk
}

func start(t *testing.T, options telemetry.Options) fixture {
	t.Helper()
	stderr, ok := options.Stderr.(*disk)
	if !ok {
		stderr = &disk{}
		options.Stderr = stderr
	}
	tel, err := telemetry.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tel.Shutdown(context.Background()) })
	return fixture{tel, t, stderr}
}

func (f fixture) begin(ctx context.Context, request telemetry.Request) (context.Context, *telemetry.Record) {
	record := f.NewRecord()
	record.SetRequest(request)
	return record.Start(telemetry.WithRecord(ctx, record)), record
}

func (f fixture) serve(request telemetry.Request, handle func(*telemetry.Record)) *telemetry.Record {
	_, record := f.begin(context.Background(), request)
	if handle != nil {
		handle(record)
	}
	record.End()
	return record
}

func (f fixture) load(id string) (err error) {
	f.serve(telemetry.Request{Method: "tools/call", Subject: "alice", ClientName: "claude-code"}, func(r *telemetry.Record) {
		err = r.Loaded(&telemetry.Load{ID: id, Name: id, Digest: "sha256:abc"})
	})
	return err
}

// logs shuts down, and returns all that was written.
func (f fixture) logs() string {
	f.t.Helper()
	if err := f.Shutdown(context.Background()); err != nil {
		f.t.Fatal(err)
	}
	return f.stderr.String()
}

func (f fixture) scrape(accept string) string {
	response, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept", accept)
	f.MetricsHandler().ServeHTTP(response, request)
	return response.Body.String()
}

// metric adds up the series of a name that have all the labels, each written as name="value".
func (f fixture) metric(name string, labels ...string) (sum float64, series int) {
lines:
	for line := range strings.Lines(f.scrape("text/plain")) {
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue lines
			}
		}
		value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		sum, series = sum+value, series+1
	}
	return sum, series
}

func (f fixture) want(value float64, name string, labels ...string) {
	f.t.Helper()
	if got, series := f.metric(name, labels...); got != value || series == 0 {
		f.t.Errorf("%s%v = %v in %d series, want %v", name, labels, got, series, value)
	}
}

func (f fixture) dropped(signal string) int {
	sum, _ := f.metric("mcp_skills_telemetry_dropped_total", `signal="`+signal+`"`)
	return int(sum)
}

func jsonLines(t *testing.T, text string) (lines []map[string]any) {
	t.Helper()
	for line := range strings.Lines(text) {
		var fields map[string]any
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		lines = append(lines, fields)
	}
	return lines
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}
