package telemetry

import (
	"context"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/org/mcp-skills-server/internal/clip"
)

// start opens the server span. Attributes wait for end, since most spans are not sampled.
func (t *tracing) start(ctx context.Context, request *Request, name string) (context.Context, trace.Span) {
	var given TraceContext
	if request.Trace != nil {
		given = *request.Trace
	}
	parent := remoteSpan(given.Parent, given.State)
	var link trace.SpanContext
	if values := request.Header["Traceparent"]; len(values) > 0 {
		link = remoteSpan(values[0], strings.Join(request.Header["Tracestate"], ","))
	}
	if link.IsValid() && (request.Forwarded || !parent.IsValid()) {
		parent, link = link, trace.SpanContext{}
	}

	// An empty parent hides any span in ctx: each message has its own trace.
	if parent.IsValid() || trace.SpanContextFromContext(ctx).IsValid() {
		ctx = trace.ContextWithRemoteSpanContext(ctx, parent)
	}
	if members := pick(given.Baggage != "", given.Baggage, strings.Join(request.Header["Baggage"], ",")); members != "" {
		ctx = propagation.Baggage{}.Extract(ctx, propagation.MapCarrier{"baggage": members})
	}
	ctx, span := t.tracer.Start(ctx, name, t.serverKind, trace.WithTimestamp(request.Arrived))
	if link.IsValid() && link.SpanID() != parent.SpanID() {
		span.AddLink(trace.Link{SpanContext: link})
	}
	return ctx, span
}

func remoteSpan(traceParent, traceState string) trace.SpanContext {
	if traceParent == "" {
		return trace.SpanContext{}
	}
	carrier := propagation.MapCarrier{"traceparent": traceParent, "tracestate": traceState}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

// end finishes a sampled span and adds its stages. It needs r.mu.
func (t *tracing) end(r *Record, now time.Time) {
	if r.method.label != other {
		r.span.SetName(validText(r.title()))
	}
	r.span.SetAttributes(spanAttributes(r)...)
	if r.outcome >= outcomeCallerError {
		description := ""
		if r.err != nil {
			description = validText(clip.Text(r.err.Error(), 4*maxCallerText))
		}
		r.span.SetStatus(codes.Error, description)
	}
	ctx := trace.ContextWithSpan(context.Background(), r.span)
	for _, stage := range r.stages {
		_, span := t.tracer.Start(ctx, stage.name, trace.WithTimestamp(r.request.Arrived.Add(stage.start)))
		span.End(trace.WithTimestamp(r.request.Arrived.Add(stage.end)))
	}
	r.span.End(trace.WithTimestamp(now))
}

// validText matters because one invalid string makes a whole OTLP batch unencodable.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// spanAttributes follows OpenTelemetry's conventions for MCP.
func spanAttributes(r *Record) []attribute.KeyValue {
	attributes := make([]attribute.KeyValue, 0, 16)
	add := func(key attribute.Key, value string) {
		if value != "" {
			attributes = append(attributes, key.String(validText(value)))
		}
	}
	request := &r.request
	add("mcp.method.name", r.methodName())
	add("jsonrpc.request.id", clip.Text(request.ID, maxCallerText))
	add("mcp.protocol.version", clip.Text(request.ProtocolVersion, maxCallerText))
	add("mcp.session.id", clip.Text(request.SessionID, 4*maxCallerText))
	add("gen_ai.tool.name", r.tool)
	add("gen_ai.prompt.name", r.prompt)
	add("mcp.resource.uri", r.resource)
	if r.method.label == "tools/call" || r.method.label == "call_tool" {
		add("gen_ai.operation.name", "execute_tool")
	}
	add("network.transport", request.Transport.network())
	if request.Transport != TransportStdio {
		add("network.protocol.name", "http")
		add("network.protocol.version", request.HTTPVersion)
		host, port := splitAddress(request.ClientAddress)
		add("client.address", clip.Text(host, maxCallerText))
		if number, err := strconv.Atoi(port); err == nil {
			attributes = append(attributes, attribute.Int("client.port", number))
		}
	}
	add("error.type", r.errorType)
	if r.rpcCode != 0 {
		add("rpc.response.status_code", strconv.FormatInt(r.rpcCode, 10))
	}
	if r.httpStatus != 0 {
		attributes = append(attributes, attribute.Int("http.response.status_code", r.httpStatus))
	}
	add("mcp_skills.slo", string(r.class))
	add("mcp_skills.client.name", clip.Text(request.ClientName, maxCallerText))
	if len(r.loads) > 0 {
		add("mcp_skills.skill.id", r.loads[0].ID)
		add("mcp_skills.skill.digest", r.loads[0].Digest)
	}
	return attributes
}
