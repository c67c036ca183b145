package middleware

import (
	"context"
	"net/http"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// RateLimit counts each message of an HTTP caller, also one that is refused for another reason.
func RateLimit(take func(*auth.Caller, *http.Request) auth.Quota) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			caller := auth.CallerFrom(ctx)
			if req.HTTP == nil || caller == nil {
				return next(ctx, req)
			}
			for range 1 + req.Carries {
				quota := take(caller, req.HTTP)
				if header := req.ResponseHeader(); header != nil {
					quota.SetHeaders(header)
				}
				if !quota.Allowed {
					return rpc.Reject(http.StatusTooManyRequests, quota.Err())
				}
			}
			return next(ctx, req)
		}
	}
}
