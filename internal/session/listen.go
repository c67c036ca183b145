package session

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

const listenPurpose = "listen"

// listenToken is the event id of a subscriptions/listen stream over HTTP. go-sdk's client never listens a second time,
// but it does resume a broken stream that had an event id. Holding the whole subscription, the id lets any replica go on.
type listenToken struct {
	ID     json.RawMessage               `json:"i"`
	Caller string                        `json:"c"`
	Wants  mcp.NotificationSubscriptions `json:"w"`
}

// listen answers subscriptions/listen. The SDK's handler cannot tell one caller's changes from another's.
func (m *Manager) listen(ctx context.Context, req *rpc.Request) *rpc.Response {
	var params struct {
		Notifications *mcp.NotificationSubscriptions `json:"notifications"`
	}
	switch err := rpc.Unmarshal(req.Params, &params); {
	case len(req.Fields.Meta.Capabilities) == 0 || req.Fields.Meta.Capabilities[0] != '{':
		return rpc.Failure(rpc.InvalidParams("missing or invalid _meta field %q", mcp.MetaKeyClientCapabilities))
	case err != nil || params.Notifications == nil:
		return rpc.Failure(rpc.InvalidParams(`%s needs a "notifications" object that names what to send`, rpc.MethodListen))
	case len(params.Notifications.ResourceSubscriptions) > m.opts.MaxSubscriptions:
		return rpc.Failure(rpc.NewError(jsonrpc.CodeInvalidParams, tooManySubscriptions(m.opts.MaxSubscriptions)))
	case req.Out == nil:
		return rpc.Reject(http.StatusNotAcceptable, errcode.New(errcode.InvalidMessage, "%s needs Accept: text/event-stream", rpc.MethodListen))
	}
	return m.serveListen(ctx, req, *params.Notifications, false)
}

func (m *Manager) serveListen(ctx context.Context, req *rpc.Request, wants mcp.NotificationSubscriptions, resumed bool) *rpc.Response {
	caller := auth.CallerFrom(ctx)
	view, admin := m.opts.ViewOf(caller)
	sub := &subscriber{
		caller: caller, out: req.Out, subscriptions: &subscriptions{}, view: view, admin: admin, missed: resumed,
		inputClosed: From(ctx).Session.InputClosed(),
		meta:        rpc.MustMarshal(map[string]json.RawMessage{mcp.MetaKeySubscriptionID: req.ID}),
		wants: func() mcpserver.Changed {
			return mcpserver.Changed{Tools: wants.ToolsListChanged, Prompts: wants.PromptsListChanged, Resources: wants.ResourcesListChanged}
		},
	}
	for _, uri := range wants.ResourceSubscriptions {
		// The acknowledgement leaves out a URI that the caller cannot see, which is how the protocol declines one.
		_ = sub.subscriptions.add(uri, m.currentView(caller), m.opts.MaxSubscriptions)
	}
	asked := wants.ResourceSubscriptions
	wants.ResourceSubscriptions = sub.subscriptions.all()
	resumeID := m.resumeID(req, caller, wants)
	req.Async()

	var err error
	if resumed {
		sub.eventID = func() string { return resumeID }
		for _, uri := range asked {
			err = m.notify(sub, rpc.NotificationResourceUpdated, uri)
		}
	} else {
		err = req.Out.Send(rpc.EncodeCall("", rpc.NotificationListenAck, rpc.MustMarshal(struct {
			Meta          json.RawMessage               `json:"_meta"`
			Notifications mcp.NotificationSubscriptions `json:"notifications"`
		}{sub.meta, wants})), resumeID)
	}
	if err == nil && (sub.wants() != mcpserver.Changed{} || len(wants.ResourceSubscriptions) > 0) {
		err = m.notifyUntilDone(ctx, sub)
		// A result says that the subscription is over, so a stream that can go on elsewhere ends without one.
		if resumeID != "" {
			return &rpc.Response{}
		}
	}
	if err != nil || ctx.Err() != nil {
		return &rpc.Response{}
	}
	return &rpc.Response{Result: rpc.MustMarshal(struct {
		Meta       json.RawMessage `json:"_meta"`
		ResultType string          `json:"resultType"`
	}{sub.meta, "complete"})}
}

// resumeID returns "" where no other replica could resume the stream, or the id would be too long for a header.
func (m *Manager) resumeID(req *rpc.Request, caller *auth.Caller, wants mcp.NotificationSubscriptions) string {
	if !m.opts.Replicated || req.Transport != telemetry.TransportHTTP {
		return ""
	}
	id := m.opts.Node.Seal(listenPurpose, rpc.MustMarshal(listenToken{req.ID, hashCaller(caller.Key()), wants}))
	if len(id) > 2048 { // It comes back in a header, which proxies limit.
		return ""
	}
	return id
}

// openListen returns the subscription in a Last-Event-ID, if it is this caller's.
func (m *Manager) openListen(eventID, callerKey string) (listenToken, bool) {
	var t listenToken
	data, err := m.opts.Node.Open(listenPurpose, eventID)
	return t, err == nil && json.Unmarshal(data, &t) == nil && t.Caller == hashCaller(callerKey)
}

// CanResume reports whether eventID names a subscriptions/listen stream of the caller's.
func (m *Manager) CanResume(eventID string, caller *auth.Caller) bool {
	_, ok := m.openListen(eventID, caller.Key())
	return ok
}

// resumeListen goes on with the stream that a GET names, which has passed CanResume.
func (m *Manager) resumeListen(ctx context.Context, req *rpc.Request) *rpc.Response {
	token, _ := m.openListen(req.Header.Get(rpc.HeaderEventID), auth.CallerFrom(ctx).Key())
	req.Message = &rpc.Message{ID: token.ID, Method: rpc.MethodListen}
	return m.serveListen(ctx, req, token.Wants, true)
}
