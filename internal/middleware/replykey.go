package middleware

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/internal/session"
)

// replyKey is a digest of all that can change an answer. It holds no pointer, so the cache serves every live snapshot
// and keeps none alive.
type replyKey [sha256.Size]byte

// newReplyKey names a view by its snapshot and rights, and a skill that reads the same for all who see it by itself alone.
func newReplyKey(call *mcpserver.Call, req *rpc.Request) (key replyKey, isLoad bool) {
	view := call.View
	instance, rights, admin := view.Snapshot().Instance(), view.Visibility().Key(), call.Admin
	load, isLoad := mcpserver.ParsePlainLoad(view, req.Message)
	if isLoad && load.Skill.SameForAll() {
		instance, rights, admin = load.Skill.Instance(), "", false
	}
	text := binary.LittleEndian.AppendUint64(make([]byte, 0, 512), instance)
	text = strconv.AppendBool(strconv.AppendBool(text, admin), view.Restricted())
	for _, part := range [...]string{rights, view.Channel(), call.Version, req.Method} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return sha256.Sum256(req.AppendParams(text)), isLoad
}

// ordinary reports whether the answer depends on nothing but the request's params and its view.
func ordinary(ctx context.Context, req *rpc.Request) bool {
	_, logLevel := session.From(ctx).Session.State()
	return req.Plain && !req.Local() && !req.Ordered && logLevel == ""
}
