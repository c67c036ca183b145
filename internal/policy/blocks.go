package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/yamlfile"
)

const defaultBlockReason = "The server's policy gives no reason"

// block withholds skills from everyone, everything from some callers, or those skills from those callers.
type block struct {
	selector
	catalog.Block
	line int
	// patterns are as written, so a block of callers alone has none.
	patterns []string
	// everything says that it names callers alone.
	everything bool
}

func (p *ruleSet) readBlock(node *yaml.Node) error {
	b := block{line: node.Line}
	keys := p.selectorKeys(&b.selector)
	keys["skills"] = authfile.TextsInto(&b.patterns, cleanPattern)
	keys["digests"] = authfile.TextsInto(&b.Digests, cleanDigest)
	keys["reason"] = authfile.Text(func(reason string) error {
		b.Reason = clip.Text(strings.Join(strings.Fields(reason), " "), 500)
		return nil
	})
	if err := authfile.ReadMapping(node, keys); err != nil {
		return err
	}
	// An empty list must not turn a block of a few skills into one of all, or a block of a few callers into one of everyone.
	for i := 0; i < len(node.Content); i += 2 {
		if key, value := node.Content[i].Value, yamlfile.Resolve(node.Content[i+1]); key != "reason" && (yamlfile.IsNull(value) || value.Kind == yaml.SequenceNode && len(value.Content) == 0) {
			return authfile.ErrorAt(node.Content[i], "%s is empty; fill it in, or remove the key or the whole block", key)
		}
	}
	skills := b.patterns
	if b.everything = len(skills)+len(b.Digests) == 0; b.everything && b.empty() {
		return authfile.ErrorAt(node, "the block names nothing; add skills, digests, subjects, groups, emails or domains")
	} else if b.everything {
		skills = []string{"**"}
	}
	b.Skills, b.Reason = catalog.NewPatterns(skills), cmp.Or(b.Reason, defaultBlockReason)
	p.blocks = append(p.blocks, b)
	return nil
}

func cleanDigest(digest string) (string, error) {
	hash := strings.TrimPrefix(strings.ToLower(digest), "sha256:")
	if raw, err := hex.DecodeString(hash); err != nil || len(raw) != sha256.Size {
		return "", fmt.Errorf("%.80q is not a digest; copy the whole skillDigest from check_skill, or skill_digest from an audit event", digest)
	}
	return "sha256:" + hash, nil
}

// matchesCaller lets a domain cover personal accounts too, which it does not where it grants.
func (b *block) matchesCaller(c *auth.Caller) bool {
	if b.empty() {
		return true
	}
	managed := *c
	managed.Personal = false
	return b.matches(&managed)
}
