package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

const shedMetric = "mcp_server_shed_total"

// scrape is the server's metrics at one moment.
type scrape struct {
	families map[string]*dto.MetricFamily
	series   int
	// marked says that a name which a caller made up has become a label.
	marked bool
}

// scrape counts a failure as a breach, and then returns no metrics.
func (t *trial) scrape(ctx context.Context) scrape { return t.scrapeOf(ctx, t.admin) }

func (t *trial) scrapeOf(ctx context.Context, admin *mcpclient.Client) scrape {
	text, err := admin.Get(ctx, "/metrics").Content()
	var s scrape
	if err == nil {
		s, err = parseScrape(text)
	}
	t.expect(err == nil || ctx.Err() != nil, "a scrape failed: %v", err)
	return s
}

func parseScrape(text []byte) (scrape, error) {
	families, err := mcpclient.ParseMetrics(bytes.NewReader(text))
	s := scrape{families: families, marked: bytes.Contains(text, []byte(marker))}
	for line := range bytes.Lines(text) {
		if line[0] != '#' {
			s.series++
		}
	}
	return s, err
}

// scrapeLive collects the garbage first, so that the heap is what the server still holds. It takes two collections to
// empty a sync.Pool.
func (t *trial) scrapeLive(ctx context.Context, admin *mcpclient.Client) scrape {
	for range 2 {
		_, err := admin.Get(ctx, "/debug/pprof/heap?gc=1").Content()
		t.expect(err == nil || ctx.Err() != nil, "a collection failed: %v", err)
	}
	return t.scrapeOf(ctx, admin)
}

// sum adds up a counter's or gauge's series: all, or those with one of the label values.
func (s scrape) sum(name string, values ...string) int64 { return int64(s.exactSum(name, values...)) }

func (s scrape) exactSum(name string, values ...string) (total float64) {
	for _, series := range s.families[name].GetMetric() {
		wanted := func(label *dto.LabelPair) bool { return slices.Contains(values, label.GetValue()) }
		if len(values) == 0 || slices.ContainsFunc(series.GetLabel(), wanted) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return total
}

// shed says in words how much each limit has turned away.
func (s scrape) shed() string {
	var counts []string
	for _, series := range s.families[shedMetric].GetMetric() {
		if count := series.GetCounter().GetValue(); count > 0 {
			counts = append(counts, fmt.Sprintf("%.0f `%s`", count, series.GetLabel()[0].GetValue()))
		}
	}
	return strings.Join(counts, ", ")
}

func (s scrape) all() []*dto.MetricFamily { return slices.Collect(maps.Values(s.families)) }

func (s scrape) goroutines() int64 { return s.sum("go_goroutines") }

func (s scrape) openFiles() int64 { return s.sum("process_open_fds") }

func (s scrape) heap() int64 { return s.sum("go_memstats_heap_alloc_bytes") }

func (s scrape) resident() int64 { return s.sum("process_resident_memory_bytes") }

func (s scrape) cpu() time.Duration {
	return time.Duration(s.exactSum("process_cpu_seconds_total") * float64(time.Second))
}

// workInProgress is zero on a server at rest.
func (s scrape) workInProgress() int64 {
	return s.sum("mcp_server_requests_in_flight") + s.sum("mcp_server_streams_open") + s.sum("mcp_server_sessions_open")
}

// label returns a label's value in the first series of a metric.
func (s scrape) label(name, label string) string {
	for _, series := range s.families[name].GetMetric() {
		for _, pair := range series.GetLabel() {
			if pair.GetName() == label {
				return pair.GetValue()
			}
		}
	}
	return ""
}
