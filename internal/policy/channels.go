package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/yamlfile"
)

// channel gives the sources of --channel NAME to some callers.
type channel struct {
	selector
	name    string
	line    int
	percent float64
}

func (p *ruleSet) readChannels(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return authfile.ErrorAt(node, "expected each channel's name and its callers, as in pilot: {groups: [finance], percent: 10}")
	}
	for i := 0; i < len(node.Content); i += 2 {
		ch := channel{name: node.Content[i].Value, line: node.Content[i].Line}
		var everyone bool
		keys := p.selectorKeys(&ch.selector)
		keys["everyone"] = authfile.FlagInto(&everyone)
		keys["percent"] = authfile.Text(func(text string) (err error) {
			if ch.percent, err = strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64); err != nil || !(ch.percent >= 0 && ch.percent <= 100) {
				return fmt.Errorf("%.20q is not a number from 0 to 100", text)
			}
			return nil
		})
		if value := yamlfile.Resolve(node.Content[i+1]); !yamlfile.IsNull(value) {
			if err := authfile.ReadMapping(value, keys); err != nil {
				return err
			}
		}
		if everyone {
			ch.percent = 100
		}
		p.channels = append(p.channels, ch)
	}
	return nil
}

// includes puts each caller at a fixed place for each channel, so a higher percentage only adds callers, on every replica.
func (ch *channel) includes(c *auth.Caller) bool {
	sum := sha256.Sum256([]byte(ch.name + "\x00" + c.Key()))
	return ch.matches(c) || float64(binary.BigEndian.Uint32(sum[:])) < ch.percent/100*(1<<32)
}

// channelFor returns the first of the served channels that includes the caller, or "".
func (p *ruleSet) channelFor(c *auth.Caller, served []string) string {
	for i := range p.channels {
		if ch := &p.channels[i]; slices.Contains(served, ch.name) && ch.includes(c) {
			return ch.name
		}
	}
	return ""
}

// UnknownChannels describes each channel of the policy that no --channel defines.
func (p *Policy) UnknownChannels() []string {
	if p.file == nil {
		return nil
	}
	return p.file.Load().unknownChannels(p.channels)
}

func (p *ruleSet) unknownChannels(served []string) (problems []string) {
	for _, ch := range p.channels {
		if !slices.Contains(served, ch.name) {
			problems = append(problems, fmt.Sprintf("Policy line %d: nobody gets the channel %.60q, because the server has no --channel of that name", ch.line, ch.name))
		}
	}
	return problems
}
