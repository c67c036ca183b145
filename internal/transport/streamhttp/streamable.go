package streamhttp

import (
	"cmp"
	"net/http"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
)

func (h *httpRequest) serveStreamable() {
	if h.accepts.events {
		h.info.Out = eventWriter{&h.stream}
	}
	h.info.Version = h.Header.Get(rpc.HeaderVersion)
	if sealed := h.Header.Get(rpc.HeaderSession); sealed != "" && h.info.Version < rpc.LatestVersion && !h.findSession(sealed) {
		h.reject(session.NotFound(h.info.Transport))
		return
	}
	h.info.Version = cmp.Or(h.info.Version, rpc.AssumedVersion)
	h.ref.Announce = func(sealed string) error {
		h.w.Header().Set(rpc.HeaderSession, sealed)
		return nil
	}

	switch inSession := h.ref.Token.ID != ""; {
	case h.Method == http.MethodPost, h.Method == http.MethodDelete && inSession:
		h.serve(h.Context())
	case h.Method == http.MethodGet && (inSession || h.server.opts.Sessions.CanResume(h.Header.Get(rpc.HeaderEventID), h.Caller)):
		h.serveStream(h.Context())
	default:
		h.w.Header().Set("Allow", http.MethodPost)
		h.reject(rpc.Reject(http.StatusMethodNotAllowed, errcode.New(errcode.InvalidMessage, "This is an MCP endpoint: it takes POST, and GET or DELETE only in a session").
			WithFix("POST JSON-RPC messages here, or give this URL to an MCP client.")))
	}
}
