package streamhttp

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
)

const eventStreamType = "text/event-stream"

// httpRequest is one HTTP request to an MCP endpoint.
type httpRequest struct {
	*httpx.Request
	server  *Server
	w       http.ResponseWriter
	stream  httpx.Stream
	info    rpc.RequestInfo
	ref     session.Ref
	payload rpc.Payload
	body    bodyState
	accepts accepted
}

func (s *Server) newRequest(w http.ResponseWriter, r *httpx.Request) *httpRequest {
	h := &httpRequest{
		Request: r, server: s, w: w, accepts: parseAccept(r.Header["Accept"]),
		stream: httpx.Stream{W: w, ContentType: eventStreamType, Timeout: s.opts.WriteTimeout, Metrics: s.opts.Metrics},
		body:   bodyState{reservation: budget.Reservation{Budget: s.bodies}},
	}
	h.info = rpc.RequestInfo{
		Arrived: r.Arrived, Transport: r.Route.MCP, ClientAddress: r.ClientAddress, Header: r.Header, HTTP: r.Request,
		ResponseHeader: h.responseHeader, Record: r.TakeRecord(),
	}
	return h
}

func (h *httpRequest) end() {
	h.stream.End()
	h.server.opts.Sessions.Release(&h.ref)
	h.body.release()
}

func (h *httpRequest) responseHeader() http.Header {
	if h.stream.Started() {
		return nil
	}
	return h.w.Header()
}

func (h *httpRequest) messageContext(parent context.Context) context.Context {
	return session.WithRef(auth.WithCaller(parent, h.Caller), &h.ref)
}

// findSession fails for a session id that the client must stop using.
func (h *httpRequest) findSession(sealed string) (ok bool) {
	h.ref, ok = h.server.opts.Sessions.Find(h.info.Transport, sealed, h.Caller)
	h.ref.Describe(&h.info)
	return ok
}

// serve answers the payload in the HTTP response. A request with no body is given a message that stands for it.
func (h *httpRequest) serve(ctx context.Context) {
	if h.payload.Messages == nil {
		switch h.Method {
		case http.MethodGet:
			h.payload.Messages = []*rpc.Message{{Method: rpc.MethodStream}}
		case http.MethodDelete:
			h.payload.Messages = []*rpc.Message{{Method: rpc.MethodDeleteSession}}
		default:
			h.payload = rpc.InvalidPayload(rpc.InvalidRequest(""))
		}
	}
	h.server.opts.Dispatcher.Serve(h.messageContext(ctx), &h.info, h.payload, h.write)
}

// reject refuses the whole HTTP request, as the message that it holds if that is known.
func (h *httpRequest) reject(response *rpc.Response) {
	if h.payload.Batch = false; len(h.payload.Messages) != 1 || h.payload.Messages[0].IsResponse() {
		h.payload.Messages = nil
	}
	h.info.Rejected = response
	h.serve(h.Context())
}

// serveStream answers a GET.
func (h *httpRequest) serveStream(ctx context.Context) {
	if !h.accepts.events {
		h.reject(rpc.Reject(http.StatusNotAcceptable, errcode.New(errcode.InvalidMessage, "A stream needs Accept: text/event-stream")))
		return
	}
	h.info.Reopened = h.Header[rpc.HeaderEventID] != nil
	h.serve(ctx)
}

func (h *httpRequest) write(reply rpc.Reply) error {
	h.body.releaseProcessor() // The work is done, and the client may be slow to read.
	events := eventWriter{&h.stream}
	switch streaming := h.stream.Started(); {
	case reply.Data != nil && (streaming || reply.Status == http.StatusOK && !h.accepts.json && h.accepts.events):
		return events.Send(reply.Data, "")
	case reply.Data != nil:
		return h.writeJSON(reply.Status, reply.Data)
	case reply.Abandoned && h.info.Out != nil:
		return events.KeepAlive() // A cancelled request gets a stream that ends with no reply.
	case streaming:
	case reply.Status == http.StatusOK && h.Method == http.MethodPost:
		h.w.WriteHeader(http.StatusAccepted)
	default:
		h.w.WriteHeader(reply.Status)
	}
	return nil
}

func (h *httpRequest) writeJSON(status int, body []byte) error {
	header := h.w.Header()
	values := []string{"application/json", strconv.Itoa(len(body))}
	header["Content-Type"], header["Content-Length"] = values[:1:1], values[1:]
	httpx.AdviseRetry(header, status)
	h.w.WriteHeader(status)
	return httpx.WriteCoalesced(&httpx.PacedWriter{W: h.w, Timeout: h.server.opts.WriteTimeout}, h.Request.Request, body)
}

// eventWriter sends messages as server-sent events. The stream starts with the first, so that a request that has
// nothing to say before its reply is answered with plain JSON.
type eventWriter struct{ stream *httpx.Stream }

func (e eventWriter) Send(data []byte, eventID string) error {
	head := "event: message\ndata: "
	if eventID != "" {
		head = "id: " + eventID + "\n" + head
	}
	return e.stream.Write([]byte(head), data, []byte("\n\n"))
}

func (e eventWriter) KeepAlive() error { return e.stream.Write([]byte(": keep-alive\n\n")) }

// accepted says which of the two media types a client takes.
type accepted struct{ json, events bool }

// parseAccept reads the Accept header. A client that does not say takes both.
func parseAccept(values []string) accepted {
	a := accepted{json: len(values) == 0, events: len(values) == 0}
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			switch strings.ToLower(mediaType(item)) {
			case "application/json", "application/*":
				a.json = true
			case eventStreamType, "text/*":
				a.events = true
			case "*/*":
				a.json, a.events = true, true
			}
		}
	}
	return a
}

func mediaType(value string) string {
	value, _, _ = strings.Cut(value, ";")
	return strings.TrimSpace(value)
}
