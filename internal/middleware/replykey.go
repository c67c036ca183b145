package middleware

import (
	"context"
	"crypto/sha256"
	"weak"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
)

// replyKey is all that can change an answer.
type replyKey struct {
	// A view is named by its snapshot and rights, and a skill that reads the same for all who see it by itself alone. The
	// pointers are weak, so that the cache serves every live snapshot and keeps none alive.
	snapshot          weak.Pointer[catalog.Snapshot]
	skill             weak.Pointer[catalog.Skill]
	rights, channel   string
	admin, restricted bool
	version, method   string
	params            [sha256.Size]byte
}

func newReplyKey(ctx context.Context, req *rpc.Request) replyKey {
	call := mcpserver.CallFrom(ctx)
	key := replyKey{channel: call.View.Channel(), restricted: call.View.Restricted(), version: call.Version, method: req.Method, params: req.ParamsKey()}
	if load, ok := mcpserver.ParsePlainLoad(call.View, req.Message); ok && load.Skill.SameForAll() {
		key.skill = weak.Make(load.Skill)
	} else {
		key.snapshot, key.rights, key.admin = weak.Make(call.View.Snapshot()), call.View.Visibility().Key(), call.Admin
	}
	return key
}

// ordinary reports whether the answer depends on nothing but the request's params and its view.
func ordinary(ctx context.Context, req *rpc.Request) bool {
	_, logLevel := session.From(ctx).Session.State()
	return req.Plain && req.Fields.TaskID == nil && !req.Local() && !req.Ordered && logLevel == ""
}
