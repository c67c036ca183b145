// Package middleware holds the steps that every MCP message passes, one to a file. app/chain.go lists them in order.
package middleware

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// Record opens the one telemetry record of a message, which Tracing, Metrics and Logging share. It is closed when the
// response has been written, whichever step gave it.
func Record(tel *telemetry.Telemetry) rpc.Middleware {
	versions := mcp.SupportedProtocolVersions()
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.Record == nil {
				req.Record = tel.NewRecord()
			}
			describe(ctx, req, versions)
			response := next(telemetry.WithRecord(ctx, req.Record), req)
			if response.Result != nil {
				req.OnDone(endDelivery)
			} else {
				req.Record.DiscardLoads()
				req.OnDone(func(req *rpc.Request, _ error) { req.Record.End() })
			}
			recordOutcome(req, response)
			return response
		}
	}
}

func endDelivery(req *rpc.Request, writeErr error) {
	if writeErr != nil {
		req.Record.Cancelled()
	}
	req.Record.End()
}

func describe(ctx context.Context, req *rpc.Request, versions []string) {
	described := telemetry.Request{
		Arrived: req.Arrived, Method: req.Method, ID: string(req.ID), Transport: req.Transport, Forwarded: req.Forwarded,
		SessionID: req.SessionID, ClientName: req.ClientName, ClientAddress: req.ClientAddress, Header: req.Header,
		Trace: req.Fields.Meta.Trace,
	}
	if strings.HasPrefix(described.ID, `"`) {
		described.ID = rpc.Text(req.ID)
	}
	if req.IsResponse() {
		described.Method = telemetry.MethodResponse
	}
	if caller := auth.CallerFrom(ctx); caller != nil {
		described.Auth, described.Subject = string(caller.Kind), caller.Subject
	}
	if req.HTTP != nil {
		described.HTTPVersion = strings.TrimSuffix(strings.TrimPrefix(req.HTTP.Proto, "HTTP/"), ".0")
	}
	if slices.Contains(versions, req.Version) {
		described.ProtocolVersion = req.Version
	}
	req.Record.SetRequest(described)
}

func recordOutcome(req *rpc.Request, response *rpc.Response) {
	switch {
	case response.Recorded:
	case response.Cause != nil:
		req.Record.FailHTTP(response.Status, response.Cause)
	case response.Status >= http.StatusBadRequest:
		req.Record.FailHTTP(response.Status, errors.New(response.Err.Message))
	case response.Err != nil:
		req.Record.Fail(response.Err.Code, response.Err)
	case response.Empty() && req.IsRequest() && !req.IsStream():
		req.Record.Cancelled()
	}
}

// Tracing opens the message's span. It comes after decoding, since traceparent in _meta wins over the HTTP header.
func Tracing(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		return next(req.Record.StartSpan(ctx), req)
	}
}

// Metrics holds the message to its SLO.
func Metrics(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		req.Record.StartMetrics()
		return next(ctx, req)
	}
}

// debugBytes is how much of a message the debug log shows.
const debugBytes = 1024

// Logging gives the message its log line or audit events.
func Logging(log *zap.Logger) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			req.Record.StartLog()
			if log.Core().Enabled(zap.DebugLevel) && req.Method != "" && req.Raw != nil {
				logMessage(ctx, log, req.Message)
			}
			return next(ctx, req)
		}
	}
}

func logMessage(ctx context.Context, log *zap.Logger, msg *rpc.Message) {
	raw := string(msg.Raw[:min(len(msg.Raw), 2*debugBytes)])
	log.Debug("Received JSON-RPC request: "+clip.Text(raw, debugBytes), telemetry.TraceField(ctx))
	log.Debug("Parsed method: "+clip.Name(msg.Method), telemetry.TraceField(ctx))
}

// HandlerStage times the rest of the chain, as the request's "handler" stage.
func HandlerStage(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		began := time.Now()
		response := next(ctx, req)
		if req.IsRequest() && !req.IsStream() {
			req.Record.Stage(telemetry.StageHandler, began)
		}
		return response
	}
}
