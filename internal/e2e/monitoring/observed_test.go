package monitoring_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/telemetry/slo"
)

const samples = slo.OperationMetric + "_count"

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

func traceParent(trace, span int) string { return fmt.Sprintf("00-%s-%016x-01", traceID(trace), span) }

// adminToken returns a tokens file and the one token in it.
func adminToken(t *testing.T) (file, token string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "tokens.yaml")
	output := harness.Command{Args: []string{"token", "create", "--subject", "sre", "--admin", "--tokens-file", file}}.Output(t)
	return file, strings.TrimSpace(output)
}

func serverSpan(t *testing.T, collector *harness.Collector, trace string) (found harness.Span) {
	t.Helper()
	harness.Eventually(t, "a server span in trace "+trace, func() bool {
		return slices.ContainsFunc(collector.Spans(), func(span harness.Span) bool {
			found = span
			return span.TraceID == trace && span.Attributes["mcp.method.name"] != ""
		})
	})
	return found
}

// waitForSum polls, because a request is counted just after its reply.
func waitForSum(t *testing.T, scrape func() harness.Metrics, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(name, labels, " to be ", want), func() bool { return scrape().Sum(name, labels...) == want })
}

func TestRefusedRequestsGetASpanASampleAndALine(t *testing.T) {
	t.Parallel()
	collector, admin := harness.StartCollector(t), harness.FreeAddress(t)
	tokens, token := adminToken(t)
	server := harness.Command{Env: collector.Env(), Args: []string{
		"--skills-dir", harness.Skills(t, "deploy"), "--tokens-file", tokens, "--admin-listen", admin, "--max-message-size", "64KiB",
	}}.HTTP(t)
	scrape := func() harness.Metrics { return harness.Get(t, "http://"+admin+"/metrics").Metrics(t) }
	ping := harness.Request(t, 1, "ping", nil)

	rejections := []struct {
		name, body string
		headers    []string
		errorType  string
	}{
		{"no token", ping, []string{"Authorization", ""}, "401"},
		{"a wrong token", ping, harness.Bearer("mss_wrong"), "401"},
		{"a foreign origin", ping, []string{"Origin", "https://elsewhere.example"}, "403"},
		{"a foreign host", ping, []string{"Host", "elsewhere.example"}, "403"},
		{"a wrong content type", ping, []string{"Content-Type", "text/plain"}, "415"},
		{"a body past the limit", strings.Repeat(" ", 70<<10) + ping, nil, "413"},
		{"an unknown session", ping, []string{"Mcp-Session-Id", "made-up"}, "404"},
		{"broken JSON", "{", nil, "400"},
		{"an unknown method", harness.Request(t, 1, "no/such", nil), nil, "-32601"},
		{"an unknown tool", harness.Request(t, 1, "tools/call", harness.Object{"name": "missing"}), nil, "-32602"},
	}
	byType := map[string]float64{}
	for i, rejection := range rejections {
		server.Post(t, rejection.body, slices.Concat(harness.Bearer(token), []string{"Traceparent", traceParent(i+1, 1)}, rejection.headers)...)
		span := serverSpan(t, collector, traceID(i+1))
		if !span.Failed || span.Attributes["error.type"] != rejection.errorType {
			t.Errorf("%s: want a failed span with error.type %s, got %v", rejection.name, rejection.errorType, span.Attributes)
		}
		harness.Contains(t, server.WaitForField(t, "trace_id", traceID(i+1)), "[WARNING]", "error_type="+span.Attributes["error.type"])
		byType[span.Attributes["error.type"]]++
	}
	for errorType, want := range byType {
		waitForSum(t, scrape, want, samples, "error_type", errorType)
	}
	metrics := scrape()
	if all, callers := metrics.Sum(slo.RequestsMetric), metrics.Sum(slo.RequestsMetric, "outcome", "caller_error"); all != callers || int(all) != len(rejections) {
		t.Errorf("%d refusals were counted as %v requests, of which %v spend no budget", len(rejections), all, callers)
	}
}

func TestStdioIsObservedToo(t *testing.T) {
	t.Parallel()
	collector, admin := harness.StartCollector(t), harness.FreeAddress(t)
	server := harness.Command{Env: collector.Env(), Args: []string{"--skills-dir", harness.Skills(t, "deploy"), "--admin-listen", admin}}.Stdio(t)
	scrape := func() harness.Metrics { return harness.Get(t, "http://"+admin+"/metrics").Metrics(t) }
	server.Initialize(t, "2025-11-25")
	server.Send(t, "{")
	server.Call(t, "tools/call", harness.Object{"name": "deploy", "_meta": harness.Object{"traceparent": traceParent(1, 2)}})

	collector.WaitForSpan(t, "unknown", "error.type", "-32700", "network.transport", "pipe")
	if span := collector.WaitForSpan(t, "tools/call deploy", "mcp_skills.skill.id", "deploy"); span.TraceID != traceID(1) {
		t.Errorf("the call left its trace: %+v", span)
	}
	waitForSum(t, scrape, 1, samples, "network_transport", "pipe", "error_type", "-32700")
	waitForSum(t, scrape, 1, samples, "network_transport", "pipe", "slo", "call")
	waitForSum(t, scrape, 1, slo.HandshakeMetric+"_count")

	startUp := collector.WaitForSpan(t, "startup")
	if discovery := collector.WaitForSpan(t, "discover skills"); discovery.TraceID != startUp.TraceID {
		t.Error("discovery is not in the trace of start-up")
	}
}

func TestTracesContinueFromMetaAndHeaders(t *testing.T) {
	t.Parallel()
	collector := harness.StartCollector(t)
	server := harness.Command{Env: collector.Env(), Args: []string{"--skills-dir", harness.Skills(t, "deploy")}}.HTTP(t)
	for _, test := range []struct {
		name, meta, header  string
		trace, parent, link int
	}{
		{name: "_meta", meta: traceParent(1, 11), trace: 1, parent: 11},
		{name: "header", header: traceParent(2, 12), trace: 2, parent: 12},
		{name: "both", meta: traceParent(3, 13), header: traceParent(4, 14), trace: 3, parent: 13, link: 14},
		{name: "malformed _meta", meta: "00-nonsense", header: traceParent(5, 15), trace: 5, parent: 15},
	} {
		// All but the first list come from the reply cache, which must not lose the trace.
		server.Call(t, "tools/list", harness.Object{"_meta": harness.Object{"traceparent": test.meta}}, "Traceparent", test.header)
		span, link := serverSpan(t, collector, traceID(test.trace)), fmt.Sprintf("%016x", 0)
		for _, linked := range span.Proto.GetLinks() {
			link = hex.EncodeToString(linked.GetSpanId())
		}
		if span.ParentID != fmt.Sprintf("%016x", test.parent) || link != fmt.Sprintf("%016x", test.link) {
			t.Errorf("%s: parent %s and link %s", test.name, span.ParentID, link)
		}
		server.WaitForField(t, "trace_id", traceID(test.trace))
	}
	harness.Eventually(t, "an exemplar of the last trace", func() bool {
		return strings.Contains(server.Get(t, "/metrics", "Accept", "application/openmetrics-text").Body, `# {trace_id="`+traceID(5)+`"}`)
	})
}

func TestStagesAreTimedInSpansAndAHistogram(t *testing.T) {
	t.Parallel()
	collector := harness.StartCollector(t)
	tokens, token := adminToken(t)
	server := harness.Command{Env: collector.Env(), Args: []string{"--skills-dir", harness.Skills(t, "deploy"), "--tokens-file", tokens}}.HTTP(t)
	server.Call(t, "tools/call", harness.Object{"name": "deploy"}, harness.Bearer(token)...)

	request := collector.WaitForSpan(t, "tools/call deploy")
	reached := request.Proto.GetStartTimeUnixNano()
	for _, name := range []string{"authentication", "handler", "write"} {
		stage := collector.WaitForSpan(t, name)
		if stage.ParentID != request.SpanID || stage.Proto.GetStartTimeUnixNano() < reached {
			t.Errorf("%s is not the next stage of the request: %+v", name, stage)
		}
		reached = stage.Proto.GetEndTimeUnixNano()
		waitForSum(t, func() harness.Metrics { return server.Metrics(t, harness.Bearer(token)...) }, 1, "mcp_server_stage_duration_seconds_count", "stage", name)
	}
	if reached > request.Proto.GetEndTimeUnixNano() {
		t.Error("the stages outlast the request")
	}
}

type slowLine struct {
	Message        string
	TraceID        string `json:"trace_id"`
	Sampled        bool
	Duration       float64 `json:"duration_ms"`
	Authentication float64 `json:"authentication_ms"`
	Handler        float64 `json:"handler_ms"`
	Write          float64 `json:"write_ms"`
}

func TestSlowRequestsAreLoggedWhenUnsampled(t *testing.T) {
	t.Parallel()
	collector := harness.StartCollector(t)
	tokens, token := adminToken(t)
	server := harness.Command{Env: append(collector.Env(), "OTEL_TRACES_SAMPLER=always_off"), Args: []string{
		"--skills-dir", harness.Skills(t, "deploy"), "--tokens-file", tokens, "--slow-request", "1us", "--log-format", "json", "--log-level", "WARNING",
	}}.HTTP(t)
	server.Call(t, "tools/call", harness.Object{"name": "deploy"}, append(harness.Bearer(token), "Traceparent", traceParent(7, 1))...)

	var line slowLine
	text := harness.LineWith(t, server.FinalLog(t), "Slow request: tools/call deploy")
	harness.Must(t, json.Unmarshal([]byte(text), &line))
	harness.Contains(t, text, "authentication_ms", "handler_ms", "write_ms", `"sampled":false`)
	if stages := line.Authentication + line.Handler + line.Write; line.TraceID != traceID(7) || stages <= 0 || stages > line.Duration {
		t.Errorf("the line does not add up: %s", text)
	}
	if spans := collector.Spans(); len(spans) > 0 {
		t.Errorf("%d spans were exported", len(spans))
	}
}

func TestSkillSeriesAreCappedAndTheCapIsVisible(t *testing.T) {
	t.Parallel()
	const loads = "mcp_skills_invocations_total"
	ids := []string{"alpha", "bravo", "charlie", "delta", "echo"}
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, ids...), "--metrics-skill-series", "2")
	for _, id := range append(ids[:4:4], "alpha", "made-up") {
		server.Call(t, "tools/call", harness.Object{"name": id})
	}
	metrics := server.Metrics(t)
	got := []float64{
		float64(len(metrics.Select(loads))), metrics.Sum(loads, "skill", "alpha"), metrics.Sum(loads, "skill", "_other"),
		metrics.Sum("mcp_skills_invocation_series"), metrics.Sum("mcp_skills_invocation_series_limit"), metrics.Sum("mcp_skills_unused"),
	}
	if want := []float64{3, 2, 2, 2, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("series, alpha, _other, in use, cap and unused are %v, want %v", got, want)
	}
	harness.Lacks(t, server.Get(t, "/metrics").Body, "made-up")
	server.WaitForField(t, "skill", "delta") // the audit trail has the skills past the cap
}

func TestTheInspectorIsCountedByName(t *testing.T) {
	t.Parallel()
	server := harness.Command{Args: []string{"--skills-dir", harness.Skills(t, "deploy")}}.HTTP(t)
	opened := server.Post(t, harness.Request(t, 1, "initialize", harness.Object{
		"protocolVersion": "2025-11-25", "capabilities": harness.Object{}, "clientInfo": harness.Object{"name": "inspector-cli", "version": "1"},
	}))
	server.Post(t, harness.Request(t, 2, "tools/call", harness.Object{"name": "deploy"}), "Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"))
	harness.Eventually(t, "the load to be counted", func() bool {
		return server.Metrics(t).Sum("mcp_skills_client_invocations_total", "client", "mcp-inspector") == 1
	})
}
