package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// session is a caller's login. It holds a token, rather than who they are, so that each page gets the answer that /mcp
// would give now.
type session struct {
	Token string `json:"token"`
	// Refresh is set for a login through the broker.
	Refresh string `json:"refresh,omitempty"`
}

func newSession(tokens broker.Tokens) session {
	return session{Token: tokens.Access, Refresh: tokens.Refresh}
}

// sessionToken returns the token of the caller's login, renewed if need be, or "" if they have none or have logged out.
func (s *Site) sessionToken(w http.ResponseWriter, r *http.Request) (string, error) {
	ctx := r.Context()
	cookie, ok := readCookie[session](s.cookies, r, sessionCookie)
	if !ok || !s.opts.Auth.Enabled() {
		return "", nil
	}
	if ended, err := s.opts.Logouts.Contains(ctx, cookie.sealed, cookie.expires); ended || err != nil {
		return "", err
	}
	current := cookie.value
	if current.Refresh == "" || s.opts.Broker == nil {
		return current.Token, nil
	}
	if _, failed := s.opts.Broker.Verify(ctx, current.Token, sha256.Sum256([]byte(current.Token))); failed == nil {
		return current.Token, nil
	}
	tokens, err := s.opts.Broker.RefreshForPage(ctx, current.Refresh)
	switch {
	case err == nil:
		return tokens.Access, writeCookie(s.cookies, &request{w: w, r: r}, sessionCookie, newSession(tokens), time.Until(cookie.expires))
	case err.Status() == http.StatusServiceUnavailable:
		return "", failure(err.Status(), "The login provider does not answer", errcode.New(errcode.ProviderUnavailable, "Your login could not be renewed").
			WithFix("Reload the page in a moment. You are still logged in.").Wrap(err.Cause()))
	}
	return current.Token, nil // It is refused, which asks for a new login.
}

// revokeSession voids every copy of the request's session cookie.
func (s *Site) revokeSession(ctx context.Context, r *http.Request) {
	switch cookie, ok := readCookie[session](s.cookies, r, sessionCookie); {
	case !ok:
	case cookie.value.Refresh != "" && s.opts.Broker != nil:
		s.opts.Broker.Revoke(ctx, cookie.value.Refresh)
	default:
		s.opts.Logouts.Add(ctx, cookie.sealed, cookie.expires)
	}
}
