package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/telemetry"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

// recorder fills the server's own histograms. Under synctest each request takes exactly the time given.
type recorder struct{ *telemetry.Telemetry }

func (r recorder) requests(count int, class slo.Class, took time.Duration, end ...func(*telemetry.Record)) {
	for range count {
		record := r.NewRecord()
		record.SetRequest(telemetry.Request{Method: "tools/call", Arrived: time.Now().Add(-took)})
		record.StartMetrics()
		record.SetClass(class)
		for _, outcome := range end {
			outcome(record)
		}
		record.End()
	}
}

// meets records 19 events for each objective but those named, each exactly at its tightest threshold.
func (r recorder) meets(except ...string) {
	for _, objective := range slo.Objectives() {
		switch {
		case objective.Threshold == 0 || objective.Name == "init_tail" || strings.Contains(strings.Join(except, " "), objective.Name):
		case objective.Metric == slo.HandshakeMetric:
			for range 19 {
				r.Transport.SessionEstablished(objective.Threshold)
			}
		default:
			r.requests(19, objective.Class, objective.Threshold)
		}
	}
}

func (r recorder) scrape(t *testing.T) []*dto.MetricFamily {
	t.Helper()
	response := httptest.NewRecorder()
	r.MetricsHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	families, err := parseMetrics(response.Body)
	harness.Must(t, err)
	return families
}

func TestVerdictOnRecordedHistograms(t *testing.T) {
	const ms = time.Millisecond
	serverError := func(r *telemetry.Record) { r.Fail(-32603, nil) }
	callerError := func(r *telemetry.Record) { r.Fail(-32602, nil) }
	searches := []string{"search_fast", "search_balanced", "search_deep"}
	for name, test := range map[string]struct {
		earlier, during func(recorder)
		without         []string
		seen            traffic
		exit            int
		want            string
	}{
		"at every threshold":   {want: "call 95% within 100ms 19 100.00% p95 97.5ms met"},
		"one in twenty slow":   {during: func(r recorder) { r.requests(1, slo.List, 51*ms) }, want: "list 95% within 50ms 20 95.00% p95 50ms met"},
		"two in twenty-one":    {during: func(r recorder) { r.requests(2, slo.List, 51*ms) }, exit: exitMissed, want: "Not met: list."},
		"only the tail":        {during: func(r recorder) { r.requests(1, slo.Init, 501*ms) }, exit: exitMissed, want: "Not met: init_tail."},
		"past the last bucket": {during: func(r recorder) { r.requests(5, slo.Ping, time.Hour) }, exit: exitMissed, want: "p95 30s MISSED"},
		"slow handshakes": {
			during: func(r recorder) {
				r.Transport.SessionEstablished(2 * time.Second)
				r.Transport.SessionEstablished(2 * time.Second)
			},
			exit: exitMissed, want: "Not met: session.",
		},
		"one fault in a thousand": {
			during: func(r recorder) { r.requests(999-7*19, slo.None, 0); r.requests(1, slo.Call, 0, serverError) },
			want:   "availability 99.9% succeed 1000 99.90% - met",
		},
		"slow faults spend one budget": {during: func(r recorder) { r.requests(9, slo.Call, time.Minute, serverError) }, exit: exitMissed, want: "Not met: availability."},
		"mistakes, cancellations and streams": {
			during: func(r recorder) {
				r.requests(50, slo.Call, time.Minute, callerError)
				r.requests(50, slo.Call, time.Minute, (*telemetry.Record).Cancelled)
				r.requests(50, slo.None, time.Minute)
			},
			want: "Every objective is met.",
		},
		"trouble before the run": {
			earlier: func(r recorder) { r.requests(50, slo.Call, time.Minute); r.requests(50, slo.Call, 0, serverError) }, want: "Every objective is met.",
		},
		"a good past hides nothing": {
			earlier: func(r recorder) { r.requests(500, slo.Call, 0) }, during: func(r recorder) { r.requests(2, slo.Call, time.Second) },
			exit: exitMissed, want: "Not met: call.",
		},
		"no evidence":           {without: []string{"ping"}, exit: exitMissed, want: "ping 95% within 10ms 0 - - NO EVENTS"},
		"search not offered":    {without: searches, want: "search_deep 95% within 1s 0 - - not offered"},
		"search never answered": {without: searches, seen: traffic{searched: true}, exit: exitMissed, want: "Not met: search_fast, search_balanced, search_deep."},
		"another's metrics":     {seen: traffic{answered: 1000}, exit: exitNotMeasured, want: "the same single replica"},
		"requests lost on the way": {
			seen: traffic{answered: 133, failed: 40, lastFailure: errors.New("connection reset")},
			exit: exitNotMeasured, want: "40 of the checker's 173 requests failed, the last with: connection reset",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tel, err := telemetry.New(telemetry.Options{Stderr: io.Discard, Transport: telemetry.TransportHTTP})
				harness.Must(t, err)
				defer func() { harness.Must(t, tel.Shutdown(context.Background())) }()
				r := recorder{tel}
				if test.earlier != nil {
					test.earlier(r)
				}
				m := measurement{before: r.scrape(t), traffic: test.seen}
				r.meets(test.without...)
				if test.during != nil {
					test.during(r)
				}
				m.after = r.scrape(t)

				var output strings.Builder
				if exit := m.report(&output, &output); exit != test.exit || !strings.Contains(oneLine(output.String()), test.want) {
					t.Errorf("exit code %d; want %d and %q in:\n%s", exit, test.exit, test.want, &output)
				}
			})
		})
	}
}

func oneLine(table string) string { return strings.Join(strings.Fields(table), " ") }
