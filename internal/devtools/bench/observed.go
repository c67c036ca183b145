package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/org/mcp-skills-server/telemetry/slo"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const (
	sampledShare = 0.1
	// unexported is how many sampled requests may still wait in the server: two of OpenTelemetry's batches.
	unexported = 2 * 512 / 4
)

// collector receives OTLP over HTTP, and counts the requests that were traced.
type collector struct {
	*httptest.Server
	requests atomic.Int64
}

func newCollector() *collector {
	c := &collector{}
	c.Server = httptest.NewServer(c)
	return c
}

func (c *collector) env() []string {
	return []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL,
		"OTEL_TRACES_SAMPLER=parentbased_traceidratio", fmt.Sprint("OTEL_TRACES_SAMPLER_ARG=", sampledShare),
	}
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var traces tracepb.TracesData
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &traces) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	for _, resource := range traces.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if span.GetKind() == tracepb.Span_SPAN_KIND_SERVER {
					c.requests.Add(1)
				}
			}
		}
	}
}

// verifyTelemetry fails unless the requests just answered were all logged and counted, a tenth of all so far were
// traced, and nothing was dropped: a server that shed its telemetry would look faster than it is.
func (p *process) verifyTelemetry(requests int) error {
	if p.traces == nil {
		return nil
	}
	p.answered += requests
	expected := sampledShare * float64(p.answered)
	leastTraced := int64(expected - 6*math.Sqrt(expected) - unexported)
	lines := &lineCounter{log: p.log}
	for deadline := time.Now().Add(10 * time.Second); lines.count() < requests || p.traces.requests.Load() < leastTraced; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d of %d requests were logged, and %d of %d traced", lines.count(), requests, p.traces.requests.Load(), p.answered)
		}
	}
	totals, err := p.scrape()
	if err != nil {
		return err
	}
	// A connection's last request is counted just after its answer is written.
	counted := totals[slo.OperationMetric+"_count"] + totals["mcp_server_requests_in_flight"]
	if dropped := totals["mcp_skills_telemetry_dropped_total"]; dropped > 0 || counted < float64(p.answered) {
		return fmt.Errorf("the metrics count %.0f of %d requests, and %.0f dropped log lines or spans", counted, p.answered, dropped)
	}
	return p.log.Truncate(0)
}

// lineCounter counts the log lines that end a request, as the file grows.
type lineCounter struct {
	log    *os.File
	offset int64
	found  int
}

func (c *lineCounter) count() int {
	reader := bufio.NewReaderSize(io.NewSectionReader(c.log, c.offset, math.MaxInt64-c.offset), 1<<20)
	for {
		line, err := reader.ReadString('\n')
		if err != nil {
			return c.found
		}
		c.offset += int64(len(line))
		if strings.Contains(line, " complete: ") {
			c.found++
		}
	}
}

// scrape returns the sum of each metric's series.
func (p *process) scrape() (map[string]float64, error) {
	text, err := p.fetch("/metrics")
	totals := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 64); err == nil && line[0] != '#' {
			totals[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	return totals, err
}

func (p *process) fetch(adminPath string) ([]byte, error) {
	client := mcpclient.Client{URL: "http://" + p.admin, Timeout: timeout, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	return client.Get(context.Background(), adminPath).Content()
}
