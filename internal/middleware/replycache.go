package middleware

import (
	"bytes"
	"context"
	"math/rand/v2"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// replyOverhead is about what an entry takes besides its result.
	replyOverhead = 512
	// Plain loads are cheap to make again, so they have only a part of the cache, and never displace a list.
	loadsPart = 4
	// When that part is full, it takes one load in admitOneIn. Those in demand soon get in, and a client that reads the
	// whole catalog does not push them out.
	admitOneIn = 16
)

type cachedReply struct {
	response *rpc.Response
	reuse    *mcpserver.Reuse
}

// ReplyCache sends a result that a view has given once again as it is, and repeats its telemetry and audit. A request
// with anything unusual in it goes on to the handler. A size of zero turns it off.
func ReplyCache(size int64, metrics *telemetry.TransportMetrics) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		if size == 0 {
			return next
		}
		loads := budget.NewCache[replyKey, cachedReply](size / loadsPart)
		others := budget.NewCache[replyKey, cachedReply](size - size/loadsPart)
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if !ordinary(ctx, req) {
				return next(ctx, req)
			}
			call := mcpserver.CallFrom(ctx)
			key, isLoad := newReplyKey(call, req)
			cache := others
			if isLoad {
				cache = loads
			}
			if cached, ok := cache.Get(key); ok {
				metrics.ReplyCache(true)
				if err := cached.reuse.Replay(ctx, call); err != nil {
					return rpc.Failure(err)
				}
				return cached.response
			}
			response := next(ctx, req)
			if reuse := call.Reusable; reuse != nil && response.Result != nil {
				metrics.ReplyCache(false)
				size := int64(len(response.Result) + replyOverhead)
				if !isLoad || cache.Fits(size) || rand.N(admitOneIn) == 0 {
					cache.Add(key, cachedReply{&rpc.Response{Result: bytes.Clone(response.Result)}, reuse}, size)
				}
			}
			return response
		}
	}
}
