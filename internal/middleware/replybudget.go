package middleware

import (
	"context"
	"sync"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/mcpserver"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

const tooManyLargeReplies = "Too many large replies are in progress"

// LimitReplies bounds the memory of large replies, from when a handler reads a file until the client has it. stdio has
// no other client to protect.
func LimitReplies(total int64, metrics *telemetry.TransportMetrics) rpc.Middleware {
	metrics.SetLimit(telemetry.LimitReplyBytes, total)
	replies := &budget.Budget{Total: total}
	return func(next rpc.Handler) rpc.Handler {
		return func(ctx context.Context, req *rpc.Request) *rpc.Response {
			if req.Local() {
				return next(ctx, req)
			}
			memory := &replyMemory{reservation: budget.Reservation{Budget: replies}, batchBytes: req.BatchBytes}
			req.OnDone(memory.release)
			response := next(mcpserver.WithReplyMemory(ctx, memory), req)
			if !memory.reserve(int64(len(response.Result))) {
				metrics.Shed(telemetry.LimitReplyBytes)
				return rpc.Overloaded(tooManyLargeReplies)
			}
			return response
		}
	}
}

// replyMemory has a lock because a handler may outlive its request.
type replyMemory struct {
	batchBytes int64

	mu          sync.Mutex
	reservation budget.Reservation
	closed      bool
}

// ReserveFile implements mcpserver.ReplyMemory.
func (m *replyMemory) ReserveFile(size int64) *errcode.Error {
	if most := m.reservation.Budget.Total; size > most {
		return errcode.New(errcode.MessageTooLarge, "The file has %d bytes, and this server sends at most %d over MCP", size, most).
			WithFix("Copy the skill to disk with `mcp-skills-server pull`, or start the server with a higher --large-reply-budget.")
	}
	// Base64 makes a file a third larger.
	if !m.reserve(size / 3 * 4) {
		return errcode.New(errcode.Overloaded, tooManyLargeReplies)
	}
	return nil
}

// reserve fails for good once it has failed, so that a handler's own error becomes a shed request.
func (m *replyMemory) reserve(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = m.closed || m.batchBytes+size > budget.Small && !m.reservation.GrowTo(size)
	return !m.closed
}

func (m *replyMemory) release(error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.reservation.Release()
}
