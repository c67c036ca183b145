package httpx

import (
	"cmp"
	"net/http"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/telemetry"
)

// Authenticate identifies the caller of a route that needs one.
func Authenticate(authn *auth.Authenticator) Middleware {
	return func(_ *Route, next Handler) Handler {
		return func(w http.ResponseWriter, r *Request) error {
			if r.audience() < Callers {
				return next(w, r)
			}
			caller, err := identify(w, r, authn)
			r.Record.Stage(telemetry.StageAuthentication, r.Arrived) // With the check of the host, which saves reading the clock.
			if err != nil {
				return err
			}
			r.Caller = caller
			r.Record.SetCaller(string(caller.Kind), caller.Subject)
			return next(w, r)
		}
	}
}

func identify(w http.ResponseWriter, r *Request, authn *auth.Authenticator) (*auth.Caller, error) {
	request := r.Request
	if r.Route.Identify != nil {
		return r.Route.Identify(w, request)
	}
	if r.Route.Token != nil && r.Header.Get("Authorization") == "" {
		if token, err := r.Route.Token(w, request); err != nil {
			return nil, err
		} else if token != "" {
			request, r.UsedRouteToken = WithToken(request, token), true
		}
	}
	caller, authErr := authn.Authenticate(telemetry.WithRecord(r.Context(), r.Record), request)
	if authErr != nil {
		return nil, Unauthenticated(w, authErr)
	}
	return caller, nil
}

// Unauthenticated sets the headers that go with a refused token, and returns the error.
func Unauthenticated(w http.ResponseWriter, authErr *auth.Error) *Error {
	authErr.SetHeaders(w.Header())
	return &Error{Status: authErr.Status, Err: authErr.Err, Unauthenticated: true}
}

// WithToken returns the request as a client that holds the token would have sent it.
func WithToken(r *http.Request, token string) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

// RateLimit counts the request against its caller, or a visitor's against their address.
func RateLimit(take func(*auth.Caller, *http.Request) auth.Quota) Middleware {
	visitor := &auth.Caller{Kind: auth.KindAnonymous}
	return func(route *Route, next Handler) Handler {
		if route.MCP != "" {
			return next
		}
		return func(w http.ResponseWriter, r *Request) error {
			if r.audience() == Anyone {
				return next(w, r)
			}
			quota := take(cmp.Or(r.Caller, visitor), r.Request)
			if quota.SetHeaders(w.Header()); !quota.Allowed {
				return NewError(http.StatusTooManyRequests, quota.Err()).Titled("Too many requests")
			}
			return next(w, r)
		}
	}
}

// SelectView gives a caller's request its one view of the catalog, and keeps others from the administrators' routes.
func SelectView(viewOf policy.Viewer) Middleware {
	return func(route *Route, next Handler) Handler {
		if route.MCP != "" {
			return next
		}
		return func(w http.ResponseWriter, r *Request) error {
			if r.Caller == nil {
				return next(w, r)
			}
			if r.View, r.Admin = viewOf(r.Caller); r.Route.Audience == Administrators && !r.Admin {
				return NewError(http.StatusForbidden, errcode.New(errcode.AdminRequired, "Only administrators may see this page")).Titled("For administrators")
			}
			return next(w, r)
		}
	}
}
