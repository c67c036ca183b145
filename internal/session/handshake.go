package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// initializeParams is the part of initialize's params that a session keeps. The rest could be as large as a message.
type initializeParams struct {
	ProtocolVersion string `json:"protocolVersion"`
	ClientInfo      *struct {
		Name    *string `json:"name"`
		Version string  `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		Roots       *mcp.RootCapabilities        `json:"roots"`
		Sampling    *mcp.SamplingCapabilities    `json:"sampling"`
		Elicitation *mcp.ElicitationCapabilities `json:"elicitation"`
	} `json:"capabilities"`
}

// maxClientNameLength keeps a session id, which holds the name, short enough for any proxy.
const maxClientNameLength = 64

// initialize has the SDK negotiate, and keeps the outcome in the session. On Streamable HTTP it also makes the session.
func (m *Manager) initialize(ctx context.Context, req *rpc.Request, next rpc.Handler) *rpc.Response {
	ref, call := From(ctx), mcpserver.CallFrom(ctx)
	sess := ref.Session
	if client := sess.handshake(); client != nil && !client.presumed || sess == nil && ref.Token.ID != "" {
		return outOfOrder("This session is already initialized")
	}
	var params initializeParams
	switch err := rpc.Unmarshal(req.Params, &params); {
	case err != nil:
		return rpc.Failure(rpc.InvalidParams("initialize needs params with a protocolVersion string, a capabilities object and a clientInfo object"))
	case params.ProtocolVersion == "":
		return rpc.Failure(rpc.InvalidParams("initialize needs a protocolVersion, such as %q", rpc.LastHandshakeVersion))
	case params.ClientInfo == nil || params.ClientInfo.Name == nil:
		return rpc.Failure(rpc.InvalidParams("initialize needs clientInfo, with the client's name and version"))
	}
	call.Version, req.Ordered = rpc.LastHandshakeVersion, true
	if slices.Contains(m.versions, params.ProtocolVersion) {
		call.Version = min(params.ProtocolVersion, call.Version)
	}
	response := next(ctx, req)
	var agreed struct {
		ProtocolVersion string `json:"protocolVersion"`
	}
	if response.Result == nil || rpc.Unmarshal(response.Result, &agreed) != nil {
		return response
	}

	can := params.Capabilities
	info := &mcp.Implementation{
		Name:    errcode.Printable(clip.Text(*params.ClientInfo.Name, maxClientNameLength)),
		Version: clip.Text(params.ClientInfo.Version, maxClientNameLength),
	}
	if sess == nil {
		sess = m.newSession(req.Transport, call.Caller, nil)
	}
	if !sess.setHandshake(&handshake{began: req.Arrived, revision: call.View.Revision(), params: &mcp.InitializeParams{
		ProtocolVersion: agreed.ProtocolVersion, ClientInfo: info,
		Capabilities: &mcp.ClientCapabilities{RootsV2: can.Roots, Sampling: can.Sampling, Elicitation: can.Elicitation},
	}}) {
		return outOfOrder("This session is already initialized")
	}
	if ref.Session == nil {
		// A session that finds no place is served statelessly from the start.
		if !m.store.add(sess) {
			m.metrics.Shed(telemetry.LimitSessions)
		}
		_ = ref.Announce(m.sealToken(sess)) // It only sets a header.
	}
	req.Record.SetSession(sess.id, agreed.ProtocolVersion, info.Name)
	m.log.Debug(fmt.Sprintf("Negotiated protocol %s with %s %s (requested %s; roots: %t, sampling: %t, elicitation: %t)",
		agreed.ProtocolVersion, info.Name, info.Version, clip.Name(params.ProtocolVersion),
		can.Roots != nil, can.Sampling != nil, can.Elicitation != nil), telemetry.TraceField(ctx))
	return response
}

// presumedHandshake stands in for one of which only the version is known, so the client is asked nothing.
func presumedHandshake(version string) *handshake {
	client := &handshake{presumed: true, params: &mcp.InitializeParams{
		ProtocolVersion: version, ClientInfo: &mcp.Implementation{}, Capabilities: &mcp.ClientCapabilities{},
	}}
	client.confirmed.Store(true)
	return client
}

// initialized takes the client's last word of the handshake.
func (m *Manager) initialized(sess *Session) {
	if client := sess.handshake(); client != nil && !client.confirmed.Swap(true) {
		m.metrics.SessionEstablished(time.Since(client.began))
		m.askForRoots(sess)
	}
}

func setLogLevel(ctx context.Context, req *rpc.Request, next rpc.Handler) *rpc.Response {
	ref := From(ctx)
	if ref.Session == nil {
		return needsSession(ref, req.Method)
	}
	req.Ordered = true
	response := next(ctx, req)
	var params struct {
		Level mcp.LoggingLevel `json:"level"`
	}
	if response.Result != nil && rpc.Unmarshal(req.Params, &params) == nil {
		ref.Session.setLogLevel(params.Level)
	}
	return response
}
