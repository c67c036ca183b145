// Package policy decides which skills a caller may see, and who is an administrator.
package policy

import (
	"context"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/telemetry"
)

// Options configure a Policy. With the zero value, every caller sees every skill.
type Options struct {
	File string
	// Channels are those that the server has a source for.
	Channels []string
	// OpenSignUp says that anyone on the internet can get an account at the login provider.
	OpenSignUp bool
	// AnonymousAdmin says that an anonymous caller is the machine's own user.
	AnonymousAdmin bool
	// Telemetry may be nil.
	Telemetry *telemetry.Telemetry
}

// Policy applies the policy file. It is safe for concurrent use.
type Policy struct {
	file           *authfile.File[ruleSet] // nil without one
	channels       []string
	anonymousAdmin bool
	monitor        *authfile.Monitor
	log            *zap.Logger
}

// New reads the policy file. Run keeps it up to date.
func New(options Options) (*Policy, error) {
	if options.Telemetry == nil {
		options.Telemetry = telemetry.Nop()
	}
	p := &Policy{channels: options.Channels, anonymousAdmin: options.AnonymousAdmin, monitor: authfile.NewMonitor(options.Telemetry), log: options.Telemetry.Logger("oauth")}
	if options.File == "" {
		return p, nil
	}
	var err error
	if p.file, err = open(options.File, options.OpenSignUp); err != nil {
		return nil, err
	}
	options.Telemetry.Access.Reloaded(telemetry.FilePolicy, true)
	return p, nil
}

// CheckFile returns the number of rules in a valid policy file, and describes its channels that are not among those given.
func CheckFile(path string, openSignUp bool, channels ...string) (rules int, unknownChannels []string, err error) {
	file, err := open(path, openSignUp)
	if err != nil {
		return 0, nil, err
	}
	return len(file.Load().rules), file.Load().unknownChannels(channels), nil
}

func open(path string, openSignUp bool) (*authfile.File[ruleSet], error) {
	file, err := authfile.Open(path, func(raw []byte) (*ruleSet, error) { return parseRules(raw, openSignUp) })
	if err != nil {
		return nil, authfile.Error(errcode.InvalidPolicyFile, path, err)
	}
	return file, nil
}

// Run follows the file until ctx ends.
func (p *Policy) Run(ctx context.Context) {
	if p.file == nil {
		return
	}
	p.monitor.Run(ctx, func() {
		if changed, err := p.file.Reload(); changed {
			p.monitor.Reloaded(telemetry.FilePolicy, p.file.Path, err)
		}
	})
}

// OnChange has Run call listener after the policy has changed.
func (p *Policy) OnChange(listener func()) { p.monitor.OnChange(listener) }

// FileProblems returns the policy file if its last load failed.
func (p *Policy) FileProblems() []authfile.Problem { return p.monitor.Problems() }
