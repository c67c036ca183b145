package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/org/mcp-skills-server/telemetry/slo"
)

// Inject writes the trace context of ctx into the headers of an outgoing request.
func Inject(ctx context.Context, header http.Header) {
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
}

// Outcome encodes, as one header value, what only the replica that handled a
// forwarded request knows: its class, its outcome and its excluded waits.
func (r *Record) Outcome() string {
	if r == nil {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	errorType := cmp.Or(r.details, &r.telemetry.noDetails).errorType
	return strings.Join([]string{"v1", string(r.class), r.outcome.String(), errorType, strconv.FormatInt(int64(r.excluded), 10)}, ",")
}

// AdoptOutcome applies another replica's [Record.Outcome] to the record that
// takes the sample. It ignores one that it does not understand.
func (r *Record) AdoptOutcome(encoded string) {
	parts := strings.Split(encoded, ",")
	if len(parts) != 5 || parts[0] != "v1" {
		return
	}
	r.SetClass(slo.Class(parts[1]))
	if wait, err := strconv.ParseInt(parts[4], 10, 64); err == nil && wait > 0 {
		r.Exclude(time.Duration(wait))
	}
	for o := range outcomeCount {
		if o.String() == parts[2] {
			r.updateDetails(func() { r.fail(o, knownErrorType(parts[3]), nil) })
		}
	}
}

func knownErrorType(errorType string) string {
	code, err := strconv.Atoi(errorType)
	switch {
	case err != nil:
		return allow(errorType, "tool_error", "cancelled")
	case http.StatusText(code) != "":
		return strconv.Itoa(code)
	default:
		return rpcErrorType(int64(code))
	}
}
