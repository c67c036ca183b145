package app

import (
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/broker"
	"github.com/org/mcp-skills-server/internal/cluster"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/web"
)

func newBroker(publicURL string, authn *auth.Authenticator, rules *policy.Policy, node *cluster.Node, peers []string) *broker.Broker {
	b := broker.New(broker.Options{Issuer: strings.TrimSuffix(publicURL, "/"), Auth: authn, Node: node, Peers: peers})
	setGroups := func() { b.SetGroups(rules.NamedGroups(), rules.BlockedGroups()) }
	setGroups()
	rules.OnChange(setGroups)
	return b
}

func (s *server) buildBroker() {
	if !s.cfg.Transport.HTTP() || !s.cfg.Access.Brokers() {
		return
	}
	s.broker = newBroker(s.publicURL, s.auth, s.policy, s.node, s.cfg.Remote.Peers)
	s.loops = append(s.loops, s.broker.Run)
	s.tel.Logger("oauth").Info("Clients log in with this server; the provider must allow the redirect URI " + s.publicURL + web.PathCallback)
}
