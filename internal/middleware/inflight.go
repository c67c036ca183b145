package middleware

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/org/mcp-skills-server/internal/rpc"
)

// InFlight counts the messages whose responses are not yet written, so that shutdown can wait for them.
type InFlight struct{ requests, streams atomic.Int64 }

// Track is the step.
func (f *InFlight) Track(next rpc.Handler) rpc.Handler {
	endRequest := func(*rpc.Request, error) { f.requests.Add(-1) }
	endStream := func(*rpc.Request, error) { f.streams.Add(-1) }
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		if req.IsStream() {
			f.streams.Add(1)
			req.OnDone(endStream)
		} else {
			f.requests.Add(1)
			req.OnDone(endRequest)
		}
		return next(ctx, req)
	}
}

// AwaitRequests returns when only streams are left, or ctx has ended.
func (f *InFlight) AwaitRequests(ctx context.Context) { awaitZero(ctx, &f.requests) }

// AwaitStreams returns when no stream is left, or ctx has ended.
func (f *InFlight) AwaitStreams(ctx context.Context) { awaitZero(ctx, &f.streams) }

// awaitZero polls, because a WaitGroup may not be added to while it is waited for.
func awaitZero(ctx context.Context, count *atomic.Int64) {
	for count.Load() > 0 && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}
