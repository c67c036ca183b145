// Package mcpserver presents a caller's view of the catalog as MCP tools,
// prompts, resources and the Skills extension.
//
// go-sdk keeps one list of features for everyone and changes it item by item.
// Ours differ by caller and change all at once, so a middleware answers the
// lists and the per-skill calls from the view. Only the catalog tools, which
// never change, are registered with the SDK.
package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/telemetry"
)

// Options configures a Service.
type Options struct {
	Catalog   *reload.Reloader
	Telemetry *telemetry.Telemetry

	// Mode chooses the tools that tools/list shows.
	Mode ToolMode
	// Local says that the transport is stdio, where ToolsAuto lists more skills.
	Local bool
	// Pins are names, ids or URIs of skills that are listed as tools in every mode.
	Pins []string
	// PageBytes is the most text that one tool result holds.
	PageBytes int
	// CacheTTL is how long a client may keep a list or a resource.
	CacheTTL time.Duration
	// CacheDir is where zipped skills are unpacked for a local client.
	CacheDir string
	// Keys seal state that travels through clients. Replicas share them.
	Keys *seal.Keyring

	Search SearchOptions
	// Refresh turns on refresh_skills.
	Refresh RefreshOptions
}

// Service answers MCP requests. It is safe for concurrent use.
type Service struct {
	opts         Options
	catalogTools []catalogTool
	schemas      *mcp.SchemaCache
	rendered     *budget.Cache[renderKey, *rendering]
	tasks        *taskStore
	linkMarker   string
	// serverMeta is the _meta that the SDK gives each result from 2026-07-28 on.
	serverMeta map[string]any

	mcpLog, registryLog, ioLog *zap.Logger
}

// New returns a Service.
func New(opts Options) (*Service, error) {
	switch {
	case opts.Catalog == nil || opts.Telemetry == nil:
		return nil, errors.New("mcpserver: a catalog and telemetry are required")
	case opts.Keys == nil:
		return nil, errors.New("mcpserver: a key to sign state is required")
	case opts.PageBytes <= 0:
		return nil, fmt.Errorf("mcpserver: a page of %d bytes holds nothing", opts.PageBytes)
	}
	if opts.Search.Engine == nil {
		opts.Search.Engine = search.New(search.Options{})
	}
	s := &Service{
		opts:        opts,
		linkMarker:  rand.Text(),
		serverMeta:  map[string]any{mcp.MetaKeyServerInfo: implementation()},
		schemas:     mcp.NewSchemaCache(),
		rendered:    budget.NewCache[renderKey, *rendering](renderCacheBytes),
		mcpLog:      opts.Telemetry.Logger("mcp"),
		registryLog: opts.Telemetry.Logger("registry"),
		ioLog:       opts.Telemetry.Logger("io"),
	}
	s.catalogTools = []catalogTool{
		s.searchSkillsTool(),
		s.searchAndLoadTool(),
		s.loadSkillTool(),
		s.readSkillFileTool(),
		s.checkSkillTool(),
		s.sendFeedbackTool(),
	}
	s.addRefresh()
	return s, nil
}

// NewServer returns an SDK server that answers from the Call in each request's
// context. The transport answers subscriptions and sends the change
// notifications that the capabilities announce.
func (s *Service) NewServer() *mcp.Server {
	capabilities := &mcp.ServerCapabilities{
		Completions: &mcp.CompletionCapabilities{},
		Logging:     &mcp.LoggingCapabilities{},
		Prompts:     &mcp.PromptCapabilities{ListChanged: true},
		Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
		Tools:       &mcp.ToolCapabilities{ListChanged: true},
	}
	capabilities.AddExtension(skillsExtension, map[string]any{"directoryRead": true})
	s.advertiseTasks(capabilities)

	server := mcp.NewServer(
		implementation(),
		&mcp.ServerOptions{Capabilities: capabilities, CompletionHandler: s.complete, SchemaCache: s.schemas},
	)
	for _, tool := range s.catalogTools {
		tool.register(server)
	}
	s.addSkillsExtension(server)
	s.addTasks(server)
	server.AddReceivingMiddleware(s.middleware)
	return server
}

func implementation() *mcp.Implementation {
	return &mcp.Implementation{Name: buildinfo.Name, Title: buildinfo.Title, Version: buildinfo.Version}
}

func (s *Service) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if !req.GetID().IsValid() {
			return next(ctx, method, req)
		}
		call := CallFrom(ctx)
		if call == nil {
			return nil, asRPCError(ctx, errors.New("the transport did not identify the caller"))
		}
		if err := checkLogLevel(req); err != nil {
			return nil, asRPCError(ctx, err)
		}
		result, err := s.dispatch(ctx, call, method, req, next)
		if errcode.CodeOf(err) != "" {
			return nil, asRPCError(ctx, err)
		}
		return result, err
	}
}

func (s *Service) dispatch(ctx context.Context, call *Call, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	switch req := req.(type) {
	case *mcp.CallToolRequest:
		return s.callTool(ctx, call, req, next)
	case *mcp.ReadResourceRequest:
		return s.readResource(ctx, call, req)
	case *mcp.GetPromptRequest:
		return s.getPrompt(ctx, call, req)
	case *mcp.ListToolsRequest:
		return s.listTools(call, orEmpty(req.Params).Cursor)
	case *mcp.ListPromptsRequest:
		return s.listPrompts(call, orEmpty(req.Params).Cursor)
	case *mcp.ListResourcesRequest:
		return s.listResources(call, orEmpty(req.Params).Cursor)
	case *mcp.ListResourceTemplatesRequest:
		return s.listResourceTemplates(call, orEmpty(req.Params).Cursor)
	}
	result, err := next(ctx, method, req)
	if err != nil {
		return nil, err
	}
	switch result := result.(type) {
	case *mcp.InitializeResult:
		result.Instructions = s.instructions(call)
	case *mcp.DiscoverResult:
		result.Instructions = s.instructions(call)
		result.Cacheable = *s.cacheHints(call)
	}
	return result, nil
}

// orEmpty stands in for parameters that a request left out.
func orEmpty[P any](params *P) *P {
	if params == nil {
		return new(P)
	}
	return params
}
