package httpx

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// writeChunk is how much a client must read within each timeout.
const writeChunk = 256 << 10

// ErrClientGone wraps the failure of a write to a client.
var ErrClientGone = errors.New("the client stopped reading")

// PacedWriter moves the write deadline on for as long as the client keeps up, so that a large response can cross a slow
// link, and a client that stops reading is cut off.
type PacedWriter struct {
	W       http.ResponseWriter
	Timeout time.Duration
	// allowed is how much more may be written under the present deadline.
	allowed int
}

// pageTimeout suits whatever is not MCP, which has --write-timeout.
const pageTimeout = 30 * time.Second

// Paced returns the writer for a page or a download.
func Paced(w http.ResponseWriter) *PacedWriter { return &PacedWriter{W: w, Timeout: pageTimeout} }

func (p *PacedWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		if p.allowed == 0 {
			// A writer without deadlines is still worth writing to.
			_ = http.NewResponseController(p.W).SetWriteDeadline(time.Now().Add(p.Timeout))
			p.allowed = writeChunk
		}
		n, err := p.W.Write(data[written:min(len(data), written+p.allowed)])
		written, p.allowed = written+n, p.allowed-n
		if err != nil {
			return written, fmt.Errorf("%w: %w", ErrClientGone, err)
		}
	}
	return written, nil
}

// WriteDeadline cuts off a client that does not read, on the routes that do not pace their writes.
func WriteDeadline(route *Route, next Handler) Handler {
	if route.MCP != "" {
		return next
	}
	return func(w http.ResponseWriter, r *Request) error {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(4 * pageTimeout)) // Every real connection has deadlines.
		return next(w, r)
	}
}
