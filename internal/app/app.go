// Package app builds the server from its settings, and owns the order of start-up and shutdown.
package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/codes"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/export"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/middleware"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/progress"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/internal/transport/stdio"
	"github.com/org/mcp-skills-server/internal/transport/streamhttp"
	"github.com/org/mcp-skills-server/internal/web"
	"github.com/org/mcp-skills-server/telemetry"
)

// Streams are the process's standard streams. Only protocol messages are written to Out.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Signal is the cause of a context that a signal ended.
type Signal struct{ Name string }

func (s Signal) Error() string { return "received " + s.Name }

// server is the running program.
type server struct {
	cfg     *config.Config
	streams Streams
	tel     *telemetry.Telemetry
	log     *zap.Logger

	ports     ports
	publicURL string
	node      *cluster.Node
	broker    *broker.Broker
	logouts   *cluster.Set
	auth      *auth.Authenticator
	policy    *policy.Policy
	catalog   *reload.Reloader
	archives  *export.Archives
	links     *export.Links
	refresher *reload.Refresher
	search    *search.Engine
	service   *mcpserver.Service
	viewOf    policy.Viewer
	pages     *web.Site

	sdk       *mcp.Server
	sessions  *session.Manager
	inFlight  middleware.InFlight
	site      *httpx.Site
	stdio     *stdio.Server
	endpoints *streamhttp.Server
	// These are the limits in force, which may be below the settings.
	maxStreams, maxConnections int
	// stopping ends when shutdown begins, and closing once the requests in flight are answered.
	stopping, closing  context.Context
	stop, closeStreams context.CancelFunc

	// loops run from start-up until the last request has been answered.
	loops    []func(context.Context)
	draining atomic.Bool
	// ended takes the result of whichever listener stops by itself.
	ended chan error
}

// Run serves until ctx ends or the stdio client leaves, and then shuts down within the configured bounds.
func Run(ctx context.Context, cfg *config.Config, streams Streams) error {
	began := time.Now()
	if !cfg.Transport.Pprof {
		runtime.MemProfileRate = 0 //nolint:reassign // Its records take a megabyte, and nobody could read them.
	}
	tel, err := newTelemetry(cfg, streams.Err)
	if err != nil {
		return err
	}
	// Telemetry goes last, so that it has all of the shutdown. It bounds its own wait.
	defer func() { _ = tel.Shutdown(context.WithoutCancel(ctx)) }()

	s := &server{cfg: cfg, streams: streams, tel: tel, log: tel.Logger("server"), ended: make(chan error, 4)}
	defer s.ports.close()
	hangUps, stopHangUps := notifyHangUp()
	defer stopHangUps()
	if err := s.build(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	background, stopLoops := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	for _, loop := range s.loops {
		loops.Go(func() { loop(background) })
	}
	loops.Go(func() { s.rescanOn(background, hangUps) })
	s.serve(background, began)

	select {
	case <-ctx.Done():
		if signal, ok := errors.AsType[Signal](context.Cause(ctx)); ok {
			s.log.Info("Received shutdown signal (" + signal.Name + ")")
		}
	case err = <-s.ended:
	}
	s.shutDown(background)
	stopLoops()
	awaitBriefly(loops.Wait)
	s.node.Close()
	if tel.FlushAudit() {
		s.log.Info("Shutdown complete")
	}
	return err
}

// build does everything that can fail, and never waits for the network.
func (s *server) build(ctx context.Context) (err error) {
	ctx, span := s.tel.Tracer().Start(ctx, "startup")
	defer func() {
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}()
	projectRoot, err := filepath.Abs(s.cfg.Core.ProjectRoot)
	if err != nil {
		return fmt.Errorf("finding the project root: %w", err)
	}
	s.logSettings(projectRoot)

	if err := s.bind(ctx); err != nil {
		return err
	}
	if s.node, err = s.newNode(); err != nil {
		return err
	}
	s.logouts = cluster.NewSet(s.node, "logouts", s.cfg.Remote.Peers, rememberedLogouts)
	s.loops = append(s.loops, s.logouts.Run)
	if s.auth, s.policy, err = newAccess(s.cfg, s.publicURL, s.tel); err != nil {
		return err
	}
	s.buildBroker()
	var bar *progress.Discovery
	if s.cfg.Telemetry.LogFormat == "text" {
		bar = progress.ForTerminal(s.streams.Err)
	}
	s.catalog, err = LoadCatalog(ctx, s.cfg, s.tel, func(step loader.Progress) {
		bar.Step(step.Done, step.Total, step.Message, step.Reason)
	})
	bar.Finish()
	if err != nil {
		return err
	}
	s.viewOf = s.policy.Viewer(s.catalog.Current)
	s.archives = export.NewArchives(s.catalog, s.tel)
	s.archives.Pins, s.archives.ViewOf = s.cfg.Tools.Pins, s.viewOf
	s.reportLoadsUpstream()
	s.links = &export.Links{Archives: s.archives, Auth: s.auth, Keys: s.node.Keyring, NamedGroups: s.policy.NamedGroups, PublicURL: s.publicURL}
	s.refresher = newRefresher(s.cfg, s.tel, s.catalog, s.node)
	searchOptions, followIndex := newSearch(s.cfg.Search, s.catalog, s.tel)
	s.search = searchOptions.Engine
	s.service, err = newMCPService(s.cfg, mcpserver.Options{
		Catalog: s.catalog, Telemetry: s.tel, Local: !s.cfg.Transport.HTTP(), Keys: s.node.Keyring,
		Search: searchOptions, Refresh: mcpserver.RefreshOptions{Refresher: s.refresher, Node: s.node},
	})
	if err != nil {
		return err
	}
	s.service.LogRegistration(s.catalog.Current().View(catalog.Everything))
	if err := errors.Join(s.buildTransports(projectRoot), s.buildPages()); err != nil {
		return err
	}
	s.loops = append(s.loops, s.auth.Run, s.policy.Run, s.policy.WarnOfUnmatchedPatterns(s.catalog), s.catalog.Run, s.sessions.Run, s.refresher.Run, followIndex)
	return nil
}

func (s *server) logSettings(projectRoot string) {
	s.log.Info("MCP Skills Server v"+buildinfo.Version+" starting...", zap.String("version", buildinfo.Version), zap.Int("pid", os.Getpid()))
	log := s.tel.Logger("config")
	log.Info("Configuration loaded")
	specs, _ := s.cfg.SourceSpecs() // Mistakes in them were reported before.
	for _, spec := range specs {
		log.Debug("Skills directory: " + spec.String())
	}
	log.Debug("Project root: " + projectRoot)
	log.Debug("Log level: " + s.cfg.Telemetry.LogLevel)
}

// serve starts every listener and says that the server is ready.
func (s *server) serve(ctx context.Context, began time.Time) {
	log := s.tel.Logger("mcp")
	listening := "Listening on stdio for MCP requests"
	if s.cfg.Transport.HTTP() {
		log.Info("Starting HTTP transport listener...")
		listening = "Listening on " + s.publicURL + pathMCP + " for MCP requests"
	} else {
		log.Info("Starting stdio transport listener...")
		if s.cfg.IsSet("listen") {
			log.Warn(s.cfg.Origin("listen") + " has no effect on stdio. To serve HTTP, add --transport http")
		}
	}
	s.servePorts()
	s.log.Info(fmt.Sprintf("Server ready (startup time: %.3gs)", max(time.Since(began).Seconds(), 0.001)))
	log.Info(listening)
	s.writeReadyLine()
	if !s.cfg.Transport.HTTP() {
		go func() { s.ended <- s.stdio.Serve(ctx, s.streams.In, s.streams.Out) }()
	}
}

func (s *server) writeReadyLine() {
	line := struct {
		Status          string `json:"status"`
		Timestamp       string `json:"timestamp"`
		ProtocolVersion string `json:"protocolVersion"`
		URL             string `json:"url,omitempty"`
		// Listen is given only where the URL does not show it.
		Listen   string `json:"listen,omitempty"`
		AdminURL string `json:"adminUrl,omitempty"`
	}{Status: "ready", Timestamp: time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), ProtocolVersion: rpc.LatestVersion}
	if main := s.ports.main; main != nil {
		line.URL = s.publicURL + pathMCP
		if address := main.listener.Addr().String(); !strings.HasSuffix(s.publicURL, "//"+address) {
			line.Listen = address
		}
	}
	if admin := s.ports.admin; admin != nil {
		line.AdminURL = "http://" + admin.listener.Addr().String()
	}
	_ = json.NewEncoder(s.tel.Stderr()).Encode(line) // That writer never fails.
}
