package app

import (
	"net/http"

	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/middleware"
	"github.com/org/mcp-skills-server/internal/peer"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/sdkbridge"
	"github.com/org/mcp-skills-server/internal/session"
)

// mcpChain lists the steps of every MCP message, on every transport, in order.
func (s *server) mcpChain() rpc.Handler {
	limits, metrics := &s.cfg.Transport, s.tel.Transport
	sdk := sdkbridge.Handler(s.sdk, sdkbridge.Options{Telemetry: s.tel, KeepAlive: limits.KeepAlive, Stopping: s.stopping})
	return rpc.Chain(sdk,
		s.inFlight.Track,
		middleware.Record(s.tel),
		middleware.Tracing,
		middleware.Metrics,
		middleware.Logging(s.tel.Logger("mcp")),
		middleware.Recover(s.tel),

		middleware.RateLimit(s.auth.Take),
		middleware.Validate,
		rpc.When((*rpc.Request).IsStream,
			middleware.LimitStreams(s.maxStreams, metrics),
			middleware.EndOnRevocation(s.auth.WhileValid),
			s.sessions.EndRelayedStreams,
		),
		middleware.LimitReplies(int64(limits.LargeReplyBudget), metrics),
		peer.Forward(s.peerOptions()),

		middleware.HandlerStage,
		middleware.AwaitSources(s.catalog, s.viewOf),
		middleware.SelectView(s.viewOf),
		s.sessions.Methods,
		s.service.AddLinks(s.links.URL),
		middleware.ReplyCache(int64(limits.ReplyCacheSize), metrics),
		middleware.PlainLoads(s.service),

		middleware.LoadShed(limits.MaxRequests, metrics),
		session.Cancellation,
		middleware.Timeout(limits.RequestTimeout),
		s.sessions.ProjectRoot,
		s.service.Aliases,
	)
}

// httpChain lists the steps of every HTTP request, in order. On the MCP endpoints, mcpChain follows for each message.
func (s *server) httpChain() func(httpx.Route) http.Handler {
	return httpx.Chain(
		httpx.Observe(s.tel, s.auth.ClientAddress),
		httpx.Recover(s.tel),
		httpx.WriteDeadline,
		httpx.CheckHost(s.site),
		httpx.Authenticate(s.auth),
		httpx.RateLimit(s.auth.Take),
		httpx.AwaitSources(s.catalog),
		httpx.SelectView(s.viewOf),
	)
}
