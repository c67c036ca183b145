package middleware

import (
	"context"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// SelectView gives a request its one view of the catalog, in the mcpserver.Call that handlers work from.
func SelectView(viewOf policy.Viewer) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if !req.IsRequest() {
				return next(ctx, req)
			}
			call := &mcpserver.Call{Caller: auth.CallerFrom(ctx), Local: req.Local(), Version: max(req.Version, rpc.OldestVersion), Memory: &req.Memory}
			call.View, call.Admin = viewOf(call.Caller)
			return next(mcpserver.WithCall(ctx, call), req)
		}
	}
}
