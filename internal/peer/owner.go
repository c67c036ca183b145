package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
)

// maxHeadBytes bounds a requestHead, most of which is the caller's groups.
const maxHeadBytes = 1 << 20

type owner struct {
	Options
	sessions *session.Manager
	handler  rpc.Handler
}

// Serve lets other replicas pass on the messages of this one's sessions, to handler. The replica that the client reached
// has checked the token, that the session is the caller's, and the rate limit.
func Serve(opts Options, sessions *session.Manager, handler rpc.Handler) {
	o := &owner{opts, sessions, handler}
	for _, path := range []string{pathMessage, pathStream, pathDelete} {
		opts.Node.Handle(http.MethodPost+" "+path, o)
	}
}

func (o *owner) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	data, err := io.ReadAll(io.LimitReader(r.Body, o.MaxMessageBytes+maxHeadBytes))
	line, body, _ := bytes.Cut(data, []byte{'\n'})
	var head requestHead
	if err != nil || json.Unmarshal(line, &head) != nil || head.Caller == nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if head.Boot != o.Node.BootID || o.Stopping.Err() != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	ref, ok := o.sessions.Acquire(session.Token{ID: head.Session})
	defer o.sessions.Release(&ref)
	if !ok {
		w.WriteHeader(statusSessionDeleted)
		return
	}
	if r.URL.Path == pathDelete {
		o.sessions.Delete(head.Session)
	}
	if ref.Session == nil {
		w.WriteHeader(statusSessionDropped)
		return
	}

	out := frameWriter{&httpx.Stream{W: w, ContentType: "application/octet-stream", Timeout: o.WriteTimeout, Metrics: o.Telemetry.Transport}}
	defer out.stream.End()
	ctx := session.WithRef(auth.WithCaller(r.Context(), head.Caller), &ref)
	info := rpc.RequestInfo{
		Arrived: arrived, Transport: head.Transport, Header: head.Trace, ClientAddress: head.Address, Forwarded: true, Reopened: head.Reopened,
	}
	if ref.Describe(&info); head.Streams {
		info.Out = out
	}
	switch {
	case r.URL.Path == pathDelete:
		_ = out.outcome(outcome{}) // The other replica answers either way.
	case r.URL.Path == pathStream:
		o.serveMessage(ctx, rpc.NewRequest(&info, &rpc.Message{Method: rpc.MethodStream}), out)
	case ref.Session.Out() != nil:
		info.Out = ref.Session.Out()
		o.serveSSEPost(ctx, info, rpc.Decode(body, o.MaxBatch), out)
	default:
		o.serveMessage(ctx, rpc.NewRequest(&info, rpc.Decode(body, o.MaxBatch).Messages[0]), out)
	}
}

func (o *owner) serveMessage(ctx context.Context, req *rpc.Request, out frameWriter) {
	response := o.handler(ctx, req)
	var err error
	if response.Result != nil {
		err = out.frame(frameResult, "", response.Result)
	}
	// A stream that ends with no outcome is taken over by the other replica.
	if err == nil && (!req.IsStream() || o.Stopping.Err() == nil) {
		err = out.outcome(outcome{Error: response.Err, Status: response.Status, Recorded: req.Record.Outcome()})
	}
	req.Done(err)
}

// serveSSEPost answers on the session's stream. The other replica gets a keep-alive once the payload is taken, and then
// the first message's outcome, for its sample. The rest of a batch is sampled here.
func (o *owner) serveSSEPost(ctx context.Context, info rpc.RequestInfo, p rpc.Payload, out frameWriter) {
	info.OnAsync = sync.OnceFunc(func() { _ = out.KeepAlive() }) // The client is answered even if that replica has gone.
	first := true
	dispatcher := rpc.Dispatcher{Handler: func(ctx context.Context, req *rpc.Request) *rpc.Response {
		req.Forwarded, first = first, false
		response := o.handler(ctx, req)
		if req.Forwarded {
			_ = out.outcome(outcome{Recorded: req.Record.Outcome()})
		}
		return response
	}}
	dispatcher.Serve(context.WithoutCancel(ctx), &info, p, func(reply rpc.Reply) error {
		if reply.Data == nil {
			return nil
		}
		return info.Out.Send(reply.Data, "")
	})
}
