package app

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/telemetry"
)

// newAccess builds the authenticator and the policy from settings that have been validated. publicURL is the address that
// clients use, without /mcp, and is empty on stdio.
func newAccess(cfg *config.Config, publicURL string, tel *telemetry.Telemetry) (*auth.Authenticator, *policy.Policy, error) {
	settings := &cfg.Access
	proxies, err := settings.Proxies()
	if err != nil {
		return nil, nil, cfg.Invalid("trusted-proxy", "%s", err)
	}
	authn, rules, err := openAccess(auth.Options{
		PublicURL: publicURL, OAuth: settings.OAuth(), CacheTTL: settings.OAuthCacheTTL, QueueTimeout: cfg.Transport.RequestTimeout,
		TokensFile: settings.TokensFile,
		CertFile:   settings.TLSCertFile, KeyFile: settings.TLSKeyFile,
		RateLimit: settings.RateLimit, TrustedProxies: proxies, Telemetry: tel,
	}, cfg)
	if err != nil {
		return nil, nil, err
	}
	log := tel.Logger("oauth")
	if settings.UsesOAuth() {
		log.Info("OAuth 2.1 provider: " + settings.OAuthProviderURL)
	}
	if settings.OAuthClientID != "" {
		log.Debug("OAuth client ID configured: " + config.Mask(settings.OAuthClientID) + " (masked)")
	}
	for _, warning := range accessWarnings(cfg) {
		log.Warn(warning.Message + ". " + warning.Fix)
	}
	return authn, rules, nil
}

// openAccess reports the errors in all the files together.
func openAccess(options auth.Options, cfg *config.Config) (*auth.Authenticator, *policy.Policy, error) {
	authn, err := auth.New(options)
	rules, policyErr := policy.New(policy.Options{
		File: cfg.Access.PolicyFile, Channels: cfg.ChannelNames(), OpenSignUp: cfg.Access.ProviderKind().OpenSignUp(),
		AnonymousAdmin: onlyThisMachine(cfg) && cfg.Access.PolicyFile == "", Telemetry: options.Telemetry,
	})
	return authn, rules, errors.Join(err, policyErr)
}

// onlyThisMachine is false with a public URL, a further host or a trusted proxy, which mean that others can reach even a loopback port.
func onlyThisMachine(cfg *config.Config) bool {
	return !cfg.Transport.Exposed() && cfg.Transport.PublicURL == "" && len(cfg.Transport.AllowedHosts)+len(cfg.Access.TrustedProxies) == 0
}

// AccessForExplaining builds the authenticator and the policy that a server with these settings would have, less its TLS files.
func AccessForExplaining(cfg *config.Config) (*auth.Authenticator, *policy.Policy, error) {
	settings := &cfg.Access
	if !settings.Authenticates() {
		return nil, nil, errcode.New(errcode.InvalidSetting, "There is nothing to check a token against").
			WithFix("Give the server's own settings: --config, --oauth-provider-url or --tokens-file.")
	}
	kind := settings.ProviderKind()
	for _, check := range settings.OAuthChecks() {
		// A JWT is checked without the secret, which the person who asks may not have.
		spared := check.Problem == nil ||
			check.Problem.Code == errcode.ClientSecretMissing && kind != oauth.KindGitHub ||
			check.Problem.Code == errcode.ClientIDMissing && kind == oauth.KindOIDC
		if settings.UsesOAuth() && !spared {
			return nil, nil, check.Problem
		}
	}
	if kind == oauth.KindOIDC && len(settings.OAuthAudiences) == 0 && cfg.Transport.PublicURL == "" && !namesOneAddress(cfg.Transport.Listen) {
		return nil, nil, errcode.New(errcode.InvalidSetting, "The audience is not known, since the server would work it out from its host name and port").
			WithFix("Add --public-url, with the URL in the server's ready line.")
	}
	scheme := "http://"
	if settings.TLSCertFile != "" {
		scheme = "https://"
	}
	publicURL := cmp.Or(cfg.Transport.BaseURL(), scheme+cfg.Transport.Listen)
	authn, rules, err := openAccess(auth.Options{PublicURL: publicURL, OAuth: settings.OAuth(), TokensFile: settings.TokensFile}, cfg)
	keys, keyErr := seal.NewKeyring(cfg.Transport.ClusterKey.Reveal())
	if err := errors.Join(err, keyErr); err != nil {
		return nil, nil, err
	}
	if settings.UsesOAuth() {
		alone, _ := cluster.NewNode(keys, "") // Only a peer port can fail.
		newBroker(publicURL, authn, rules, alone, nil)
	}
	return authn, rules, nil
}

func namesOneAddress(listen string) bool {
	host, port, err := net.SplitHostPort(listen)
	return err == nil && host != "" && port != "0" && !net.ParseIP(host).IsUnspecified()
}

// accessWarnings names the settings that are allowed, but may not do what their author thinks.
func accessWarnings(cfg *config.Config) []*errcode.Error {
	if !cfg.Transport.HTTP() {
		return nil
	}
	settings := &cfg.Access
	authenticates := settings.Authenticates()
	local := onlyThisMachine(cfg)
	var warnings []*errcode.Error
	warn := func(applies bool, message, fix string) {
		if applies {
			warnings = append(warnings, errcode.New(errcode.InvalidSetting, "%s", message).WithFix(fix))
		}
	}
	warn(authenticates && settings.AllowAnonymous,
		"--allow-anonymous has no effect, because authentication is on", "Every caller still needs a token.")
	warn(!authenticates && !local && !cfg.Unguarded(),
		"Anyone who can reach this server can read its skills", "Set --tokens-file or --oauth-provider-url to require a login.")
	warn(settings.UsesOAuth() && cfg.Transport.Exposed() && cfg.Transport.PublicURL == "",
		"OAuth clients need this server's real address", "Set --public-url to the address that they use.")
	warn((authenticates && !cfg.Web.Off || settings.Brokers()) && cfg.Transport.PeerListen != "" && len(cfg.Remote.Peers) == 0,
		"Logouts, used codes and device logins cannot reach the other replicas", "Name them with --peers.")
	warn(settings.Brokers() && cfg.Transport.ClusterKey.Reveal() == "",
		"A restart will log everyone out and make every client register again, and no other replica can take this one's tokens",
		"Set MCP_CLUSTER_KEY to the output of: openssl rand -hex 32")
	resource := cmp.Or(cfg.Transport.BaseURL(), "PUBLIC_URL") + pathMCP
	warn(!settings.Brokers() && settings.ProviderKind() == oauth.KindEntra &&
		!slices.ContainsFunc(settings.OAuth().Scopes, func(scope string) bool { return strings.HasPrefix(scope, resource+"/") }),
		"Entra ID refuses most MCP clients (AADSTS9010010) unless the scope starts with this server's URL",
		"Make "+resource+" the app's Application ID URI, and set --oauth-scope "+resource+"/SCOPE.")
	return warnings
}

// CheckAccess returns the login, policy and TLS entries of the --validate-config report.
func CheckAccess(ctx context.Context, cfg *config.Config) []config.Check {
	settings := &cfg.Access
	checks := checkOAuth(ctx, cfg)
	add := func(passed config.Check, path string, err error) {
		if problem, failed := errors.AsType[*errcode.Error](err); failed {
			checks = append(checks, config.Failed(problem))
		} else {
			checks = append(checks, passed.With("Path", path))
		}
	}
	if path := settings.TokensFile; path != "" {
		tokens, err := auth.ReadTokens(path)
		add(config.Passed("Tokens file valid").With("Tokens", strconv.Itoa(len(tokens))), path, err)
	}
	if path := settings.PolicyFile; path != "" {
		rules, unknownChannels, err := policy.CheckFile(path, settings.ProviderKind().OpenSignUp(), cfg.ChannelNames()...)
		add(config.Passed("Policy file valid").With("Rules", strconv.Itoa(rules)), path, err)
		for _, unknown := range unknownChannels {
			problem := errcode.New(errcode.InvalidPolicyFile, "%s", unknown).WithFix("Correct the name, or add that --channel.")
			checks = append(checks, config.Check{Title: "Check the policy's channels", Problem: problem, Warning: true})
		}
	}
	if path := settings.TLSCertFile; path != "" && settings.TLSKeyFile != "" {
		expires, err := auth.CheckCertificate(path, settings.TLSKeyFile)
		if err == nil && time.Now().After(expires) {
			err = errcode.New(errcode.InvalidCertificate, "it expired at %s", expires.Format(time.RFC3339)).With("Path", path).WithFix("Renew the certificate.")
		}
		add(config.Passed("TLS certificate valid").With("Expires", expires.Format(time.RFC3339)), path, err)
	}
	for _, warning := range accessWarnings(cfg) {
		checks = append(checks, config.Check{Title: "Check the access settings", Problem: warning, Warning: true})
	}
	return checks
}

func checkOAuth(ctx context.Context, cfg *config.Config) []config.Check {
	settings := &cfg.Access
	if !settings.UsesOAuth() && !cfg.Unguarded() {
		return []config.Check{config.Passed("OAuth not needed").With("Reason", whyNoOAuth(cfg))}
	}
	checks := settings.OAuthChecks()
	// A provider is contacted only with settings that the server would start with.
	if slices.ContainsFunc(checks, func(check config.Check) bool { return check.Problem != nil }) {
		return checks
	}
	provider, err := oauth.New(*settings.OAuth())
	if err == nil {
		defer provider.Close()
		err = provider.Refresh(ctx)
	}
	if err != nil {
		return append(checks, config.Check{
			Title:   "OAuth provider unreachable",
			Problem: errcode.New(errcode.ProviderURLInvalid, "").With("URL", settings.OAuthProviderURL).Wrap(err),
		})
	}
	reached := config.Passed("OAuth provider reachable").With("Kind", string(provider.Kind()))
	if scopes := provider.Scopes(); len(scopes) > 0 {
		reached = reached.With("Scopes to ask for", strings.Join(scopes, " "))
	}
	return append(checks, reached)
}

func whyNoOAuth(cfg *config.Config) string {
	switch {
	case !cfg.Transport.HTTP():
		return "stdio takes no token"
	case cfg.Access.TokensFile != "":
		return "callers use static tokens"
	case !cfg.Transport.Exposed():
		return "the server listens on loopback only"
	}
	return "--allow-anonymous is set"
}
