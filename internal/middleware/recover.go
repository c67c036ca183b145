package middleware

import (
	"context"

	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// Recover makes a panic fail one request.
func Recover(tel *telemetry.Telemetry) rpc.Middleware {
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) (response *rpc.Response) {
			defer func() {
				if cause := recover(); cause != nil {
					tel.Panicked(ctx, req.Method, cause)
					response = rpc.Failure(rpc.InternalError())
				}
			}()
			return next(ctx, req)
		}
	}
}
