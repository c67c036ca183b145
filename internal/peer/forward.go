// Package peer passes a session's messages to the replica that holds it, and answers those that other replicas pass on.
package peer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// skipOwnerFor is how long an owner that failed is left alone.
	skipOwnerFor = 10 * time.Second
	// ownerGrace is how long past the request timeout an owner may take to say that the request timed out.
	ownerGrace = time.Second
	// rememberedOwners bounds the list of owners that failed.
	rememberedOwners = 1024
)

var (
	errSessionDeleted = errors.New("the session was deleted")
	errSessionDropped = errors.New("the owner has dropped the session")
	errClientGone     = errors.New("the client has gone")
)

// Options configure both sides of forwarding.
type Options struct {
	Node      *cluster.Node
	Telemetry *telemetry.Telemetry
	// Stopping ends when shutdown begins, and Closing once the requests in flight are answered.
	Stopping, Closing context.Context

	RequestTimeout, WriteTimeout time.Duration
	MaxMessageBytes              int64
	MaxBatch                     int
}

type forwarder struct {
	Options
	owners *ownerHealth
}

// Forward is the step that has the owner of a session answer. While the owner cannot be reached, the request goes on
// without its session.
func Forward(opts Options) rpc.Middleware {
	f := &forwarder{Options: opts, owners: newOwnerHealth()}
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			for ref := session.From(ctx); ref.Remote; {
				if response, answered := f.forward(ctx, req, ref); answered {
					return response
				}
				if req.Transport == telemetry.TransportSSE {
					return session.NotFound(req.Transport) // Only the owner has the stream.
				}
				if !ref.Remote || req.Method != rpc.MethodStream {
					break
				}
				// The stream is served here for a while, and then the owner, which has the subscriptions, is tried again.
				meanwhile, cancel := context.WithTimeout(ctx, 3*skipOwnerFor)
				response := next(meanwhile, req)
				retry := meanwhile.Err() != nil && ctx.Err() == nil
				if cancel(); !retry {
					return response
				}
			}
			return next(ctx, req)
		}
	}
}

// forward relays what the owner sends. Unless it reports an answer, ref says why the session cannot be used.
func (f *forwarder) forward(ctx context.Context, req *rpc.Request, ref *session.Ref) (response *rpc.Response, answered bool) {
	ref.Fallback = telemetry.FallbackOwnerGone
	if req.Transport != telemetry.TransportSSE && !f.owners.worthTrying(ref.Token.Boot) {
		return &rpc.Response{}, false
	}
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	if req.IsStream() {
		defer context.AfterFunc(f.Closing, cancel)()
	} else {
		defer time.AfterFunc(time.Duration(1+req.Carries)*f.RequestTimeout+ownerGrace, cancel).Stop()
	}

	began := time.Now()
	var pendingID string // of the last request that the owner sent to the client
	body, err := f.callOwner(call, req, ref.Token)
	if err == nil {
		defer body.Close()
		req.Async()
		response, err = relay(bufio.NewReader(body), req, func(id string) {
			// Shutdown does not wait for a person, whichever replica asked them.
			stop := context.AfterFunc(f.Stopping, cancel)
			context.AfterFunc(call, func() { stop() })
			pendingID = id
		})
	}
	if !req.IsStream() {
		req.Record.Stage(telemetry.StageForward, began)
	}
	switch {
	case err == nil && req.Method == rpc.MethodDeleteSession:
		return &rpc.Response{Status: http.StatusNoContent}, true
	case err == nil:
		return response, true
	case errors.Is(err, errSessionDeleted):
		return session.NotFound(req.Transport), true
	case errors.Is(err, errSessionDropped):
		ref.Remote, ref.Fallback = false, telemetry.FallbackSessionGone
	case errors.Is(err, errClientGone), ctx.Err() != nil, req.IsStream() && f.Closing.Err() != nil:
		return &rpc.Response{}, true
	case pendingID != "" && f.Stopping.Err() != nil:
		ref.Fallback = "" // The owner is well.
	default:
		f.Telemetry.Transport.Forwarded(false)
		if f.owners.failed(ref.Token.Boot) {
			f.Telemetry.Logger("mcp").Warn("Replica "+ref.Token.Owner+" does not answer; its sessions are served here without their state", zap.Error(err))
		}
	}
	if pendingID != "" {
		_ = req.Out.Send(rpc.EncodeCancel(pendingID), "") // A broken stream ends the request.
	}
	return &rpc.Response{}, false
}

func (f *forwarder) callOwner(ctx context.Context, req *rpc.Request, token session.Token) (io.ReadCloser, error) {
	head := requestHead{
		Session: token.ID, Boot: token.Boot, Caller: auth.CallerFrom(ctx), Transport: req.Transport, Address: req.ClientAddress,
		Trace: http.Header{}, Streams: req.Out != nil, Reopened: req.Reopened,
	}
	telemetry.Inject(ctx, head.Trace)
	path := pathMessage
	switch {
	case req.Raw != nil:
	case req.Method == rpc.MethodStream:
		path = pathStream
	case req.Method == rpc.MethodDeleteSession:
		path = pathDelete
	}
	response, err := f.Node.Post(ctx, token.Owner, path, append(append(rpc.MustMarshal(head), '\n'), req.Raw...))
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusInternalServerError {
		f.owners.answered(token.Boot)
	}
	switch response.StatusCode {
	case http.StatusOK:
		f.Telemetry.Transport.Forwarded(true)
		return response.Body, nil
	case statusSessionDeleted:
		err = errSessionDeleted
	case statusSessionDropped:
		err = errSessionDropped
	default:
		err = fmt.Errorf("it is shutting down or has restarted (%s)", response.Status)
	}
	return nil, errors.Join(err, response.Body.Close())
}

// relay passes the owner's messages to the client up to the outcome. onCall is told the id of each request among them.
func relay(frames *bufio.Reader, req *rpc.Request, onCall func(id string)) (*rpc.Response, error) {
	var result json.RawMessage
	for {
		line, err := frames.ReadBytes('\n')
		if err != nil || len(line) < 2 {
			return &rpc.Response{}, fmt.Errorf("its answer broke off: %w", cmp.Or(err, io.ErrUnexpectedEOF))
		}
		kind, data := line[0], line[1:len(line)-1]
		switch {
		case kind == frameResult:
			result = data
		case kind == frameOutcome:
			var ended outcome
			if err := json.Unmarshal(data, &ended); err != nil {
				return &rpc.Response{}, fmt.Errorf("its answer is malformed: %w", err)
			}
			req.Record.AdoptOutcome(ended.Recorded)
			return &rpc.Response{Result: result, Err: ended.Error, Status: ended.Status, Recorded: true}, nil
		case req.Out == nil:
		case kind == frameKeepAlive:
			err = req.Out.KeepAlive()
		case kind == frameMessage:
			eventID, msg, _ := bytes.Cut(data, []byte{' '})
			if id := rpc.Decode(msg, 1).Messages[0].ID; id != nil {
				onCall(string(id))
			}
			err = req.Out.Send(msg, string(eventID))
		}
		if err != nil {
			return &rpc.Response{}, errClientGone
		}
	}
}
