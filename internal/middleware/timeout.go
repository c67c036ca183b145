package middleware

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
)

var errTimedOut = errors.New("the request timed out")

// Timeout ends a request's context, counting from its arrival, and answers for a handler that gave up on it.
func Timeout(limit time.Duration) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.Ordered {
				return next(ctx, req)
			}
			ctx, cancel := context.WithDeadlineCause(ctx, req.Arrived.Add(limit), errTimedOut)
			defer cancel()
			response := next(ctx, req)
			if !response.Empty() || !errors.Is(context.Cause(ctx), errTimedOut) {
				return response
			}
			code := int64(rpc.CodeTimeout)
			if req.Modern() {
				code = jsonrpc.CodeInternalError
			}
			return rpc.Failure(rpc.Errorf(code, errcode.RequestTimeout, "The request timed out after %s", limit))
		}
	}
}
