package app

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/peer"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/internal/transport/stdio"
	"github.com/org/mcp-skills-server/internal/transport/streamhttp"
)

// buildTransports makes the sessions, the chain, and all that feeds it messages: stdio, HTTP and other replicas.
func (s *server) buildTransports(projectRoot string) error {
	settings := &s.cfg.Transport
	publicURL, err := url.Parse(cmp.Or(s.publicURL, "http://localhost"))
	if err != nil {
		return fmt.Errorf("reading the public URL: %w", err)
	}
	s.site = &httpx.Site{PublicURL: publicURL, Hosts: settings.AllowedHosts, Origins: settings.AllowedOrigins, Exposed: settings.Exposed()}
	s.maxStreams, s.maxConnections = s.fitOpenFiles(settings.MaxStreams, settings.MaxConnections)
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.closing, s.closeStreams = context.WithCancel(context.Background())

	s.sessions = session.NewManager(session.Options{
		Node: s.node, Telemetry: s.tel, ViewOf: s.viewOf, StillValid: s.auth.StillValid, Compare: s.service.Changes, Closing: s.closing,
		Replicated: settings.ClusterKey.Reveal() != "", ProjectRoot: projectRoot, AskForRoot: !s.cfg.IsSet("project-root"),
		HandshakeTimeout: settings.HandshakeTimeout, IdleTimeout: settings.SessionIdleTimeout, KeepAlive: settings.KeepAlive,
		MaxSessions: settings.MaxSessions, MaxSubscriptions: settings.MaxSubscriptions, MaxClientCalls: settings.MaxRequests,
	})
	s.catalog.OnSwap(func(_, _ *catalog.Snapshot) { s.sessions.ViewsChanged() })
	s.auth.OnChange(s.sessions.ViewsChanged)
	s.policy.OnChange(s.sessions.ViewsChanged)

	s.sdk = s.service.NewServer()
	dispatcher := &rpc.Dispatcher{Handler: s.mcpChain()}
	peer.Serve(s.peerOptions(), s.sessions, dispatcher.Handler)
	s.stdio = &stdio.Server{
		Dispatcher: dispatcher, Sessions: s.sessions, Stopping: s.stopping,
		MaxMessageBytes: int64(settings.MaxMessageSize), MaxBatch: settings.MaxBatchSize, MaxUnsent: settings.MaxRequests,
	}
	s.endpoints = streamhttp.New(streamhttp.Options{
		Dispatcher: dispatcher, Sessions: s.sessions, Metrics: s.tel.Transport, BasePath: publicURL.EscapedPath(),
		MaxMessageBytes: int64(settings.MaxMessageSize), MaxBatch: settings.MaxBatchSize,
		ReadTimeout: settings.ReadTimeout, WriteTimeout: settings.WriteTimeout, RequestTimeout: settings.RequestTimeout,
	})
	return nil
}

func (s *server) peerOptions() peer.Options {
	settings := &s.cfg.Transport
	return peer.Options{
		Node: s.node, Telemetry: s.tel, Stopping: s.stopping, Closing: s.closing,
		RequestTimeout: settings.RequestTimeout, WriteTimeout: settings.WriteTimeout,
		MaxMessageBytes: int64(settings.MaxMessageSize), MaxBatch: settings.MaxBatchSize,
	}
}

// fitOpenFiles lowers both limits in proportion if clients could otherwise use up the process's files, which would
// stop the probes and every reload.
func (s *server) fitOpenFiles(streams, connections int) (int, int) {
	files := openFileLimit()
	spare := min(files/4, 1024)
	share := float64(files-spare) / (float64(streams) + float64(connections))
	if share >= 1 || !s.cfg.Transport.HTTP() {
		return streams, connections
	}
	streams, connections = max(1, int(share*float64(streams))), max(1, int(share*float64(connections)))
	s.log.Warn(fmt.Sprintf("This process may open only %d files, so it takes at most %d streams and %d other connections; raise ulimit -n for more",
		files, streams, connections))
	return streams, connections
}
