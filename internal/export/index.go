package export

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf16"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/skill"
)

type encodedIndex struct {
	body   []byte
	digest string
}

type indexKey struct {
	contents [sha256.Size]byte
	complete bool
}

// contentsKey adds to the view's revision what an index says of skills that are not in the view.
func contentsKey(view *catalog.View) [sha256.Size]byte {
	type key struct{}
	return catalog.Derive(view, key{}, func() [sha256.Size]byte {
		text := fmt.Appendf(nil, "%s %q", view.Revision(), blocksOf(view))
		for _, sk := range view.Skills() {
			if ids := view.FormerIDs(sk); len(ids) > 0 {
				text = fmt.Appendf(text, "%q%q", sk.ID, ids)
			}
		}
		return sha256.Sum256(text)
	})
}

func blocksOf(view *catalog.View) discovery.Blocks {
	type key struct{}
	return catalog.Derive(view, key{}, func() (blocks discovery.Blocks) {
		for _, w := range view.Withdrawals() {
			blocks = append(blocks, discovery.Block{Skills: w.Pattern, SkillDigest: w.Digest, Reason: w.Reason})
		}
		return blocks
	})
}

// index lists the view's skills within scope, or all of them if it is "". A skill whose files differ from the snapshot
// is left out and returned as changing.
func (a *Archives) index(ctx context.Context, view *catalog.View, scope string) (encoded *encodedIndex, changing []string, err error) {
	index := discovery.Index{Schema: discovery.Schema, Skills: []discovery.Entry{}, Revision: view.Revision(), Complete: a.catalog.Complete(view), Blocked: blocksOf(view)}
	key := indexKey{contents: contentsKey(view), complete: index.Complete}
	if scope == "" {
		if known, ok := a.indexes.Get(key); ok {
			return known, nil, nil
		}
	}
	toArchives := "./"
	if scope != "" {
		toArchives = strings.Repeat("../", strings.Count(scope+discovery.IndexPath, "/"))
	}
	names, pins := installNames(view), map[*catalog.Skill]bool{}
	for _, pin := range a.Pins {
		for _, sk := range view.Resolve(pin) {
			pins[sk] = true
		}
	}
	for _, sk := range inScope(view, scope) {
		sum, err := a.summarize(ctx, contentsOf(view, sk))
		if errors.Is(err, catalog.ErrChanged) {
			changing, index.Complete = append(changing, sk.ID), false
			continue
		} else if err != nil {
			return nil, nil, err
		}
		entry := discovery.Entry{
			Name: sk.Name, Type: discovery.TypeArchive, Description: fitDescription(sk.Titled(sk.Description)),
			URL: toArchives + strings.TrimPrefix(discovery.ArchivePath(sk.ID), discovery.Path), Digest: sum.digest, ID: sk.ID, Size: sum.size,
			SkillDigest: sk.SkillDigest(), FormerIDs: view.FormerIDs(sk), Pinned: pins[sk] || view.Pinned(sk),
		}
		if name, renamed := names[sk.ID]; renamed {
			entry.Name, entry.SharedName = name, sk.Name
		}
		index.Skills = append(index.Skills, entry)
	}
	body, err := json.Marshal(index)
	if err != nil {
		return nil, nil, err
	}
	sum := sha256.Sum256(body)
	encoded = &encodedIndex{body: body, digest: "sha256:" + hex.EncodeToString(sum[:])}
	if scope == "" && len(changing) == 0 {
		a.indexes.Add(key, encoded)
		a.indexDigests.Add(key, encoded.digest)
	}
	return encoded, changing, nil
}

// unchangedIndex returns an index without its body if the client has that already, and otherwise nil.
func (a *Archives) unchangedIndex(r *http.Request, view *catalog.View, scope string) *encodedIndex {
	digest, ok := a.indexDigests.Get(indexKey{contents: contentsKey(view), complete: a.catalog.Complete(view)})
	if !ok || scope != "" || !clientHas(r, digest) {
		return nil
	}
	return &encodedIndex{digest: digest}
}

// currentIndex scans again if the disk is ahead of the snapshot. One skill that never holds still must not take the
// whole index down, so it is then left out.
func (a *Archives) currentIndex(ctx context.Context, view *catalog.View, scope string) (*encodedIndex, error) {
	encoded, changing, err := a.index(ctx, view, scope)
	if len(changing) > 0 {
		encoded, changing, err = a.index(ctx, a.rescan(ctx, view), scope)
	}
	if len(changing) > 0 {
		a.log.Warn("Skills whose files keep changing were left out of the download index", zap.Int("count", len(changing)), zap.String("skill", changing[0]))
	}
	return encoded, err
}

// inScope returns the skill with this id, or else those in this folder.
func inScope(view *catalog.View, scope string) []*catalog.Skill {
	if scope == "" {
		return view.Skills()
	}
	if sk := view.ByID(scope); sk != nil {
		return []*catalog.Skill{sk}
	}
	var skills []*catalog.Skill
	for _, sk := range view.Skills() {
		if strings.HasPrefix(sk.ID, scope+"/") {
			skills = append(skills, sk)
		}
	}
	return skills
}

type installNamesKey struct{}

// installNames gives, by id, a name to each skill that shares its own with another: "payments-deploy" for
// "payments/deploy". Tool names will not do, since installers drop a name with an underscore.
func installNames(view *catalog.View) map[string]string {
	return catalog.Derive(view, installNamesKey{}, func() map[string]string {
		names, uses := map[string]string{}, map[string]int{}
		for _, sk := range view.Skills() {
			name := sk.Name
			if toolName := view.ToolName(sk); toolName != name {
				name = strings.ToLower(strings.Replace(toolName, "__", "-", 1))
				names[sk.ID] = name
			}
			uses[name]++
		}
		for id, name := range names {
			if uses[name] > 1 || !skill.ValidName(name) {
				names[id] = hashedName(view.ByID(id))
			}
		}
		return names
	})
}

func hashedName(sk *catalog.Skill) string {
	sum := sha256.Sum256([]byte(sk.ID))
	suffix := "-" + hex.EncodeToString(sum[:6])
	return strings.TrimRight(sk.Name[:min(len(sk.Name), skill.MaxName-len(suffix))], "-") + suffix
}

// fitDescription counts as JavaScript does, in UTF-16 units: the skills CLI drops an entry that is over the limit.
func fitDescription(text string) string {
	units := 0
	for i, r := range text {
		if units += utf16.RuneLen(r); units > skill.MaxDescription {
			return text[:i]
		}
	}
	return text
}
