package app

import (
	"net/http"
	"net/http/pprof"
	"slices"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	pathMCP     = "/mcp"
	pathSSE     = "/sse"
	pathMetrics = "/metrics"
)

// mainRoutes is all that the main port serves.
func (s *server) mainRoutes() []httpx.Route {
	metadata := func(pattern string) httpx.Route {
		return httpx.Route{Pattern: pattern, Operation: httpx.Named(telemetry.MethodMetadata), Handler: httpx.Standard(s.auth.ServeMetadata)}
	}
	return slices.Concat(s.probeRoutes(), s.pageRoutes(), []httpx.Route{
		s.endpoints.Streamable(pathMCP),
		s.endpoints.SSE(pathSSE),
		s.archives.Route(),
		s.links.Route(),
		s.mainPortMetrics(),
		// Senders often reach the hook under another name, and it checks their signature instead.
		{Pattern: reload.HookPath, Operation: httpx.Named(telemetry.MethodWebhook), AnyHost: true, Handler: httpx.Standard(s.refresher.ServeHook)},
		metadata(auth.MetadataPath),
		metadata(auth.MetadataPath + pathMCP),
		metadata(auth.MetadataPath + pathSSE),
	})
}

// Routes returns the patterns that the main port serves, so that a test can try every one without access.
func Routes() []string {
	var patterns []string
	for _, route := range (&server{cfg: &config.Config{Access: config.Access{OAuthMode: "broker"}}}).mainRoutes() {
		patterns = append(patterns, route.Pattern)
	}
	return patterns
}

// adminRoutes are for the operator's network.
func (s *server) adminRoutes() []httpx.Route {
	routes := []httpx.Route{s.adminPortMetrics()}
	if s.cfg.Transport.Pprof {
		routes = append(routes,
			httpx.Route{Pattern: "/debug/pprof/", Handler: httpx.Standard(pprof.Index)},
			httpx.Route{Pattern: "/debug/pprof/profile", Handler: httpx.Standard(pprof.Profile)},
			httpx.Route{Pattern: "/debug/pprof/trace", Handler: httpx.Standard(pprof.Trace)},
		)
	}
	for i := range routes {
		routes[i].AnyHost = !s.ports.admin.onLoopback() // On loopback, a web page could reach them through the user's browser.
	}
	return append(routes, s.probeRoutes()...)
}

func (s *server) mainHandler() http.Handler {
	mux := s.newMux(append(s.mainRoutes(), s.endpoints.Streamable(pathMCP+"/{$}")), s.pages.WriteNotFound)
	mcp := s.httpChain()(s.endpoints.Streamable(pathMCP))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() && r.ProtoMajor == 1 {
			// Closing a connection later, when it is idle, could cross a client's next request.
			w.Header().Set("Connection", "close")
		}
		if r.RequestURI == pathMCP {
			mcp.ServeHTTP(w, r) // Nearly every request, and matching patterns is 1% of its cost.
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *server) newMux(routes []httpx.Route, writeNotFound func(http.ResponseWriter, *httpx.Request, *httpx.Error)) *http.ServeMux {
	mux, chain := http.NewServeMux(), s.httpChain()
	for _, route := range append(routes, httpx.Route{Pattern: "/", AnyHost: true, Handler: notFound, WriteError: writeNotFound}) {
		mux.Handle(route.Pattern, chain(route))
	}
	return mux
}

func notFound(http.ResponseWriter, *httpx.Request) error {
	return httpx.NewError(http.StatusNotFound, errcode.New(errcode.InvalidMessage, "Nothing is served at this address").
		WithFix("MCP clients connect to "+pathMCP+" on the main port."))
}
