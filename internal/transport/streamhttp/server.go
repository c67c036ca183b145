// Package streamhttp frames MCP messages over HTTP: Streamable HTTP, and the older SSE transport.
package streamhttp

import (
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/telemetry"
)

// Options configure a Server.
type Options struct {
	Dispatcher *rpc.Dispatcher
	Sessions   *session.Manager
	Metrics    *telemetry.TransportMetrics
	// BasePath is the public URL's path, which a proxy takes off.
	BasePath string

	MaxMessageBytes                           int64
	MaxBatch                                  int
	ReadTimeout, WriteTimeout, RequestTimeout time.Duration
}

// Server serves the two MCP endpoints.
type Server struct {
	opts   Options
	bodies *budget.Budget
	// hugeBodies keeps them from taking every processor: each is scanned several times, for about 100 ms at 16 MiB.
	hugeBodies chan struct{}
	discards   *rate.Limiter
	// unsentBytes is the memory of the messages that wait for SSE streams.
	unsentBytes atomic.Int64
}

// New returns a Server.
func New(opts Options) *Server {
	s := &Server{opts: opts, bodies: &budget.Budget{Total: 2 * opts.MaxMessageBytes}, hugeBodies: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))}
	s.discards = rate.NewLimiter(discardRate, 1)
	opts.Metrics.SetLimit(telemetry.LimitBodyBytes, s.bodies.Total)
	return s
}

// Streamable returns the route of Streamable HTTP.
func (s *Server) Streamable(pattern string) httpx.Route {
	return s.route(pattern, telemetry.TransportHTTP, (*httpRequest).serveStreamable)
}

// SSE returns the route of the 2024-11-05 transport.
func (s *Server) SSE(pattern string) httpx.Route {
	return s.route(pattern, telemetry.TransportSSE, (*httpRequest).serveSSE)
}

func (s *Server) route(pattern string, transport telemetry.Transport, serve func(*httpRequest)) httpx.Route {
	return httpx.Route{
		Pattern: pattern, MCP: transport, Audience: httpx.Callers,
		Handler: func(w http.ResponseWriter, r *httpx.Request) error {
			h := s.newRequest(w, r)
			defer h.end()
			if err := h.readBody(); err != nil {
				h.reject(rpc.Reject(err.Status, err.Err))
				h.discardBody()
			} else {
				serve(h)
			}
			return nil
		},
		WriteError: func(w http.ResponseWriter, r *httpx.Request, err *httpx.Error) {
			h := s.newRequest(w, r)
			defer h.end()
			// A short body is read for its method and id.
			if 0 < r.ContentLength && r.ContentLength <= budget.Small {
				_ = h.readBody()
			}
			h.reject(rpc.Reject(err.Status, err.Err))
		},
	}
}
