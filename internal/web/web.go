// Package web serves the catalog page, where people browse the skills that they may see. It is rendered on the server
// from embedded templates, and treats all that comes from a skill as untrusted.
package web

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/export"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/internal/search"
	"github.com/org/mcp-skills-server/internal/usage"
	"github.com/org/mcp-skills-server/telemetry"
)

// Paths within the site. A link puts the public URL's path before them.
const (
	pathSkills   = "/skills/"
	pathDownload = "/download/"
	pathConnect  = "/connect"
	pathStatus   = "/status"
	pathLogin    = "/login"
	pathStart    = "/login/start"
	pathLogout   = "/logout"
	pathAssets   = "/assets/"
)

// PathCallback is the redirect URI that the operator registers with the provider.
const PathCallback = "/login/callback"

// Options hold the parts of the server that the pages show.
type Options struct {
	// PublicURL is the address that people use. It may have a path, which a proxy takes off.
	PublicURL     string
	Catalog       *reload.Reloader
	Search        *search.Engine
	Auth          *auth.Authenticator
	Policy        *policy.Policy
	Telemetry     *telemetry.Telemetry
	Archives      *export.Archives
	Refresher     *reload.Refresher
	HasPolicyFile bool
	// PrometheusURL may be empty.
	PrometheusURL string
	// Broker is nil in direct mode.
	Broker *broker.Broker
	// LoginOnly leaves out the catalog, and keeps the pages that clients' logins need.
	LoginOnly bool
	// Keys seal the cookies.
	Keys *seal.Keyring
	// Logouts holds the session cookies that have been ended.
	Logouts *cluster.Set
	// LoginLifetime ends a login whose token lasts longer.
	LoginLifetime time.Duration
	// RequestTimeout bounds the work on a page, but not the sending of it.
	RequestTimeout time.Duration
}

// Site is the catalog page. It is safe for concurrent use.
type Site struct {
	opts       Options
	publicHost string
	links      links
	cookies    *cookieJar
	sameOrigin *http.CrossOriginProtection
	templates  func() *template.Template
	assets     assets
	started    time.Time
	replica    string
	history    *usage.History
	changes    changeTimes

	// These keep callers from taking the processor and the memory that agents need.
	renders, fileBytes *semaphore.Weighted
}

// New returns the site.
func New(opts Options) (*Site, error) {
	opts.PublicURL = strings.TrimSuffix(opts.PublicURL, "/")
	public, err := url.Parse(opts.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("reading the public URL: %w", err)
	}
	s := &Site{
		opts: opts, publicHost: public.Host, links: links{base: public.EscapedPath()}, sameOrigin: http.NewCrossOriginProtection(),
		started: time.Now(), replica: replicaName(), history: &usage.History{URL: opts.PrometheusURL, Pod: replicaName(), Telemetry: opts.Telemetry},
		renders: semaphore.NewWeighted(concurrentRenders), fileBytes: semaphore.NewWeighted(loader.MaxFileSize),
	}
	// A proxy may rewrite Host, which older browsers' requests are compared with.
	if err := s.sameOrigin.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, fmt.Errorf("reading the public URL: %w", err)
	}
	opts.Catalog.OnSwap(s.changes.record)
	s.cookies = newCookieJar(opts.Keys, public)
	if s.assets, err = loadAssets(); err != nil {
		return nil, err
	}
	s.templates = sync.OnceValue(s.parseTemplates) // Most replicas only ever serve agents.
	return s, nil
}
