package broker

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
)

// groupHash is a group in a token: 500 of them take 4.5 KB of a header. Only groups that the policy names are ever
// hashed, so nobody can choose a name that collides.
type groupHash [5]byte

func hashGroup(name string) groupHash {
	sum := sha256.Sum256([]byte(name))
	return groupHash(sum[:])
}

// groupHint is a group that the policy did not name. It grants nothing: a match only has the token refreshed.
type groupHint [3]byte

// maxHints keeps tokens small. One with more unnamed groups has no hints, and matches every block.
const maxHints = 64

// groupTable holds the groups that one version of the policy names.
type groupTable struct {
	names map[groupHash]string
	// blocked holds those that a block names.
	blocked map[groupHint]bool
	// sum stands for the names, also in another process.
	sum uint32
	// grewAt is when the policy last named a new group, or else when the process started, in Unix milliseconds.
	grewAt int64
}

// SetGroups gives the groups that tokens must carry, and those of them that blocks name.
func (b *Broker) SetGroups(names, blocked []string) {
	old := b.groups.Load()
	table := &groupTable{names: make(map[groupHash]string, len(names)), blocked: map[groupHint]bool{}, grewAt: old.grewAt}
	for _, name := range names {
		hash := hashGroup(name)
		if table.names[hash] = name; old.names[hash] != name {
			table.grewAt = time.Now().UnixMilli()
		}
	}
	for _, name := range blocked {
		hash := hashGroup(name)
		table.blocked[groupHint(hash[:])] = true
	}
	for hash := range table.names {
		table.sum ^= binary.BigEndian.Uint32(hash[:])
	}
	b.groups.Store(table)
}

func (t *groupTable) pack(groups []string, into *identity) {
	into.GroupsSum = t.sum
	for _, name := range groups {
		if hash := hashGroup(name); t.names[hash] == name {
			into.Groups = append(into.Groups, hash[:]...)
		} else {
			into.MoreGroups, into.Hints = true, append(into.Hints, hash[:len(groupHint{})]...)
		}
	}
	if len(into.Hints) > maxHints*len(groupHint{}) {
		into.Hints = nil
	}
}

// outdates reports whether a token may lack a group that matters now. One that a replica with an older policy has just
// issued is let through, since a refresh there would give the same, unless it could be escaping a block.
func (t *groupTable) outdates(id identity) bool {
	return id.MoreGroups && id.GroupsSum != t.sum && id.AsOf < t.grewAt || t.mayBlock(id)
}

// mayBlock reports whether a group that a token leaves out may be one that a block names.
func (t *groupTable) mayBlock(id identity) bool {
	if !id.MoreGroups || id.GroupsSum == t.sum {
		return false
	}
	for hint := range slices.Chunk(id.Hints, len(groupHint{})) {
		if t.blocked[groupHint(hint)] {
			return true
		}
	}
	return len(id.Hints) == 0 && len(t.blocked) > 0
}

func (t *groupTable) unpack(packed []byte) (groups []string) {
	for hash := range slices.Chunk(packed, len(groupHash{})) {
		if name, named := t.names[groupHash(hash)]; named {
			groups = append(groups, name)
		}
	}
	return groups
}
