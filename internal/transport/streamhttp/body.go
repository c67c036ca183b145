package streamhttp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/budget"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/rpc"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// readChunk is how much a client must send within each read timeout.
	readChunk = 256 << 10
	// discardRate is how many chunks of refused bodies are read in a second, from all clients together. Reading them as
	// fast as they come would keep the processors from admitted requests.
	discardRate = 1000
	// processorTimeout bounds a huge body's wait, since the one before it may be waiting for its client and not working.
	processorTimeout = time.Second
)

var errOverBudget = errors.New("the budget for bodies is spent")

// bodyState is what a request's body holds until its messages have been answered.
type bodyState struct {
	reservation budget.Reservation
	// processor is the semaphore in which a huge body has a place.
	processor chan struct{}
	received  int64
	// unread says that the body was refused while the client was still sending it.
	unread bool
}

func (b *bodyState) acquireProcessor(ctx context.Context, semaphore chan struct{}) {
	select {
	case semaphore <- struct{}{}:
		b.processor = semaphore
	case <-time.After(processorTimeout):
	case <-ctx.Done():
	}
}

func (b *bodyState) releaseProcessor() {
	if b.processor != nil {
		<-b.processor
		b.processor = nil
	}
}

func (b *bodyState) release() {
	b.releaseProcessor()
	b.reservation.Release()
}

// readBody decodes the payload of a POST.
func (h *httpRequest) readBody() *httpx.Error {
	opts := &h.server.opts
	overLimit := func() *httpx.Error {
		return httpx.NewError(http.StatusRequestEntityTooLarge, errcode.New(errcode.MessageTooLarge, "A message holds at most %d bytes", opts.MaxMessageBytes))
	}
	switch {
	case h.Method != http.MethodPost:
		return nil
	// A page on another site can post a form or plain text without asking first, but not JSON.
	case !strings.EqualFold(mediaType(h.Header.Get("Content-Type")), "application/json"):
		return httpx.NewError(http.StatusUnsupportedMediaType, errcode.New(errcode.InvalidMessage, "The body is not declared as JSON").
			WithFix("Send the header Content-Type: application/json."))
	case h.ContentLength > opts.MaxMessageBytes:
		return overLimit()
	}

	body, err := h.readWithinBudget()
	switch {
	case errors.Is(err, errOverBudget):
		opts.Metrics.Shed(telemetry.LimitBodyBytes)
		h.body.release()
		if h.body.unread = h.ProtoMajor == 1; h.body.unread {
			h.w.Header().Set("Connection", "close")
		}
		return httpx.NewError(http.StatusServiceUnavailable, errcode.New(errcode.Overloaded, "Too many large messages are in progress"))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return httpx.NewError(http.StatusRequestTimeout, errcode.New(errcode.InvalidMessage, "The body arrived too slowly").
			WithFix("Send it without pauses, or start the server with a higher --read-timeout."))
	case err != nil:
		return httpx.NewError(http.StatusBadRequest, errcode.New(errcode.InvalidMessage, "The body did not arrive whole").Wrap(err))
	case int64(len(body)) > opts.MaxMessageBytes:
		return overLimit()
	case len(body) > budget.Modest:
		h.body.acquireProcessor(h.Context(), h.server.hugeBodies)
	}
	_ = h.Body.Close() // Only for speed: net/http would look for more of it.
	h.payload = rpc.Decode(body, opts.MaxBatch)
	return nil
}

// discardBody sends the refusal of a body, and then takes the rest of it. Many clients read nothing until they have sent
// everything, and would see a reset in place of the refusal.
func (h *httpRequest) discardBody() {
	if !h.body.unread || http.NewResponseController(h.w).Flush() != nil {
		return
	}
	for left := h.server.opts.MaxMessageBytes; left > 0; left -= readChunk {
		if _, err := io.CopyN(io.Discard, pacedBody{h}, readChunk); err != nil {
			return // It has ended, or the client hung up on the refusal.
		}
		time.Sleep(h.server.discards.Reserve().Delay())
	}
}

// readWithinBudget reads up to one byte past the limit. A client that only announces a large body takes nothing from
// the others. Once it sends one, all that it may need is reserved, or many at once would each get a part and all fail.
func (h *httpRequest) readWithinBudget() ([]byte, error) {
	most, first := h.server.opts.MaxMessageBytes+1, int64(1<<10)
	if h.ContentLength >= 0 {
		most, first = h.ContentLength, budget.Small
	}
	body := make([]byte, 0, min(first, most))
	for int64(len(body)) < most {
		if len(body) == cap(body) {
			size := 4 * int64(cap(body))
			if size >= most-1 {
				size = most // Not a second copy of it all for the one byte past the limit.
			}
			needed := most
			if h.ContentLength < 0 && size <= readChunk {
				needed = size
			}
			if size > budget.Small && !h.body.reservation.GrowTo(needed) {
				return nil, errOverBudget
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := pacedBody{h}.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}

// pacedBody lets a large body cross a slow link: each chunk earns another read timeout, until the request's own time
// is up. The first deadline is the http.Server's, so a small body costs nothing here.
type pacedBody struct{ *httpRequest }

func (b pacedBody) Read(into []byte) (int, error) {
	n, err := b.Body.Read(into)
	chunks := b.body.received / readChunk
	// After the body's end a deadline would cancel the request.
	if b.body.received += int64(n); err == nil && b.body.received/readChunk > chunks && b.body.received != b.ContentLength {
		opts := &b.server.opts
		left := max(opts.RequestTimeout, opts.ReadTimeout) - time.Since(b.Arrived)
		// A reader without deadlines is still worth reading.
		_ = http.NewResponseController(b.w).SetReadDeadline(time.Now().Add(min(left, opts.ReadTimeout)))
	}
	return n, err
}
