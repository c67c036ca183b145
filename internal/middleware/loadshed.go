package middleware

import (
	"context"

	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// LoadShed bounds the requests in handlers, with one semaphore for searches and one for the rest, so that a flood of
// searches does not shut out loads. Writing the response does not count, or clients that stop reading could take it all.
//
// A stdio client is made to wait instead. It has twice the limit, because its session lets that many requests wait for
// the client, whose answers could not be read if they filled the semaphore.
func LoadShed(limit int, metrics *telemetry.TransportMetrics) rpc.Middleware {
	metrics.SetLimit(telemetry.LimitRequests, int64(limit))
	searches, others, local := make(chan struct{}, limit), make(chan struct{}, limit), make(chan struct{}, 2*limit)
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			running := others
			switch {
			case req.Ordered:
				return next(ctx, req)
			case req.Local():
				local <- struct{}{}
				defer func() { <-local }()
				return next(ctx, req)
			case req.Method == rpc.MethodCallTool && mcpserver.IsSearch(req.Fields.Name):
				running = searches
			}
			select {
			case running <- struct{}{}:
				defer func() { <-running }()
				return next(ctx, req)
			default:
				metrics.Shed(telemetry.LimitRequests)
				return rpc.Overloaded("More than %d requests are in progress", limit)
			}
		}
	}
}
