package middleware

import (
	"context"
	"net/http"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// EndOnRevocation ends a stream once the provider no longer accepts its token. It is a step for streams only.
func EndOnRevocation(whileValid func(*http.Request, *auth.Caller) (*http.Request, func())) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.HTTP == nil {
				return next(ctx, req)
			}
			watched, stop := whileValid(req.HTTP.WithContext(ctx), auth.CallerFrom(ctx))
			defer stop()
			return next(watched.Context(), req)
		}
	}
}
