package httpx

import (
	"cmp"
	"net/http"

	"github.com/org/mcp-skills-server/telemetry"
)

// Observe gives each request one telemetry record, and answers the error of any later step.
//
// An MCP request's span can begin only after its body is decoded, so its record is left for the first message to take,
// with the stages so far.
func Observe(tel *telemetry.Telemetry, clientAddress func(*http.Request) string) Middleware {
	return func(route *Route, next Handler) Handler {
		startsLate := route.Operation == nil
		return func(w http.ResponseWriter, r *Request) error {
			r.ClientAddress = clientAddress(r.Request)
			openRecord(tel, r, startsLate)
			var err error
			defer func() {
				if r.recordTaken {
					return
				}
				if startsLate && (err != nil || route.MCP != "") {
					r.Record.Start(r.Context())
				}
				r.Record.End()
			}()
			if err = next(w, r); err != nil && !r.recordTaken {
				answerError(w, r, asError(err))
			}
			return nil
		}
	}
}

func openRecord(tel *telemetry.Telemetry, r *Request, startsLate bool) {
	r.Record = tel.NewRecord()
	r.Record.SetRequest(telemetry.Request{
		Arrived: r.Arrived, Method: operation(r), Transport: cmp.Or(r.Route.MCP, telemetry.TransportHTTP),
		ClientAddress: r.ClientAddress, Header: r.Header,
	})
	if r.Route.MCP != "" {
		return // Each message has a context of its own.
	}
	ctx := telemetry.WithRecord(r.Context(), r.Record)
	if !startsLate {
		ctx = r.Record.Start(ctx)
	}
	r.Record.SetResource(r.URL.Path) // Never the query, which may hold a search or an authorization code.
	r.Request = r.WithContext(ctx)
}

func answerError(w http.ResponseWriter, r *Request, failure *Error) {
	switch {
	case r.Route.MCP != "": // Its WriteError refuses the message, which records that.
	case r.Context().Err() != nil:
		r.Record.Cancelled()
	case r.Route.Operation == nil && (failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden):
		r.Record.Denied(r.URL.Path, http.StatusText(failure.Status))
		fallthrough
	default:
		r.Record.FailHTTP(failure.Status, failure.Err)
	}
	r.Route.WriteError(w, r, failure)
}

func operation(r *Request) string {
	switch {
	case r.Method == http.MethodOptions && r.Header.Get("Origin") != "":
		return telemetry.MethodPreflight
	case r.Route.Operation != nil:
		return r.Route.Operation(r.Request)
	}
	return telemetry.MethodPage
}
