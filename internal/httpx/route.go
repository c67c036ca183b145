// Package httpx holds the steps that every HTTP request passes, and what routes share in writing their responses.
// app/chain.go lists the steps in order.
package httpx

import (
	"net/http"
	"slices"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/telemetry"
)

// Audience says who may use a route.
type Audience int

const (
	// Anyone needs no token and has no rate limit.
	Anyone Audience = iota
	// Visitors need no token, and are rate limited by address.
	Visitors
	// Callers are authenticated, rate limited and given their view.
	Callers
	// Administrators are the Callers who may see everything.
	Administrators
)

// Route is one address, and what the chain must know of it.
type Route struct {
	// Pattern is for http.ServeMux.
	Pattern string
	// Operation names the request in logs, metrics and traces. Probes and scrapes have none, and are observed only when
	// they are refused.
	Operation func(*http.Request) string
	Audience  Audience
	// Exempt, if set, picks the requests that are open to Anyone all the same.
	Exempt func(*http.Request) bool
	// MCP is the transport of an MCP endpoint. Its handler observes, rate limits and selects a view for each message,
	// and browsers may call it from the allowed origins.
	MCP telemetry.Transport
	// AnyHost is for routes that are reached under other names, and reveal nothing or check a signature.
	AnyHost bool
	// Fresh routes wait for a revision that is being fetched.
	Fresh bool
	// Token, if set, finds the token of a request that has no Authorization header, or "".
	Token func(http.ResponseWriter, *http.Request) (string, error)
	// Identify, if set, finds the caller in place of a token.
	Identify func(http.ResponseWriter, *http.Request) (*auth.Caller, error)
	Handler  Handler
	// WriteError answers a request that the chain or Handler failed. The default is WriteJSONError.
	WriteError func(http.ResponseWriter, *Request, *Error)
}

// Named is the Operation of a route that has only one.
func Named(operation string) func(*http.Request) string {
	return func(*http.Request) string { return operation }
}

// Request is an HTTP request, with what the steps have found out.
type Request struct {
	*http.Request
	Route         *Route
	Arrived       time.Time
	ClientAddress string
	Record        *telemetry.Record
	// Caller is set by Authenticate, and UsedRouteToken if it was Route.Token that identified them.
	Caller         *auth.Caller
	UsedRouteToken bool
	// View and Admin are set by SelectView.
	View  *catalog.View
	Admin bool

	recordTaken bool
}

func (r *Request) audience() Audience {
	if r.Route.Exempt != nil && r.Route.Exempt(r.Request) {
		return Anyone
	}
	return r.Route.Audience
}

// TakeRecord hands the record to the first message of an MCP request, which starts and ends it.
func (r *Request) TakeRecord() *telemetry.Record {
	r.recordTaken = true
	return r.Record
}

// Handler answers a request, or returns why it could not, having written nothing.
type Handler func(http.ResponseWriter, *Request) error

// Middleware is one step of a request. For a route that it has nothing to do on, it returns next.
type Middleware func(route *Route, next Handler) Handler

// Chain returns what serves a route through the steps, in the order given.
func Chain(steps ...Middleware) func(Route) http.Handler {
	return func(route Route) http.Handler {
		if route.WriteError == nil {
			route.WriteError = WriteJSONError
		}
		handler := route.Handler
		for _, step := range slices.Backward(steps) {
			handler = step(&route, handler)
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = handler(w, &Request{Request: r, Route: &route, Arrived: time.Now()}) // Observe has answered it.
		})
	}
}

// Standard adapts a handler that reports no errors.
func Standard(handler http.HandlerFunc) Handler {
	return func(w http.ResponseWriter, r *Request) error {
		handler(w, r.Request)
		return nil
	}
}
