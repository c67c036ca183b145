package session

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
)

// Methods is the step that answers whatever concerns the session itself. Only other requests go on.
func (m *Manager) Methods(next rpc.Handler) rpc.Handler {
	listen := Cancellation(m.listen)
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		ref := From(ctx)
		sess := ref.Session
		if ref.Fallback != "" && ref.fallbackStream == nil && req.Method != rpc.MethodDeleteSession {
			m.metrics.FellBack(ref.Fallback)
		}
		needsNoHandshake := req.Modern() || rpc.IsAlias(req.Method) || req.Method == rpc.MethodInitialize
		if needsNoHandshake && req.Local() {
			sess.silence.Stop()
		}

		switch {
		case req.IsResponse():
			sess.deliver(req.Message)
			return &rpc.Response{}
		case req.IsNotification():
			m.notified(sess, req)
			return &rpc.Response{}
		case req.Method == rpc.MethodStream:
			return m.serveStream(ctx, req)
		case req.Method == rpc.MethodDeleteSession:
			m.Delete(ref.Token.ID)
			return &rpc.Response{Status: http.StatusNoContent}
		case sess != nil && sess.handshake() == nil && !needsNoHandshake && req.Method != rpc.MethodPing:
			return outOfOrder("%s was sent before initialize", req.Method)
		case req.Method == rpc.AliasCancel:
			cancelRequest(sess, req)
			return rpc.EmptyResult()
		case req.Modern() && req.Method == rpc.MethodListen:
			return listen(ctx, req)
		case req.Modern():
			return next(ctx, req)
		}

		switch req.Method {
		case rpc.MethodInitialize:
			return m.initialize(ctx, req, next)
		case rpc.MethodSetLevel:
			return setLogLevel(ctx, req, next)
		case rpc.MethodSubscribe, rpc.MethodUnsubscribe:
			return m.subscribe(ctx, req)
		case rpc.MethodListen:
			return rpc.Failure(rpc.Errorf(jsonrpc.CodeMethodNotFound, errcode.MethodNotFound, "%s needs protocol version %s", req.Method, rpc.LatestVersion))
		}
		return next(ctx, req)
	}
}

func (m *Manager) notified(sess *Session, req *rpc.Request) {
	switch req.Method {
	case rpc.NotificationCancelled, rpc.AliasCancel:
		cancelRequest(sess, req)
	case rpc.NotificationInitialized:
		m.initialized(sess)
	case rpc.NotificationRootsChanged:
		m.askForRoots(sess)
	}
}

func outOfOrder(format string, args ...any) *rpc.Response {
	return rpc.Failure(rpc.Errorf(jsonrpc.CodeInvalidRequest, errcode.HandshakeOrder, format, args...))
}

func needsSession(ref *Ref, method string) *rpc.Response {
	format := "%s needs a session"
	if ref.Token.ID != "" {
		format = "%s needs this session's state, which no replica holds any more"
	}
	return rpc.Failure(rpc.Errorf(jsonrpc.CodeInvalidRequest, errcode.SessionRequired, format, method))
}
