package middleware

import (
	"context"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// streamBytes is about what a stream takes. It also keeps its request in memory, so a long one counts as several.
const streamBytes = 32 << 10

// LimitStreams sheds a stream past the limit, and keeps the connection of any other open. It is a step for streams only.
func LimitStreams(limit int, metrics *telemetry.TransportMetrics) rpc.Middleware {
	metrics.SetLimit(telemetry.LimitStreams, int64(limit))
	open := semaphore.NewWeighted(int64(limit))
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.Forwarded {
				return next(ctx, req)
			}
			// It would keep its part of the budget for bodies for as long as it liked.
			if req.HTTP != nil && max(req.HTTP.ContentLength, int64(len(req.Raw))) > budget.Small {
				return &rpc.Response{Err: rpc.TooLarge("A %s request holds at most %d bytes", req.Method, budget.Small), Status: http.StatusBadRequest}
			}
			weight := streamWeight(req)
			if !open.TryAcquire(weight) {
				metrics.Shed(telemetry.LimitStreams)
				return rpc.Overloaded("More than %d streams are open", limit)
			}
			defer open.Release(weight)
			metrics.StreamOpened(req.Transport)
			defer metrics.StreamClosed(req.Transport)
			defer httpx.HoldConnection(ctx)()
			return next(ctx, req)
		}
	}
}

func streamWeight(req *rpc.Request) int64 {
	if req.HTTP == nil {
		return 1
	}
	size := len(req.HTTP.RequestURI) + max(int(req.HTTP.ContentLength), len(req.Raw))
	for name, values := range req.HTTP.Header {
		for _, value := range values {
			const entry = 64
			size += entry + len(name) + len(value)
		}
	}
	return 1 + int64(size+streamBytes/2)/streamBytes
}
