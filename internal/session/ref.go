package session

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/telemetry"
)

// Ref links the messages of one payload to their session. Its zero value is no session.
type Ref struct {
	// Session is nil unless this replica holds it. Token is set whenever the client named one.
	Session *Session
	Token   Token
	// Remote says that another replica holds the session, and Fallback why none can be used.
	Remote   bool
	Fallback telemetry.FallbackReason
	// Announce tells the client the id of a session that its request has opened.
	Announce func(sealed string) error

	// fallbackStream outlasts the attempts to reach the session's owner.
	fallbackStream *subscriber
}

type refKey struct{}

// WithRef returns a context for the messages of ref's session.
func WithRef(ctx context.Context, ref *Ref) context.Context {
	return context.WithValue(ctx, refKey{}, ref)
}

// From returns the Ref that the transport put in ctx.
func From(ctx context.Context) *Ref {
	ref, _ := ctx.Value(refKey{}).(*Ref)
	return ref
}

// Describe adds what the session has settled to info.
func (r *Ref) Describe(info *rpc.RequestInfo) {
	info.SessionID, info.ClientName, info.Version = r.Token.ID, r.Token.Client, cmp.Or(r.Token.Version, info.Version)
	if client, _ := r.Session.State(); client != nil {
		info.Version, info.ClientName = client.ProtocolVersion, client.ClientInfo.Name
	}
}

// Find works out where the session with a sealed id is. It fails only for an id that the client must stop using. Call
// Release when its messages have been answered.
func (m *Manager) Find(transport telemetry.Transport, sealed string, caller *auth.Caller) (ref Ref, ok bool) {
	token, err := m.openToken(transport, sealed, caller.Key())
	ref.Token = token
	switch node := m.opts.Node; {
	case errors.Is(err, seal.ErrUnknownKey):
		ref.Token.ID, ref.Fallback = "unknown", telemetry.FallbackUnknownKey
	case err != nil:
		return ref, false
	case token.Boot == node.BootID:
		return m.Acquire(token)
	case token.Owner == "" || node.Address == "":
		ref.Fallback = telemetry.FallbackNoPeerPort
	case token.Owner == node.Address:
		ref.Fallback = telemetry.FallbackOwnerGone
	default:
		ref.Remote = true
	}
	return ref, true
}

// Acquire is Find for a session of this replica's. It fails if the session was deleted.
func (m *Manager) Acquire(token Token) (ref Ref, ok bool) {
	sess, deleted := m.store.acquire(token.ID)
	if sess == nil {
		return Ref{Token: token, Fallback: telemetry.FallbackSessionGone}, !deleted
	}
	return Ref{Session: sess, Token: token}, true
}

// Release lets the session expire again.
func (m *Manager) Release(ref *Ref) { m.store.release(ref.Session) }

// Delete ends a session for good, also one that has already been dropped.
func (m *Manager) Delete(id string) { m.store.delete(id) }

// NotFound refuses a message whose session has ended.
func NotFound(transport telemetry.Transport) *rpc.Response {
	err := errcode.New(errcode.SessionNotFound, "")
	if transport == telemetry.TransportSSE {
		err = errcode.New(errcode.SessionNotFound, "The SSE session has ended, or its stream is on a replica that cannot be reached").
			WithFix("Open the stream again.")
	}
	return rpc.Reject(http.StatusNotFound, err)
}
