package catalog

import (
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// Visibility says which skills a caller may see. Equal keys mean equal answers.
type Visibility interface {
	Key() string
	Allows(id string) bool
}

// Everything hides nothing. No other Visibility may have its key, "*".
const Everything = everything("*")

type everything string

func (e everything) Key() string      { return string(e) }
func (everything) Allows(string) bool { return true }

// Rights is the Visibility that a policy gives.
type Rights struct {
	// Name is the key.
	Name            string
	Allowed, Pinned Patterns
	// Channel is laid over the main sources, unless it is "".
	Channel string
	Blocks  []Block
}

// Key implements Visibility.
func (r *Rights) Key() string { return r.Name }

// Allows implements Visibility. A View also applies the blocks.
func (r *Rights) Allows(id string) bool { return r.Allowed.Match(id) }

// Block withholds the skills that have one of its ids or digests, whatever is allowed.
type Block struct {
	Skills  Patterns
	Digests []string
	Reason  string
}

// blockOf takes the skill with that id, if there is one.
func (r *Rights) blockOf(id string, s *Skill) *Block {
	for i := range r.Blocks {
		block := &r.Blocks[i]
		if block.Skills.Match(id) || s != nil && len(block.Digests) > 0 && slices.Contains(block.Digests, s.SkillDigest()) {
			return block
		}
	}
	return nil
}

// Channel returns the name of the caller's channel, or "".
func (v *View) Channel() string { return v.rights.Channel }

// Pinned reports whether the policy pins the skill for this caller.
func (v *View) Pinned(s *Skill) bool { return v.rights.Pinned.Match(s.ID) }

// Unblocked returns the view as it would be with no blocks. It is for telling a caller why a skill is withheld, and for
// showing that skill to administrators.
func (v *View) Unblocked() *View {
	if len(v.rights.Blocks) == 0 {
		return v
	}
	rights := *v.rights
	rights.Name, rights.Blocks = "unblocked "+rights.Name, nil
	return v.snapshot.View(&rights)
}

// BlockReason says why a skill of Unblocked is not in this view.
func (v *View) BlockReason(s *Skill) (reason string, blocked bool) {
	if block := v.rights.blockOf(s.ID, s); block != nil {
		return block.Reason, true
	}
	return "", false
}

// Blocked returns the error for a skill that only a block keeps from the caller, by anything that Resolve or Locate takes.
func (v *View) Blocked(reference string) (*Skill, *errcode.Error) {
	if len(v.rights.Blocks) == 0 {
		return nil, nil
	}
	all := v.Unblocked()
	matches := all.Resolve(reference)
	if s, path, ok := all.Locate(reference); ok {
		matches = []*Skill{s}
		if f, _ := all.File(s, path); f.Owner != "" && all.ByID(f.Owner) != nil {
			matches = append(matches, all.ByID(f.Owner))
		}
	}
	for _, s := range matches {
		if reason, blocked := v.BlockReason(s); blocked {
			return s, errcode.New(errcode.SkillBlocked, "The skill %q is blocked: %s", s.ID, reason)
		}
	}
	return nil, nil
}

// Withdrawal tells a laptop to remove what it has installed, whether or not the server still has that skill or version.
type Withdrawal struct {
	// Pattern is for ids. It is empty if Digest, a SkillDigest, is set.
	Pattern, Digest, Reason string
}

// Withdrawals returns the caller's blocks, less the patterns that could only be about skills that they may not see.
func (v *View) Withdrawals() []Withdrawal {
	var all []Withdrawal
	allowed := v.rights.Allowed.prefixes
	for _, block := range v.rights.Blocks {
		for _, pattern := range block.Skills.written {
			prefix, literal := literalPrefix(pattern), !strings.ContainsAny(pattern, patternSyntax)
			covers := !literal && slices.ContainsFunc(allowed, func(other string) bool { return prefix == "" || strings.HasPrefix(other+"/", prefix+"/") })
			if covers || v.rights.Allows(pattern) {
				all = append(all, Withdrawal{Pattern: pattern, Reason: block.Reason})
			}
		}
		// A digest names nothing, but its reason might.
		for _, digest := range block.Digests {
			withdrawal := Withdrawal{Digest: digest}
			if slices.ContainsFunc(v.Unblocked().Skills(), func(s *Skill) bool { return s.SkillDigest() == digest }) {
				withdrawal.Reason = block.Reason
			}
			all = append(all, withdrawal)
		}
	}
	return all
}
