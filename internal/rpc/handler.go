// Package rpc defines the JSON-RPC messages of MCP and the one Handler type that answers them on every transport.
package rpc

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/org/mcp-skills-server/telemetry"
)

// Handler answers one message, never with nil. The transport writes the response, and then calls [Request.Done].
//
// A stream waits below every step, so steps keep their frames small: past 8 KB in all, each stream's stack doubles.
type Handler func(context.Context, *Request) *Response

// Middleware is one step of a request.
type Middleware func(next Handler) Handler

// Chain puts the steps before last. A request passes them in the order given.
func Chain(last Handler, steps ...Middleware) Handler {
	for _, step := range slices.Backward(steps) {
		last = step(last)
	}
	return last
}

// When passes the requests that match through the steps. Others skip them.
func When(matches func(*Request) bool, steps ...Middleware) Middleware {
	return func(next Handler) Handler {
		branch := Chain(next, steps...)
		return func(ctx context.Context, req *Request) *Response {
			if matches(req) {
				return branch(ctx, req)
			}
			return next(ctx, req)
		}
	}
}

// MessageWriter carries messages to a client.
type MessageWriter interface {
	// Send writes one message. A client that reconnects gives back the last eventID, if the transport has them.
	Send(data []byte, eventID string) error
	// KeepAlive shows proxies and the client that a quiet stream is still open.
	KeepAlive() error
}

// RequestInfo is what a transport knows about the messages that came together.
type RequestInfo struct {
	Arrived   time.Time
	Transport telemetry.Transport
	// Version applies to messages that do not state their own.
	Version               string
	SessionID, ClientName string
	ClientAddress         string
	// Header holds the trace context, and on Streamable HTTP the MCP headers.
	Header http.Header
	// HTTP is nil on stdio, and for a message that another replica forwarded.
	HTTP *http.Request
	// ResponseHeader is set with HTTP. It returns nil once the headers have been sent.
	ResponseHeader func() http.Header
	// Forwarded says that another replica received the message, and takes its sample.
	Forwarded bool
	// Reopened says that the client had a stream before.
	Reopened bool
	// Out carries what is sent before the response. It is nil if the client takes only the response.
	Out MessageWriter
	// Rejected is set when the transport has refused the message, which must still be observed and rate limited.
	Rejected *Response
	// Carries counts the further messages in Raw, where a whole batch is forwarded as one.
	Carries int
	// OnAsync lets a transport that takes messages in order read the next. See [Request.Async].
	OnAsync func()
	// Record is the request's telemetry. An HTTP transport passes in the one that it opened for the first message.
	Record *telemetry.Record
}

// Request is one message on its way to a response.
type Request struct {
	*RequestInfo
	*Message
	InBatch bool
	// Ordered marks a request that changes its session. It ends before the next message is read, and is neither shed
	// nor timed out.
	Ordered bool
	Memory  ReplyMemory

	onDone  []DoneFunc
	scratch [4]DoneFunc
}

// NewRequest takes over info, and applies what the message says of itself.
func NewRequest(info *RequestInfo, msg *Message) *Request {
	r := &Request{RequestInfo: info, Message: msg}
	r.onDone = r.scratch[:0]
	if stated := msg.Fields.Meta.Version; stated >= LatestVersion {
		r.Version, r.ClientName = stated, msg.Fields.Meta.clientName()
	}
	return r
}

// Modern reports whether the request speaks 2026-07-28 or later.
func (r *Request) Modern() bool { return r.Version >= LatestVersion }

// Local reports whether the client is on stdio, where it has the server to itself and shares its disk.
func (r *Request) Local() bool { return r.Transport == telemetry.TransportStdio }

// IsStream reports whether the request lasts for as long as the client listens.
func (r *Request) IsStream() bool {
	return r.Method == MethodListen || r.Method == MethodStream && r.Raw == nil
}

// Async must be called before a handler waits. Until then stdio and SSE read no further message, which keeps the
// handshake in order, and lets a request be registered before its cancellation is seen.
func (r *Request) Async() {
	if r.OnAsync != nil && !r.Ordered {
		r.OnAsync()
	}
}

// DoneFunc is given its request, so that a step needs no closure for each.
type DoneFunc func(req *Request, writeErr error)

// OnDone defers f until the response has been written, or has failed to be. Like deferred calls, the last runs first.
func (r *Request) OnDone(f DoneFunc) { r.onDone = append(r.onDone, f) }

// Done ends the request.
func (r *Request) Done(writeErr error) {
	for _, f := range slices.Backward(r.onDone) {
		f(r, writeErr)
	}
}
