package auth

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

// maxTokenBytes leaves room for an Entra ID token with 200 groups.
const maxTokenBytes = 32 << 10

// Options configure an Authenticator. The zero value accepts anyone, as an anonymous caller.
type Options struct {
	// PublicURL is the address that clients use, without /mcp.
	PublicURL string
	// OAuth is nil when there is no login provider. New fills in its resources and Observe.
	OAuth *oauth.Config
	// CacheTTL is how long the provider's word on a token is relied on.
	CacheTTL time.Duration
	// QueueTimeout is how long a token may wait for its turn at the provider.
	QueueTimeout      time.Duration
	TokensFile        string
	CertFile, KeyFile string
	// RateLimit is in messages a second for each caller; 0 is off.
	RateLimit      float64
	TrustedProxies []netip.Prefix
	// Telemetry may be nil.
	Telemetry *telemetry.Telemetry
}

// Authenticator says who sent a request, and applies their rate limit. It is safe for concurrent use.
type Authenticator struct {
	publicURL       string
	challengeParams []string
	anonymous       *Caller
	proxies         []netip.Prefix
	metrics         *telemetry.AccessMetrics
	log             *zap.Logger
	monitor         *authfile.Monitor

	// Each of these is nil when it is not configured.
	tokens      *authfile.File[tokenSet]
	certificate *certificate
	verifier    *verifier
	issuer      Issuer
	limiter     *limiter
}

// New reads the authenticator's files, and does not contact the provider. Run keeps both up to date.
func New(options Options) (*Authenticator, error) {
	if options.Telemetry == nil {
		options.Telemetry = telemetry.Nop()
	}
	a := &Authenticator{
		publicURL: strings.TrimSuffix(options.PublicURL, "/"),
		anonymous: memoized(Caller{Kind: KindAnonymous, Subject: "anonymous"}),
		proxies:   options.TrustedProxies,
		metrics:   options.Telemetry.Access,
		log:       options.Telemetry.Logger("oauth"),
		monitor:   authfile.NewMonitor(options.Telemetry),
	}
	if options.RateLimit > 0 {
		a.limiter = newLimiter(options.RateLimit, int(math.Ceil(options.RateLimit)))
	}
	if options.OAuth != nil {
		config := *options.OAuth
		config.Resource, config.SSEResource = a.publicURL+resourcePath, a.publicURL+sseResourcePath
		config.Observe = func(op telemetry.ProviderCall, took time.Duration, err error) {
			a.metrics.ProviderCalled(op, took, err == nil)
		}
		provider, err := oauth.New(config)
		if err != nil {
			return nil, err
		}
		a.verifier = newVerifier(a, provider, options.CacheTTL, cmp.Or(options.QueueTimeout, checkTimeout))
	}
	a.challengeParams = a.describeChallenge()
	if err := a.openFiles(options); err != nil {
		return nil, err
	}
	return a, nil
}

// Enabled reports whether callers must present a token.
func (a *Authenticator) Enabled() bool { return a.tokens != nil || a.verifier != nil }

// HasTokens reports whether static tokens are accepted.
func (a *Authenticator) HasTokens() bool { return a.tokens != nil }

// Authenticate says who sent the request. Only the Authorization header counts, never the URL.
func (a *Authenticator) Authenticate(ctx context.Context, r *http.Request) (*Caller, *Error) {
	if !a.Enabled() {
		return a.anonymous, nil
	}
	caller, authErr := a.counted(a.readAuthorization(ctx, r))
	return caller, challengeAt(r.URL.Path, authErr)
}

func (a *Authenticator) readAuthorization(ctx context.Context, r *http.Request) (*Caller, *Error) {
	values := r.Header["Authorization"]
	if len(values) > 1 {
		return nil, a.malformed("The request has more than one Authorization header")
	}
	var scheme, token string
	if len(values) == 1 {
		scheme, token, _ = strings.Cut(values[0], " ")
	}
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, a.missing(r, scheme)
	}
	return a.verify(ctx, r, strings.TrimSpace(token))
}

func (a *Authenticator) verify(ctx context.Context, r *http.Request, token string) (*Caller, *Error) {
	if len(token) > maxTokenBytes {
		return nil, a.invalidToken(errcode.New(errcode.TokenRejected, "The token is longer than %d bytes", maxTokenBytes))
	}
	hash := hashToken(token)
	if a.isIssued(token) {
		caller, failed := a.issuer.Verify(ctx, token, hash)
		if failed != nil {
			return nil, a.ErrorFor(failed, "")
		}
		return caller, nil
	}
	caller := a.staticCaller(hash)
	if caller == nil && a.verifier != nil {
		if known := a.verifier.known(hash); known != nil {
			return known, nil
		}
	}
	if caller == nil {
		if problem := shapeProblem(token); problem != "" {
			return nil, a.malformed(problem)
		}
		if a.verifier != nil && !strings.HasPrefix(token, tokenPrefix) {
			return a.verifier.check(ctx, r, hash, token)
		}
		// A token is often used the moment it is made, before the next poll.
		a.reloadTokens()
		caller = a.staticCaller(hash)
	}
	switch failed := staticFailure(caller); {
	case failed == nil:
		return caller, nil
	case caller == nil:
		return nil, a.ErrorFor(failed, "")
	default:
		return nil, a.ErrorFor(failed, caller.Subject)
	}
}

func (a *Authenticator) staticCaller(hash tokenHash) *Caller {
	if a.tokens == nil {
		return nil
	}
	return a.tokens.Load().byHash[hash]
}

func staticFailure(caller *Caller) *oauth.Check {
	switch {
	case caller == nil:
		return &oauth.Check{
			Name: "tokens file", Outcome: oauth.Rejected, Problem: "The token is not known to this server",
			Expected: "a token listed in the tokens file", Found: "one that is cut short, revoked, or made for another server",
			Fix: "Ask the server's operator for a new token (mcp-skills-server token create).",
		}
	case caller.expired(time.Now()):
		return &oauth.Check{
			Name: oauth.ExpiryCheck, Outcome: oauth.Rejected, Problem: "The token has expired",
			Expected: "a time in the future", Found: caller.Expires.Format(time.RFC3339),
			Fix: "Ask the server's operator for a new token (mcp-skills-server token create).",
		}
	}
	return nil
}

// shapeProblem names the usual accidents of putting a token into a client's settings.
func shapeProblem(token string) string {
	switch {
	case token == "":
		return "The bearer token is empty; check that the variable which holds it is set"
	case strings.HasPrefix(token, "${"):
		return "The bearer token is a variable's name; the client did not expand it"
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }):
		return "The bearer token holds a space, a quote or a character outside ASCII"
	}
	return ""
}

// StillValid reports whether a caller who was admitted earlier would be admitted now, as far as
// that can be told without the token: they have not expired, and their entry in the tokens file
// is unchanged.
func (a *Authenticator) StillValid(c *Caller) bool {
	switch c.Kind {
	case KindLocal:
		return true
	case KindAnonymous:
		return !a.Enabled()
	case KindToken:
		return a.tokens != nil && a.tokens.Load().entries[c.Entry] != nil && !c.expired(time.Now())
	case KindOAuth:
		return a.verifier != nil && !c.expired(time.Now()) && !c.outdated()
	}
	return false
}

// Take spends one message of the caller's rate limit. Anonymous callers are told apart by address.
func (a *Authenticator) Take(c *Caller, r *http.Request) Quota {
	if a.limiter == nil || c.Kind == KindLocal {
		return Quota{Allowed: true}
	}
	key := bucketKey{caller: c.Key()}
	if c.Kind == KindAnonymous {
		key = networkKey(a.clientIP(r))
	}
	quota := a.limiter.take(key, time.Now())
	if !quota.Allowed {
		a.metrics.RateLimited()
	}
	return quota
}

func (a *Authenticator) counted(caller *Caller, authErr *Error) (*Caller, *Error) {
	if authErr == nil {
		a.metrics.Login(telemetry.LoginOK)
	} else {
		a.metrics.Login(authErr.result)
	}
	return caller, authErr
}
