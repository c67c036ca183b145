package httpx

import (
	"net/http"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

// Recover makes a panic fail one request.
func Recover(tel *telemetry.Telemetry) Middleware {
	return func(route *Route, next Handler) Handler {
		return func(w http.ResponseWriter, r *Request) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					tel.Panicked(r.Context(), route.Pattern, cause)
					err = errcode.New(errcode.Internal, "")
				}
			}()
			return next(w, r)
		}
	}
}
