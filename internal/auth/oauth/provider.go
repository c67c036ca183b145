package oauth

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/org/mcp-skills-server/telemetry"
)

// Provider checks tokens. It keeps the provider's metadata and keys, but no token.
type Provider struct {
	config Config
	// audienceGiven says that the operator named the audience, which may be how they tell who may come in.
	audienceGiven bool
	client        *http.Client

	metadata *document[metadata]
	keys     *document[keySet]
	// issuesJWTs is set by the first JWT that names this issuer.
	issuesJWTs atomic.Bool

	// failures counts unanswered token checks in a row; past a few, only probes go out.
	failures atomic.Int32
	probes   *rate.Limiter
}

// New returns a provider without contacting it.
func New(config Config) (*Provider, error) {
	kind, url, invalid := Locate(config.URL, config.Kind)
	if invalid != nil {
		return nil, invalid
	}
	config.Kind, config.URL = kind, url
	p := &Provider{config: config.withDefaults(), audienceGiven: len(config.Audiences) > 0, client: newClient(), probes: rate.NewLimiter(2, 1)}
	p.metadata = newDocument(p.discover)
	p.keys = newDocument(p.fetchKeys)
	return p, nil
}

// Kind returns the kind of provider, never KindAuto.
func (p *Provider) Kind() Kind { return p.config.Kind }

// Scopes returns what clients should ask for.
func (p *Provider) Scopes() []string { return p.config.Scopes }

// Issuer returns the authorization server that clients should use. The provider's own spelling is
// preferred, since strict clients compare the two, down to a final slash.
func (p *Provider) Issuer() string {
	if known := p.metadata.cached(); known != nil {
		return known.Issuer
	}
	return p.config.URL
}

// IsIssuer checks the iss of the provider's redirect, as in RFC 9207.
func (p *Provider) IsIssuer(issuer string) bool {
	return strings.TrimSuffix(issuer, "/") == strings.TrimSuffix(p.Issuer(), "/")
}

// Refresh fetches the provider's metadata and keys. On failure the known ones stay in use.
func (p *Provider) Refresh(ctx context.Context) error {
	if p.config.Kind == KindGitHub {
		return p.pingGitHub(ctx)
	}
	found, err := p.metadata.refresh(ctx)
	if err != nil || found.KeysURL == "" || p.config.Kind == KindGoogle {
		return err
	}
	_, err = p.keys.refresh(ctx)
	return err
}

// Close drops idle connections.
func (p *Provider) Close() { p.client.CloseIdleConnections() }

// AsksProvider reports whether checking this token may take a request of its own. A JWT does not.
func (p *Provider) AsksProvider(token string) bool {
	return p.config.Kind != KindEntra && !isJWT(token)
}

// Check runs every check that it can on an access token.
func (p *Provider) Check(ctx context.Context, token string) *Report {
	report := &Report{}
	switch {
	case p.config.Kind == KindGoogle:
		p.checkGoogle(ctx, report, token)
	case p.config.Kind == KindGitHub:
		p.checkGitHub(ctx, report, token)
	case isJWT(token):
		if found, ok := p.checkJWT(ctx, report, token); ok {
			p.checkAccessClaims(report, found, true)
		}
	case p.config.Kind == KindEntra:
		report.fail(Check{
			Name: "format", Problem: "The token is not a JWT", Expected: "a JWT", Found: "an opaque token",
			Fix: entraAudienceFix,
		})
	default:
		p.introspect(ctx, report, token)
	}
	return report
}

func (p *Provider) observe(ctx context.Context, op telemetry.ProviderCall, start time.Time, err error) {
	telemetry.FromContext(ctx).Stage("provider_"+string(op), start)
	if p.config.Observe != nil {
		p.config.Observe(op, time.Since(start), err)
	}
}
