package httpx

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// Site says under which names the server may be reached. Checking them stops a web page from using a visitor's browser
// to reach a server on the visitor's machine or network.
type Site struct {
	PublicURL *url.URL
	// Hosts are further host names. "*.example.com" matches any subdomain, and "*" any host.
	Hosts []string
	// Origins are the browser origins that get CORS, or "*".
	Origins []string
	// Exposed says that the server listens beyond loopback.
	Exposed bool
}

// CheckHost refuses a name that the server does not answer to. On the MCP endpoints it also checks Origin, and answers
// CORS for an allowed one.
func CheckHost(site *Site) Middleware {
	return func(route *Route, next Handler) Handler {
		return func(w http.ResponseWriter, r *Request) error {
			if !route.AnyHost && !site.allowsHost(r.Host) {
				return NewError(http.StatusForbidden, errcode.New(errcode.HostRefused, "This server does not answer to the host %q", clip.Name(r.Host)).
					WithFix("Use the server's public URL, or start it with this host in --public-url or --allowed-host."))
			}
			origin := r.Header.Get("Origin")
			if origin == "" || route.MCP == "" {
				return next(w, r)
			}
			if !site.allowsOrigin(origin, r.Host) {
				return NewError(http.StatusForbidden, errcode.New(errcode.HostRefused, "Pages from %q may not call this server", clip.Name(origin)).
					WithFix("Start the server with this origin in --allowed-origin."))
			}
			if answerCORS(w, r.Method, origin) {
				return nil
			}
			return next(w, r)
		}
	}
}

func (s *Site) allowsHost(hostPort string) bool {
	if hostPort == s.PublicURL.Host {
		return true // The usual case needs no parsing.
	}
	host := hostName(hostPort)
	if address, err := netip.ParseAddr(host); err == nil && (address.IsLoopback() || s.Exposed) {
		return true // An address cannot be rebound, and it is how scrapers and sidecars name a pod.
	}
	if host == "localhost" || host == hostName(s.PublicURL.Host) {
		return true
	}
	return slices.ContainsFunc(s.Hosts, func(allowed string) bool {
		allowed = hostName(allowed)
		suffix, wildcard := strings.CutPrefix(allowed, "*")
		return host == allowed || wildcard && strings.HasSuffix(host, suffix)
	})
}

func (s *Site) allowsOrigin(origin, host string) bool {
	scheme, originHost, _ := strings.Cut(origin, "://")
	if (scheme == "http" || scheme == "https") && strings.EqualFold(originHost, host) {
		return true
	}
	if scheme == s.PublicURL.Scheme && strings.EqualFold(originHost, s.PublicURL.Host) {
		return true
	}
	return slices.ContainsFunc(s.Origins, func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func hostName(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(hostPort, "[]"), "."))
}

// answerCORS lets an allowed origin read the response, and reports whether the request was only a preflight.
// Credentials are never allowed: clients send a bearer token, not a cookie.
func answerCORS(w http.ResponseWriter, method, origin string) (preflight bool) {
	header := w.Header()
	header.Add("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	if method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers",
			"Mcp-Session-Id, WWW-Authenticate, Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset")
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Accept, Last-Event-ID, "+
		"MCP-Protocol-Version, Mcp-Session-Id, Mcp-Method, Mcp-Name, traceparent, tracestate, baggage")
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
