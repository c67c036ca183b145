package middleware

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

// maxParamsBytes is far above what any handler accepts. go-sdk would copy larger params about ten times before the
// handler refused them, and a copy cannot be preempted, so each would hold up the collector and with it every request.
const maxParamsBytes = 2 << 20

// Validate refuses what the transport rejected, what is not a message, what disagrees with its HTTP headers, and a
// method or version that is not served.
func Validate(next rpc.Handler) rpc.Handler {
	v := validator{methods: rpc.Methods(), versions: mcp.SupportedProtocolVersions()}
	return func(ctx context.Context, req *rpc.Request) *rpc.Response {
		switch {
		case req.Rejected != nil:
			return req.Rejected
		case req.Carries > 0: // The session's owner checks each message.
			return next(ctx, req)
		case req.Err != nil && req.HTTP != nil && !req.InBatch:
			return &rpc.Response{Err: req.Err, Status: http.StatusBadRequest}
		case req.Err != nil:
			return rpc.Failure(req.Err)
		}
		if err := v.checkHeaders(req); err != nil {
			return &rpc.Response{Err: err, Status: http.StatusBadRequest}
		}
		if err := v.checkRequest(req); err != nil && req.IsNotification() {
			req.Record.Fail(err.Code, err)
			return &rpc.Response{}
		} else if err != nil {
			return rpc.Failure(err)
		}
		if req.IsNotification() && !slices.Contains(clientNotifications(), req.Method) {
			req.Record.Fail(jsonrpc.CodeMethodNotFound, fmt.Errorf("%q is not a notification", clip.Name(req.Method)))
			return &rpc.Response{}
		}
		return next(ctx, req)
	}
}

type validator struct{ methods, versions []string }

func clientNotifications() []string {
	return []string{rpc.NotificationInitialized, rpc.NotificationCancelled, rpc.AliasCancel, rpc.NotificationRootsChanged, rpc.NotificationProgress}
}

func (v validator) checkRequest(req *rpc.Request) *jsonrpc.Error {
	switch {
	case len(req.Params) > maxParamsBytes && req.Method != rpc.MethodPing:
		return rpc.TooLarge("The params of a message hold at most %d MiB, whatever --max-message-size is", maxParamsBytes>>20)
	case !req.IsRequest():
	case req.Modern() && req.Transport == telemetry.TransportSSE:
		older := slices.DeleteFunc(slices.Clone(v.versions), func(version string) bool { return version >= rpc.LatestVersion })
		return rpc.UnsupportedVersion(req.Version, older)
	case req.Modern() && !slices.Contains(v.versions, req.Version):
		return rpc.UnsupportedVersion(req.Version, v.versions)
	case !slices.Contains(v.methods, req.Method):
		return rpc.Errorf(jsonrpc.CodeMethodNotFound, errcode.MethodNotFound, "Method %q does not exist", clip.Name(req.Method))
	}
	return nil
}
