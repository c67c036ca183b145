// Package sdkbridge runs one request at a time in go-sdk. The SDK's own transports are not used, for the reasons in
// docs/architecture.md.
package sdkbridge

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/telemetry"
)

// Options configure Handler.
type Options struct {
	Telemetry *telemetry.Telemetry
	// KeepAlive is the pause between signs of life on a response that has become a stream.
	KeepAlive time.Duration
	// Stopping ends the waits for clients' answers, at shutdown.
	Stopping context.Context
}

// Handler has the SDK answer each request, in an SDK session that lasts as long as the request and starts from the state
// of the client's real one. A handler's context therefore holds this message's caller and trace, never an earlier one's.
// A request whose context ends gets an empty response.
func Handler(server *mcp.Server, opts Options) rpc.Handler {
	b := &bridge{Options: opts, server: server, log: opts.Telemetry.Logger("mcp")}
	server.AddReceivingMiddleware(b.recoverHandler, showDeadline)
	return b.serve
}

type bridge struct {
	Options
	server *mcp.Server
	log    *zap.Logger
}

func (b *bridge) serve(ctx context.Context, req *rpc.Request) *rpc.Response {
	req.Async()
	id, _ := rpc.DecodeID(req.ID)
	conn := &sdkConn{toSDK: make(chan jsonrpc.Message, 1), fromSDK: make(chan jsonrpc.Message), done: make(chan struct{})}
	conn.toSDK <- &jsonrpc.Request{ID: id, Method: req.Method, Params: req.Params}
	defer conn.Close() // Cancels the handler, if it is still running.

	// The handler may outlive a timeout, so it writes to a copy that is read only once it has replied.
	sess, call := session.From(ctx).Session, mcpserver.CallFrom(ctx)
	handlersCall := *call
	handlerCtx := mcpserver.WithCall(ctx, &handlersCall)
	if deadline, ok := ctx.Deadline(); ok {
		handlerCtx = context.WithValue(handlerCtx, deadlineKey{}, deadline)
	}
	if _, err := b.server.Connect(handlerCtx, conn, &mcp.ServerSessionOptions{State: sdkState(req, sess, call.Version)}); err != nil {
		return b.failure(ctx, req, err)
	}
	calls := clientCalls{req: req, session: sess, conn: conn}
	defer calls.cancelAll()

	var keepAlive <-chan time.Time
	for {
		select {
		case msg := <-conn.fromSDK:
			switch msg := msg.(type) {
			case *jsonrpc.Response:
				if msg.Error != nil {
					return b.failure(ctx, req, msg.Error)
				}
				call.Reusable, call.Linked = handlersCall.Reusable, handlersCall.Linked
				return &rpc.Response{Result: msg.Result}
			case *jsonrpc.Request:
				calls.send(msg)
				if req.Out != nil && keepAlive == nil {
					keepAlive = time.Tick(b.KeepAlive)
				}
			}
		case answer := <-calls.answers:
			calls.receive(answer)
		case <-calls.whilePending(b.Stopping.Done()):
			calls.failAll("the server is shutting down")
		case <-calls.whilePending(sess.InputClosed()):
			calls.failAll("the client has closed its input")
		case <-keepAlive:
			_ = req.Out.KeepAlive() // A broken stream ends the context.
		case <-ctx.Done():
			return &rpc.Response{}
		}
	}
}

func (b *bridge) failure(ctx context.Context, req *rpc.Request, err error) *rpc.Response {
	if wire := wireError(err, req.Message); wire != nil {
		return rpc.Failure(wire)
	}
	if ctx.Err() != nil {
		return &rpc.Response{}
	}
	b.log.Error("Request failed: "+req.Method, zap.Error(err), telemetry.TraceField(ctx))
	return rpc.Failure(rpc.InternalError())
}

// recoverHandler is needed beside middleware.Recover, because the SDK runs a handler on a goroutine of its own.
func (b *bridge) recoverHandler(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				b.Telemetry.Panicked(ctx, method, cause)
				result, err = nil, rpc.InternalError()
			}
		}()
		return next(ctx, method, req)
	}
}

type deadlineKey struct{}

// showDeadline lets a handler see the request's deadline, which the SDK strips, so that it can answer in time with what
// it has. When the deadline passes, serve returns first and only then ends the context.
func showDeadline(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if deadline, ok := ctx.Value(deadlineKey{}).(time.Time); ok {
			ctx = withDeadline{ctx, deadline}
		}
		return next(ctx, method, req)
	}
}

type withDeadline struct {
	context.Context
	deadline time.Time
}

func (c withDeadline) Deadline() (time.Time, bool) { return c.deadline, true }

func sdkState(req *rpc.Request, sess *session.Session, version string) *mcp.ServerSessionState {
	if req.Modern() || req.Method == rpc.MethodInitialize {
		return nil
	}
	state := &mcp.ServerSessionState{InitializedParams: &mcp.InitializedParams{}, NegotiatedProtocolVersion: version}
	client, level := sess.State()
	if client != nil && req.Out != nil {
		state.InitializeParams, state.LogLevel = client, level
	} else {
		// With no session to route its answer through, the client cannot be asked anything: claim no capabilities.
		state.InitializeParams = &mcp.InitializeParams{ProtocolVersion: version}
	}
	return state
}
