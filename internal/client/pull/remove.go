package pull

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/skill"
)

// installed returns, by folder, the records of what pull has installed from this server. A copy that the user has made
// under another name has a record too, but is theirs.
func (p *puller) installed(remoteSkills []remoteSkill) (map[string]*record, error) {
	entries, err := fs.ReadDir(p.target.FS(), ".")
	records := map[string]*record{}
	for _, entry := range entries {
		if !entry.IsDir() || !skill.ValidName(entry.Name()) {
			continue
		}
		if r, err := readRecord(p.target.Root, entry.Name()); err == nil && r.Server == p.server && cmp.Or(r.Folder, entry.Name()) == entry.Name() {
			records[entry.Name()] = r
		}
	}
	maps.DeleteFunc(records, func(folder string, r *record) bool {
		return r.Folder == "" && !p.isUsualFolder(folder, r, remoteSkills)
	})
	return records, err
}

// isUsualFolder stands in for the folder's name, which older records lack. It reports whether a server could have given
// that name to the skill: from its id, or from the name in its frontmatter.
func (p *puller) isUsualFolder(folder string, r *record, remoteSkills []remoteSkill) bool {
	id := r.ID
	if strings.HasSuffix("-"+strings.ToLower(strings.ReplaceAll(id, "/", "-")), "-"+folder) {
		return true
	}
	if i := slices.IndexFunc(remoteSkills, func(o remoteSkill) bool { return o.ID == id }); i >= 0 && (folder == remoteSkills[i].Name || folder == remoteSkills[i].SharedName) {
		return true
	}
	if sum := sha256.Sum256([]byte(id)); strings.HasSuffix(folder, fmt.Sprintf("-%x", sum[:6])) {
		return true
	}
	// A copy whose frontmatter the user has renamed no longer matches its record.
	name := path.Join(folder, skill.FileName)
	if now, err := stateOf(p.target.Root, name); err != nil || now != r.Files[skill.FileName] {
		return false
	}
	text, _ := p.target.ReadFile(name) // What cannot be read does not parse.
	document, _ := skill.Parse(text, skill.ParseOptions{Folder: path.Base(id)})
	return document != nil && (document.Name == folder || folder == strings.ToLower(path.Base(path.Dir(id)))+"-"+document.Name)
}

// Remove takes folders that were pulled from the server out of Dir, setting aside any that hold something of the user's.
// It leaves any other folder alone, and uses no network.
func Remove(ctx context.Context, options Options, folders []string) ([]Outcome, error) {
	return removeIf(ctx, options, func(folder string, _ *record) (Status, string, bool) {
		return Withdrawn, "", slices.Contains(folders, folder)
	})
}

// RemoveBlocked is Remove for the skills that the blocks name.
func RemoveBlocked(ctx context.Context, options Options, blocks discovery.Blocks) ([]Outcome, error) {
	return removeIf(ctx, options, func(_ string, r *record) (Status, string, bool) {
		block, blocked := r.blockedBy(blocks)
		return Blocked, block.Reason, blocked
	})
}

func removeIf(ctx context.Context, options Options, why func(folder string, r *record) (status Status, note string, remove bool)) (outcomes []Outcome, err error) {
	p := newPuller(options)
	if !p.wasUsed() {
		return nil, nil
	}
	if _, err := p.open(ctx); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, p.close()) }()
	records, err := p.installed(nil)
	if err != nil {
		return nil, p.cannotWrite(err)
	}
	for _, folder := range slices.Sorted(maps.Keys(records)) {
		if status, note, remove := why(folder, records[folder]); remove {
			outcomes = append(outcomes, p.remove(folder, records[folder], status, note))
		}
	}
	if p.DryRun || len(outcomes) < len(records) {
		return outcomes, nil
	}
	// That was the server's last skill here.
	p.target.vacated = true
	if err := p.target.RemoveAll(stateFile(p.server)); err != nil {
		return outcomes, p.cannotWrite(err)
	}
	return outcomes, nil
}

// blockedBy finds a block of the skill, or of one that is nested in its folder.
func (r *record) blockedBy(blocks discovery.Blocks) (discovery.Block, bool) {
	if block, blocked := blocks.Find(r.ID, r.SkillDigest); blocked || len(blocks) == 0 {
		return block, blocked
	}
	// Older records have no skillDigest, and none has that of a nested skill.
	owned := map[string][]catalog.File{}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		dir := path.Dir(name)
		for dir != "." && dir != "/" && r.Files[dir+"/"+skill.FileName].Digest == "" {
			dir = path.Dir(dir)
		}
		owned[dir] = append(owned[dir], catalog.File{Path: strings.TrimPrefix(name, dir+"/"), Digest: r.Files[name].Digest, Executable: r.Files[name].Executable})
	}
	for _, dir := range slices.Sorted(maps.Keys(owned)) {
		if block, blocked := blocks.Find(path.Join(r.ID, dir), catalog.DigestOf(owned[dir])); blocked {
			return block, true
		}
	}
	return discovery.Block{}, false
}

// prune removes the skills that are blocked, and those that a complete index lacks. It returns, by folder, the offer
// that succeeds each skill which was renamed, or whose blocked version has gone.
func (p *puller) prune(index *index, records map[string]*record) (outcomes []Outcome, successors map[string]remoteSkill) {
	byID, successors := map[string]remoteSkill{}, map[string]remoteSkill{}
	for _, o := range index.remoteSkills {
		for _, id := range o.FormerIDs {
			byID[id] = o
		}
	}
	for _, o := range index.remoteSkills {
		byID[o.ID] = o
	}
	for _, folder := range slices.Sorted(maps.Keys(records)) {
		r := records[folder]
		o, offered := byID[r.ID]
		// While a source is down, a name may be free only because its rival is missing.
		moved := offered && o.entryErr == nil && o.Name != folder && (index.complete || o.ID != r.ID)
		if offered && o.Digest == r.Digest && o.ID == r.ID && !moved {
			continue
		}
		block, blocked := r.blockedBy(index.blocked)
		if offered && (blocked || moved || o.ID != r.ID) {
			successors[folder] = o
		}
		switch {
		case blocked:
			outcomes = append(outcomes, p.remove(folder, r, Blocked, block.Reason))
			delete(records, folder)
		case !offered && index.complete:
			outcomes = append(outcomes, p.remove(folder, r, Withdrawn, ""))
		}
	}
	return outcomes, successors
}

// remove deletes a folder only if all that it holds came from the server.
func (p *puller) remove(folder string, r *record, status Status, note string) Outcome {
	outcome := Outcome{Folder: folder, Status: status, Note: note}
	found, err := edits(p.target.Root, folder, r.Files)
	switch mine := err != nil || slices.ContainsFunc(found, func(edit string) bool { return !strings.HasPrefix(edit, deleted) }); {
	case p.DryRun && mine:
		outcome.SetAside, err = savedDir, nil
	case p.DryRun:
	case mine:
		outcome.SetAside, err = p.target.setAside(folder)
	default:
		err = p.target.discard(folder)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		outcome.Status, outcome.Err = Failed, p.cannotWrite(err).With("Skill", r.ID)
	}
	return outcome
}
