package middleware

import (
	"context"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// LimitReplies bounds the memory of large replies, from when a handler reads a file until the client has it. stdio has
// no other client to protect.
func LimitReplies(total int64, metrics *telemetry.TransportMetrics) rpc.Middleware {
	metrics.SetLimit(telemetry.LimitReplyBytes, total)
	replies := &budget.Budget{Total: total}
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.Local() {
				return next(ctx, req)
			}
			req.Memory.Limit(replies)
			req.OnDone(func(req *rpc.Request, _ error) { req.Memory.Release() })
			response := next(ctx, req)
			if !req.Memory.Reserve(int64(len(response.Result))) {
				metrics.Shed(telemetry.LimitReplyBytes)
				return rpc.Overloaded(rpc.TooManyLargeReplies)
			}
			return response
		}
	}
}
