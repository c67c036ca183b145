package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauth"
)

// WhileValid returns r with a context that ends once the provider refuses its token, or says something else of its
// holder. Only a stream lasts long enough to be checked again. Call stop when the request has been answered.
func (a *Authenticator) WhileValid(r *http.Request, caller *Caller) (watched *http.Request, stop func()) {
	if caller.Kind != KindOAuth {
		return r, func() {}
	}
	interval := a.verifier.recheckInterval()
	ctx, cancel := context.WithCancel(r.Context())
	watched = r.WithContext(ctx)
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	timer := time.AfterFunc(interval, func() {
		defer cancel()
		for tick := time.Tick(interval); a.stillAccepts(watched, strings.TrimSpace(token), caller); {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	})
	return watched, func() {
		timer.Stop()
		cancel()
	}
}

// stillAccepts is true while the provider cannot say, so that an outage ends no stream.
func (a *Authenticator) stillAccepts(r *http.Request, token string, was *Caller) bool {
	now, authErr := a.verify(r.Context(), r, token)
	if authErr != nil {
		return !outcome{authErr: authErr}.final()
	}
	return now.Email == was.Email && now.Personal == was.Personal && now.Alias == was.Alias &&
		slices.Equal(slices.Sorted(slices.Values(now.Groups)), slices.Sorted(slices.Values(was.Groups)))
}

func (v *verifier) recheckInterval() time.Duration {
	interval := v.ttl
	if v.provider.Kind() == oauth.KindGitHub {
		interval *= 10 // Idle streams must not use up the app's 5,000 checks an hour.
	}
	return max(interval, time.Second)
}
