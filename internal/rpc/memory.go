package rpc

import (
	"sync"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// TooManyLargeReplies is why a reply is shed.
const TooManyLargeReplies = "Too many large replies are in progress"

// ReplyMemory is what a request's reply holds of a budget. It has a lock because a handler may outlive its request.
type ReplyMemory struct {
	// batchBytes is the size of the earlier responses in a batch.
	batchBytes int64

	mu          sync.Mutex
	reservation budget.Reservation
	closed      bool
}

// Limit must come before any handler. Without it, files of any size are read.
func (m *ReplyMemory) Limit(to *budget.Budget) { m.reservation.Budget = to }

// ReserveFile reserves enough for a file of that size, before it is read.
func (m *ReplyMemory) ReserveFile(size int64) *errcode.Error {
	if m == nil || m.reservation.Budget == nil {
		return nil
	}
	if most := m.reservation.Budget.Total; size > most {
		return errcode.New(errcode.MessageTooLarge, "The file has %d bytes, and this server sends at most %d over MCP", size, most).
			WithFix("Copy the skill to disk with `mcp-skills-server pull`, or start the server with a higher --large-reply-budget.")
	}
	// Base64 makes a file a third larger.
	if !m.Reserve(size / 3 * 4) {
		return errcode.New(errcode.Overloaded, TooManyLargeReplies)
	}
	return nil
}

// Reserve fails for good once it has failed, so that a handler's own error becomes a shed request.
func (m *ReplyMemory) Reserve(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = m.closed || m.batchBytes+size > budget.Small && !m.reservation.GrowTo(size)
	return !m.closed
}

// Release gives everything back, for good.
func (m *ReplyMemory) Release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.reservation.Release()
}
