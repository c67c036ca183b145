package middleware

import (
	"context"

	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// PlainLoads answers the loads that need nothing of the SDK: no question to the client, no notification and no wait.
func PlainLoads(service *mcpserver.Service) rpc.Middleware {
	var buffers rpc.Buffers
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if !ordinary(ctx, req) {
				return next(ctx, req)
			}
			load, ok := mcpserver.ParsePlainLoad(mcpserver.CallFrom(ctx).View, req.Message)
			if !ok || req.Modern() && !req.Fields.Meta.DescribesClient() {
				return next(ctx, req)
			}
			buffer := buffers.Get()
			req.OnDone(func(*rpc.Request, error) { buffers.Put(buffer) })
			return service.AnswerPlainLoad(ctx, load, buffer)
		}
	}
}
