package config

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/seal"
)

// Transport says how clients and other replicas reach the server, and how much they may ask of it.
type Transport struct {
	Transport      string   `name:"transport" arg:"NAME" default:"stdio" values:"stdio,http" help:"How clients connect"`
	Listen         string   `name:"listen" arg:"ADDRESS" default:"127.0.0.1:8080" help:"Address for HTTP; port 0 picks a free one"`
	AdminListen    string   `name:"admin-listen" arg:"ADDRESS" help:"Separate address for /metrics and the probes; works with stdio too"`
	Pprof          bool     `name:"pprof" help:"Serve /debug/pprof/ on the admin address"`
	PublicURL      string   `name:"public-url" arg:"URL" shown:"from --listen" help:"The address that clients use, without /mcp"`
	AllowedHosts   []string `name:"allowed-host" arg:"HOST" help:"A further name that requests may give in Host; *.example.com and * work too"`
	AllowedOrigins []string `name:"allowed-origin" arg:"ORIGIN" help:"A web origin that may call the server, such as https://app.example.com, or *"`

	RequestTimeout     time.Duration `name:"request-timeout" key:"policies.defaultTimeout" default:"30s" min:"1ms" help:"Time allowed for one request"`
	HandshakeTimeout   time.Duration `name:"handshake-timeout" default:"30s" min:"10ms" help:"Time allowed for a session's handshake"`
	SessionIdleTimeout time.Duration `name:"session-idle-timeout" default:"30m" min:"10ms" help:"How long a session with no request or stream is kept"`
	KeepAlive          time.Duration `name:"keep-alive" default:"15s" min:"10ms" help:"Time between keep-alives on a stream"`
	ReadTimeout        time.Duration `name:"read-timeout" default:"10s" min:"10ms" help:"Time allowed for sending a request, or each 256 KiB of a larger one"`
	WriteTimeout       time.Duration `name:"write-timeout" default:"10s" min:"10ms" help:"How long a client may stop reading before it is dropped"`
	DrainDelay         time.Duration `name:"drain-delay" default:"0s" help:"How long /readyz fails before shutdown begins"`
	ShutdownTimeout    time.Duration `name:"shutdown-timeout" default:"15s" min:"10ms" help:"How long shutdown waits for requests in flight"`

	MaxMessageSize   Size `name:"max-message-size" default:"16MiB" min:"1KiB" max:"1GiB" help:"Largest message or batch from a client; params stay limited to 2 MiB"`
	MaxBatchSize     int  `name:"max-batch-size" default:"50" min:"1" help:"Most messages in one batch"`
	MaxRequests      int  `name:"max-requests" default:"256" min:"1" help:"Most requests that handlers work on at once"`
	MaxSessions      int  `name:"max-sessions" default:"20000" min:"1" help:"Most sessions that one replica keeps"`
	MaxStreams       int  `name:"max-streams" default:"10000" min:"1" help:"Most streams open on one replica"`
	MaxConnections   int  `name:"max-connections" default:"2000" min:"1" help:"Most connections that carry no stream; the stalest makes way for a new one"`
	MaxSubscriptions int  `name:"max-subscriptions" default:"100" min:"1" help:"Most resources that one session or stream follows"`
	LargeReplyBudget Size `name:"large-reply-budget" default:"32MiB" min:"1MiB" help:"Most bytes of large replies in progress over HTTP, and so the largest file that MCP serves there"`
	ReplyCacheSize   Size `name:"reply-cache-size" default:"8MiB" help:"Memory for encoded replies that are sent again; 0 is off"`

	PeerListen  string `name:"peer-listen" arg:"ADDRESS" help:"Address for requests from other replicas"`
	PeerAddress string `name:"peer-address" arg:"ADDRESS" shown:"from --peer-listen" help:"How other replicas reach this one: a host, with or without a port"`
	ClusterKey  Secret `name:"cluster-key" help:"The secret that replicas share, of at least 16 characters. With one a line, the first seals and all open"`
}

const shortestClusterKey = 16

// HTTP reports whether clients connect over HTTP.
func (t *Transport) HTTP() bool { return t.Transport == "http" }

// Exposed reports whether clients on other machines can connect.
func (t *Transport) Exposed() bool {
	host, _, _ := net.SplitHostPort(t.Listen)
	address, err := netip.ParseAddr(host)
	return t.HTTP() && !strings.EqualFold(host, "localhost") && (err != nil || !address.IsLoopback())
}

// BaseURL returns the configured public URL with no trailing slash, or "". People often give the endpoint's, so /mcp is dropped.
func (t *Transport) BaseURL() string {
	base := strings.TrimRight(t.PublicURL, "/")
	if parsed, err := url.Parse(base); err == nil && strings.HasSuffix(parsed.Path, "/mcp") {
		return strings.TrimSuffix(base, "/mcp")
	}
	return base
}

func (t *Transport) validate(cfg *Config) error {
	var errs []error
	for _, setting := range [][2]string{{"listen", t.Listen}, {"admin-listen", t.AdminListen}, {"peer-listen", t.PeerListen}} {
		name, address := setting[0], setting[1]
		_, port, err := net.SplitHostPort(address)
		if _, notPort := strconv.ParseUint(port, 10, 16); (address != "" || name == "listen") && (err != nil || notPort != nil) {
			errs = append(errs, cfg.Invalid(name, "%q is not an address to listen on", address).
				WithFix("Write a host and a port, such as 127.0.0.1:8080, or :8080 for every interface."))
		}
	}
	if t.PublicURL != "" && !isBaseURL(t.PublicURL) {
		errs = append(errs, cfg.Invalid("public-url", "The public URL must be http or https, with a host and no user, query or fragment").
			WithFix("Write it as https://skills.example.com."))
	}
	for _, host := range t.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/ ") || strings.Contains(strings.TrimPrefix(host, "*."), "*") && host != "*" {
			errs = append(errs, cfg.Invalid("allowed-host", "%q is not a host name", host).WithFix("Write it as skills.example.com or *.example.com."))
		}
	}
	for _, origin := range t.AllowedOrigins {
		if parsed, err := url.Parse(origin); origin != "*" && (err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Trim(parsed.Path, "/") != "") {
			errs = append(errs, cfg.Invalid("allowed-origin", "%q is not an origin", origin).WithFix("Write a scheme and a host, such as https://app.example.com."))
		}
	}
	if t.Pprof && t.AdminListen == "" {
		errs = append(errs, cfg.Invalid("pprof", "Profiles are served only on the admin address").WithFix("Add --admin-listen 127.0.0.1:9090."))
	}
	return errors.Join(append(errs, t.validateCluster(cfg)...)...)
}

func (t *Transport) validateCluster(cfg *Config) (errs []error) {
	const makeKey = "Set MCP_CLUSTER_KEY to the same value on every replica, such as the output of: openssl rand -hex 32"
	switch keys := seal.Secrets(t.ClusterKey.Reveal()); {
	case slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "-----") }):
		errs = append(errs, cfg.Invalid("cluster-key", "Each line of the cluster key is a key, so it cannot be a PEM file").WithFix(makeKey))
	case slices.ContainsFunc(keys, func(key string) bool { return len(key) < shortestClusterKey }):
		errs = append(errs, cfg.Invalid("cluster-key", "The cluster key is shorter than %d characters", shortestClusterKey).WithFix(makeKey))
	case len(keys) == 0 && t.PeerListen != "":
		errs = append(errs, cfg.Invalid("peer-listen", "A peer port needs a cluster key").WithFix(makeKey))
	}
	switch {
	case t.PeerAddress != "" && t.PeerListen == "":
		errs = append(errs, cfg.Invalid("peer-address", "A peer address needs a peer port").WithFix("Add --peer-listen :8081."))
	case strings.ContainsAny(t.PeerAddress, "/@ "):
		errs = append(errs, cfg.Invalid("peer-address", "%q is not a host or host:port", t.PeerAddress).WithFix("Give this replica's own IP address or name."))
	}
	return errs
}

func isBaseURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "" &&
		parsed.User == nil && !strings.ContainsAny(text, "?#")
}
