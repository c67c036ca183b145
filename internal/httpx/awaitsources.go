package httpx

import (
	"net/http"

	"github.com/org/mcp-skills-server/internal/reload"
)

// AwaitSources holds a request to a Fresh route while a fetch may change its answer, and then says to retry.
func AwaitSources(skills *reload.Reloader) Middleware {
	return func(route *Route, next Handler) Handler {
		if !route.Fresh {
			return next
		}
		return func(w http.ResponseWriter, r *Request) error {
			if skills.Lagging() {
				if err := skills.Await(r.Context(), func() reload.Need { return reload.Need{} }); err != nil {
					w.Header().Set("Retry-After", "1")
					return NewError(http.StatusServiceUnavailable, err)
				}
			}
			return next(w, r)
		}
	}
}
