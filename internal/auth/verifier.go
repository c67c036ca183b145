package auth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	// The two caches are apart, so that bad tokens cannot push out good ones.
	acceptedTokens = 8192
	refusedTokens  = 1024
	refusedTTL     = 10 * time.Second

	// assumedLifetime ends the streams and cookies of a token that never expires, as GitHub's do not.
	assumedLifetime = time.Hour

	concurrentChecks = 64
	queuedChecks     = 4096
	checkTimeout     = 10 * time.Second

	// How many tokens a second the provider may be made to refuse, and how many at once.
	badTokensPerAddress, badTokenBurstPerAddress = 5, 30
	badTokensOverall, badTokenBurstOverall       = 20, 100
)

// outcome is a caller or a rejection, and how long it holds.
type outcome struct {
	caller  *Caller
	authErr *Error
	until   time.Time
}

// final reports whether the token itself was refused, rather than left unchecked.
func (v outcome) final() bool {
	return v.authErr != nil && (v.authErr.Status == http.StatusUnauthorized || v.authErr.Status == http.StatusForbidden)
}

// verifier stands between requests and the provider. It remembers outcomes by the token's hash,
// and limits the checks that end in a rejection; good tokens are never limited by their own number.
type verifier struct {
	authn             *Authenticator
	provider          *oauth.Provider
	ttl, queueTimeout time.Duration

	accepted, refused *lru.Cache[tokenHash, outcome]
	flights           singleflight.Group
	queued            atomic.Int32
	semaphore         chan struct{}
	perAddress, total *limiter
	outage            *limiter // spaces out the log lines of an outage
}

func newVerifier(authn *Authenticator, provider *oauth.Provider, ttl, queueTimeout time.Duration) *verifier {
	// lru.New fails only for a size below one.
	accepted, _ := lru.New[tokenHash, outcome](acceptedTokens)
	refused, _ := lru.New[tokenHash, outcome](refusedTokens)
	return &verifier{
		authn: authn, provider: provider, ttl: ttl, queueTimeout: queueTimeout, accepted: accepted, refused: refused,
		semaphore:  make(chan struct{}, concurrentChecks),
		perAddress: newLimiter(badTokensPerAddress, badTokenBurstPerAddress),
		total:      newLimiter(badTokensOverall, badTokenBurstOverall),
		outage:     newLimiter(0.1, 1),
	}
}

// known is the path of nearly every request.
func (v *verifier) known(hash tokenHash) *Caller {
	if cached, ok := v.accepted.Get(hash); ok && time.Now().Before(cached.until) {
		v.authn.metrics.TokenCache(true)
		return cached.caller
	}
	return nil
}

func (v *verifier) check(ctx context.Context, r *http.Request, hash tokenHash, token string) (*Caller, *Error) {
	cached, ok := v.refused.Get(hash)
	ok = ok && time.Now().Before(cached.until)
	v.authn.metrics.TokenCache(ok)
	if ok {
		return nil, cached.authErr
	}
	if !v.provider.AsksProvider(token) {
		// A rejection is not kept: the token's key may be published a moment from now.
		result := v.outcomeOf(v.provider.Check(ctx, token))
		v.remember(hash, result)
		return result.caller, result.authErr
	}
	from := networkKey(v.authn.clientIP(r))
	if authErr := v.rateLimit(hash, from); authErr != nil {
		return nil, authErr
	}
	flight := v.flights.DoChan(string(hash[:]), func() (any, error) {
		// Others may share this check, so it outlives the request that began it.
		result := v.limitedCheck(context.WithoutCancel(ctx), hash, from, func(ctx context.Context) *oauth.Report { return v.provider.Check(ctx, token) })
		if v.remember(hash, result); result.final() {
			v.refused.Add(hash, result)
		}
		return result, nil
	})
	select {
	case landed := <-flight:
		result, _ := landed.Val.(outcome)
		return result.caller, result.authErr
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
}

// limitedCheck runs a check that takes a request to the provider, and charges from for a rejection.
func (v *verifier) limitedCheck(ctx context.Context, hash tokenHash, from bucketKey, check func(context.Context) *oauth.Report) outcome {
	if !v.acquire(ctx) {
		return outcome{authErr: unavailable(errors.New("too many token checks are waiting for the provider"))}
	}
	defer func() { <-v.semaphore }()
	// The checks that went ahead of this one may have used up the rate limit.
	if authErr := v.rateLimit(hash, from); authErr != nil {
		return outcome{authErr: authErr}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	result := v.outcomeOf(check(ctx))
	if result.final() {
		v.perAddress.charge(from, time.Now())
		v.total.charge(bucketKey{}, time.Now())
	}
	return result
}

// acquire waits until the provider may be asked, first come first served.
func (v *verifier) acquire(ctx context.Context) bool {
	defer v.queued.Add(-1)
	if v.queued.Add(1) > queuedChecks {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, v.queueTimeout)
	defer cancel()
	select {
	case v.semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// rateLimit never holds up a token that was good before, so a flood logs nobody out.
func (v *verifier) rateLimit(hash tokenHash, from bucketKey) *Error {
	switch now := time.Now(); {
	case v.accepted.Contains(hash):
		return nil
	case v.perAddress.empty(from, now):
		return &Error{
			Status: http.StatusTooManyRequests, retryAfter: time.Second, result: telemetry.LoginRejected,
			Err: errcode.New(errcode.RateLimited, "Too many bad tokens came from this address, so this one was not checked"),
		}
	case v.total.empty(bucketKey{}, now):
		return unavailable(errors.New("the provider has refused too many tokens just now, so new ones must wait"))
	}
	return nil
}

func (v *verifier) remember(hash tokenHash, result outcome) {
	switch {
	case result.caller != nil:
		v.accepted.Add(hash, result)
	case result.final():
		v.accepted.Remove(hash)
	}
}

func (v *verifier) outcomeOf(report *oauth.Report) outcome {
	now := time.Now()
	if failed := report.Failure(); failed != nil {
		authErr := v.authn.ErrorFor(failed, report.Holder())
		if failed.Outcome == oauth.Unavailable && v.outage.take(bucketKey{}, now).Allowed {
			v.authn.log.Warn(authErr.Err.Headline(), zap.Error(failed.Cause))
		}
		return outcome{authErr: authErr, until: now.Add(refusedTTL)}
	}
	caller := NewCaller(report.Identity)
	if caller.Expires.IsZero() {
		caller.Expires = now.Add(assumedLifetime)
	}
	v.authn.log.Debug("Token validated", zap.String("subject", caller.Subject), zap.Strings("notes", report.Notes))
	return outcome{caller: caller, until: slices.MinFunc([]time.Time{now.Add(v.ttl), caller.Expires}, time.Time.Compare)}
}

// NewCaller returns the caller whom the provider vouches for.
func NewCaller(identity oauth.Identity) *Caller {
	groups := make([]string, len(identity.Groups))
	for i, group := range identity.Groups {
		groups[i] = authfile.FoldName(group)
	}
	return memoized(Caller{
		Kind: KindOAuth, Subject: identity.Subject, Alias: identity.Alias, Name: identity.Name, Groups: groups, Email: identity.Email,
		Personal: identity.Personal, Expires: identity.Expires,
	})
}

// sweep gives back the memory of outcomes that are of no more use.
func (v *verifier) sweep(now time.Time) {
	for _, cache := range []*lru.Cache[tokenHash, outcome]{v.accepted, v.refused} {
		for {
			hash, oldest, ok := cache.GetOldest()
			if !ok || now.Before(oldest.until) || oldest.caller != nil && !oldest.caller.expired(now) {
				break
			}
			cache.Remove(hash)
		}
	}
	v.perAddress.sweep(now)
}
