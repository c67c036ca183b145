package session

import (
	"context"
	"encoding/json"

	"github.com/org/mcp-skills-server/internal/rpc"
)

// Cancellation is the step that lets a client cancel a request by its id, and the end of a session cancel them all.
func Cancellation(next rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		sess := From(ctx).Session
		if sess == nil || req.Ordered {
			return next(ctx, req)
		}
		id, _ := rpc.DecodeID(req.ID)
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if !sess.track(id, cancel) {
			return rpc.Failure(rpc.InvalidRequest("A request with the id %s is still running", req.ID))
		}
		defer sess.untrack(id)
		return next(ctx, req)
	}
}

func cancelRequest(sess *Session, req *rpc.Request) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if sess == nil || rpc.Unmarshal(req.Params, &params) != nil {
		return
	}
	if id, ok := rpc.DecodeID(params.RequestID); ok {
		sess.cancel(id)
	}
}
