package telemetry_test

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/baggage"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/org/mcp-skills-server/telemetry"
)

const headerParent = "00-11111111111111111111111111111111-2222222222222222-01"

type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans map[string]*tracepb.Span // by name
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans[span.GetName()] = span
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func (c *collector) received() map[string]*tracepb.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans
}

func serveOTLP(t testing.TB, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
}

func collect(t *testing.T, protocol string) *collector {
	c := &collector{spans: map[string]*tracepb.Span{}}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol != "grpc" {
		serveOTLP(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			var request collectorpb.ExportTraceServiceRequest
			if proto.Unmarshal(body, &request) == nil {
				_, _ = c.Export(r.Context(), &request)
			}
		})
		return c
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	return c
}

func TestSpansFollowTheMCPConventions(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			c := collect(t, protocol)
			f := start(t, telemetry.Options{})
			f.serve(telemetry.Request{
				Method: "tools/call", ID: "7", Transport: telemetry.TransportHTTP, HTTPVersion: "2", ProtocolVersion: "2025-11-25", SessionID: "s1",
				ClientName: "bad\xffname", ClientAddress: "192.0.2.1:4711", Trace: &telemetry.TraceContext{Parent: traceParent}, Header: http.Header{"Traceparent": {headerParent}},
			}, func(r *telemetry.Record) {
				r.SetTool("refund")
				r.Stage(telemetry.StageHandler, time.Now())
				r.Fail(-32603, errors.New("boom"))
			})
			contains(t, f.scrape("application/openmetrics-text"), `# {trace_id="4bf92f3577b34da6a3ce929d0e0e4736"}`)
			f.logs()

			span, stage := c.received()["tools/call refund"], c.received()["handler"]
			if span == nil || stage == nil {
				t.Fatalf("received %v", c.received())
			}
			got := map[string]string{
				"kind": span.GetKind().String(), "status": span.GetStatus().GetCode().String(), "parent": hex.EncodeToString(span.GetParentSpanId()),
				"link": hex.EncodeToString(span.GetLinks()[0].GetSpanId()), "stage's parent": hex.EncodeToString(stage.GetParentSpanId()),
			}
			for _, attribute := range span.GetAttributes() {
				got[attribute.GetKey()] = attribute.GetValue().GetStringValue()
				if number := attribute.GetValue().GetIntValue(); number != 0 {
					got[attribute.GetKey()] = strconv.FormatInt(number, 10)
				}
			}
			want := map[string]string{
				"kind": "SPAN_KIND_SERVER", "status": "STATUS_CODE_ERROR", "parent": "00f067aa0ba902b7",
				"link": "2222222222222222", "stage's parent": hex.EncodeToString(span.GetSpanId()),
				"mcp.method.name": "tools/call", "gen_ai.tool.name": "refund", "gen_ai.operation.name": "execute_tool", "jsonrpc.request.id": "7",
				"mcp.protocol.version": "2025-11-25", "mcp.session.id": "s1", "error.type": "-32603", "rpc.response.status_code": "-32603",
				"network.transport": "tcp", "network.protocol.name": "http", "network.protocol.version": "2",
				"client.address": "192.0.2.1", "client.port": "4711", "mcp_skills.slo": "call", "mcp_skills.client.name": "bad\uFFFDname",
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTracesContinueWithExportOff(t *testing.T) {
	f := start(t, telemetry.Options{})
	header := http.Header{"Traceparent": {headerParent}}
	fromHeader := strings.Repeat("1", 32)
	for name, request := range map[string]telemetry.Request{
		"header alone":    {Header: header},
		"malformed _meta": {Header: header, Trace: &telemetry.TraceContext{Parent: "00-nonsense"}},
		"forwarded":       {Header: header, Trace: &telemetry.TraceContext{Parent: traceParent}, Forwarded: true},
	} {
		if got := f.serve(request, nil).TraceID(); got != fromHeader {
			t.Errorf("%s: trace %s", name, got)
		}
	}

	session, first := f.begin(context.Background(), telemetry.Request{Method: "initialize", Trace: &telemetry.TraceContext{Baggage: "team=payments"}})
	_, second := f.begin(session, telemetry.Request{Method: "ping"})
	if first.TraceID() == second.TraceID() {
		t.Error("a message joined the trace of its session's context")
	}
	outgoing := http.Header{}
	telemetry.Inject(session, outgoing)
	contains(t, outgoing.Get("Traceparent"), first.TraceID())
	contains(t, baggage.FromContext(session).String(), "team=payments")
	if strings.Contains(f.scrape("application/openmetrics-text"), "trace_id") {
		t.Error("an exemplar points at a trace that was not exported")
	}
}

func TestEnvironmentTurnsExportOff(t *testing.T) {
	for variable, warning := range map[string]string{
		"OTEL_SDK_DISABLED=true":                   "",
		"OTEL_TRACES_EXPORTER=none":                "",
		"OTEL_TRACES_SAMPLER=always_off":           "",
		"OTEL_TRACES_EXPORTER=zipkin":              "set it to otlp or none",
		"OTEL_EXPORTER_OTLP_PROTOCOL=thrift":       "set it to http/protobuf",
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:43": "has no scheme",
	} {
		t.Run(variable, func(t *testing.T) {
			c := collect(t, "http/protobuf")
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			f := start(t, telemetry.Options{})
			f.serve(telemetry.Request{Method: "ping"}, nil)
			logs := f.logs()
			contains(t, logs, warning, "Request complete: ping")
			if len(c.received()) > 0 || strings.Contains(logs, "[telemetry]") != (warning != "") {
				t.Errorf("%d spans exported; logs:\n%s", len(c.received()), logs)
			}
		})
	}
}

func TestEverySpanThatAHungCollectorLosesIsCounted(t *testing.T) {
	serveOTLP(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "100")
	f := start(t, telemetry.Options{})
	for range 1000 {
		f.serve(telemetry.Request{Method: "ping"}, nil)
	}
	if got := f.dropped("span"); got != 900 {
		t.Errorf("%d spans dropped past a queue of 100, want 900", got)
	}
	late, cancel := context.WithCancel(context.Background())
	cancel()
	if err := f.Shutdown(late); err != nil {
		t.Error(err)
	}
	if got := f.dropped("span"); got != 1000 {
		t.Errorf("%d spans dropped in all, want 1000", got)
	}
	if logs := f.stderr.String(); strings.Count(logs, "Spans are being dropped") != 1 || strings.Count(logs, "Request complete") != 1000 {
		t.Errorf("want one warning, and every request's line:\n%.2000s", logs)
	}
}
