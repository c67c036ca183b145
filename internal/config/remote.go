package config

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// Remote configures git and OCI sources, and their refresh. A source's credentials
// are in variables named after it, which package remote reads.
type Remote struct {
	CacheDir       string   `name:"cache-dir" arg:"DIR" shown:"in the user's cache directory" help:"Where remote sources are kept"`
	MaxSize        Size     `name:"source-max-size" default:"512MiB" min:"1KiB" max:"64GiB" help:"Most that one revision of a remote source may download, or unpack to"`
	MaxFiles       int      `name:"source-max-files" default:"100000" min:"1" max:"10000000" help:"Most files and folders in one revision of a remote source"`
	CAFile         string   `name:"source-ca-file" arg:"FILE" help:"Certificate authorities to trust for remote sources, beside the system's"`
	KnownHostsFile string   `name:"source-known-hosts-file" arg:"FILE" shown:"OpenSSH's" help:"Host keys to trust for git over SSH"`
	PlainHTTP      []string `name:"source-plain-http" arg:"HOST" help:"An OCI registry, written as in --source, to reach without TLS"`
	WebhookSecret  Secret   `name:"webhook-secret" help:"The secret that turns on /hooks/refresh; several go on separate lines"`
	Peers          []string `name:"peers" arg:"HOST[:PORT]" help:"Replicas to tell about a refresh; a DNS name stands for all its addresses"`
}

func (r *Remote) validate(cfg *Config) error {
	var errs []error
	if len(r.Peers) > 0 && cfg.Transport.PeerListen == "" {
		errs = append(errs, cfg.Invalid("peers", "Replicas reach each other through the peer port, which is off").
			WithFix("Set --peer-listen, and the same MCP_CLUSTER_KEY on every replica."))
	}
	for _, peer := range r.Peers {
		if !isHostAndOptionalPort(peer) {
			errs = append(errs, cfg.Invalid("peers", "%q is not HOST or HOST:PORT", peer))
		}
	}
	for _, registry := range r.PlainHTTP {
		if !isHostAndOptionalPort(registry) {
			errs = append(errs, cfg.Invalid("source-plain-http", "%q is not HOST or HOST:PORT", registry))
		}
	}
	return errors.Join(errs...)
}

func isHostAndOptionalPort(text string) bool {
	if net.ParseIP(text) != nil {
		return true
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return text != "" && !strings.ContainsAny(text, ":/@ ")
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0 && host != "" && !strings.ContainsAny(host, "/@ ")
}
